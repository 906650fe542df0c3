package locate

import (
	_ "embed"
	"encoding/json"
	"sync"
)

// weights turn signals into a score, by a sum. A score is the logarithm of the odds, but for a constant.
type weights [signalCount]float64

// fitted is written by `make fit-ranker`.
//
//go:embed weights.json
var fitted []byte

type ranker struct{ files, functions weights }

var loadRanker = sync.OnceValue(func() *ranker {
	var table struct{ Files, Functions map[string]float64 }
	if err := json.Unmarshal(fitted, &table); err != nil {
		panic(err) // The file is part of the binary.
	}
	r := &ranker{}
	for s, about := range signals {
		r.files[s], r.functions[s] = table.Files[about.name], table.Functions[about.name]
	}
	return r
})

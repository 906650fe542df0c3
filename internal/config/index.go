package config

import "time"

// Catalog holds the catalog's settings.
type Catalog struct {
	Peer `yaml:",inline"`
	// Grace is how long a snapshot stays readable after its ref has moved on.
	Grace time.Duration `yaml:"grace"`
}

func defaultCatalog() Catalog { return Catalog{Grace: 15 * time.Minute} }

// Indexer holds the indexer's settings.
type Indexer struct {
	Peer `yaml:",inline"`
	// MaxFileBytes is the size of the largest file that is searchable by default.
	MaxFileBytes int `yaml:"max_file_bytes"`
	// FetchTimeout bounds bringing a git URL up to date.
	FetchTimeout time.Duration `yaml:"fetch_timeout"`
}

func defaultIndexer() Indexer { return Indexer{MaxFileBytes: 2 << 20, FetchTimeout: time.Hour} }

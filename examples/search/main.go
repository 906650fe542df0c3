// Search asks a running Fathom for code in every repository: go run ./examples/search ADDRESS QUERY
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/fathom/fathom/client"
	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	retrievalv1 "github.com/fathom/fathom/gen/fathom/retrieval/v1"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: search ADDRESS QUERY")
	}
	if err := search(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func search(ctx context.Context, address, query string) (err error) {
	fathom, err := client.New(address)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, fathom.Close()) }()

	reply, err := fathom.Retrieval.Search(ctx, &retrievalv1.SearchRequest{Scope: &catalogv1.Scope{All: true}, Query: query})
	for _, hit := range reply.GetHits() {
		fmt.Printf("%s %s:%d %s\n", hit.GetRepo(), hit.GetPath(), hit.GetStartLine(), hit.GetSymbol())
	}
	return err
}

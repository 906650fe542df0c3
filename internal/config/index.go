package config

// Catalog holds the catalog's settings.
type Catalog struct {
	Peer `yaml:",inline"`
}

func defaultCatalog() Catalog { return Catalog{} }

// Indexer holds the indexer's settings.
type Indexer struct {
	Peer `yaml:",inline"`
}

func defaultIndexer() Indexer { return Indexer{} }

package catalog

import (
	"context"
	"time"

	"github.com/fathom/fathom/internal/config"
	"github.com/fathom/fathom/internal/database"
	"github.com/fathom/fathom/services/catalog/internal/store"
)

// PacksFolder holds the file contents within the service's folder, unless they are in S3.
const PacksFolder = "packs"

// Database describes the catalog's database, for migrating and copying it without the service.
func Database(dir string, postgres config.Postgres) database.Options {
	return store.Database(dir, postgres)
}

// Upkeep is what a backup needs of the catalog. Services may use the database meanwhile.
type Upkeep interface {
	// Hold keeps every pack for a term from now, in place of the holder's last term.
	Hold(ctx context.Context, holder string, term time.Duration) error
	// Lift ends a hold, and reports whether it had lasted until now.
	Lift(ctx context.Context, holder string) (lasted bool, err error)
	// Packs returns the size of each pack that is needed, by its path within PacksFolder.
	Packs(ctx context.Context) (map[string]int64, error)
	Close() error
}

// OpenUpkeep opens the catalog's database without the service.
func OpenUpkeep(ctx context.Context, dir string, postgres config.Postgres) (Upkeep, error) {
	rows, err := store.Open(ctx, dir, postgres)
	if err != nil {
		return nil, err
	}
	return rows, nil
}

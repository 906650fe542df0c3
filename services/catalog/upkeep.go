package catalog

import (
	"github.com/fathom/fathom/internal/config"
	"github.com/fathom/fathom/internal/database"
	"github.com/fathom/fathom/services/catalog/internal/store"
)

// Database describes the catalog's database, for migrating and copying it without the service.
func Database(dir string, postgres config.Postgres) database.Options {
	return store.Database(dir, postgres)
}

package app

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/fathom/fathom/internal/background"
	"github.com/fathom/fathom/internal/backup"
	"github.com/fathom/fathom/internal/config"
	"github.com/fathom/fathom/internal/database"
	"github.com/fathom/fathom/services/catalog"
)

const (
	// holdTerm is how long a backup that was killed keeps packs from being deleted.
	holdTerm = 2 * time.Minute
	// operator holds the packs for a backup that other tools take.
	operator = "operator"
)

// inDataFolder refuses settings under which some of the user's data is elsewhere.
func inDataFolder(cfg config.Config) error {
	for _, s := range [][2]string{
		{"FATHOM_POSTGRES_URL", cfg.Postgres.URL}, {"FATHOM_S3_BUCKET", cfg.S3.Bucket},
		{"FATHOM_SERVER", cfg.Server}, {"FATHOM_CATALOG_ADDRESS", cfg.Catalog.Address}, {"FATHOM_AGENT_ADDRESS", cfg.Agent.Address},
	} {
		if s[1] != "" {
			return fmt.Errorf("a backup file holds what is in one machine's data folder, and %s puts data elsewhere; see docs/operations.md", s[0])
		}
	}
	return nil
}

// onCatalog calls fn with the catalog in a data folder or in PostgreSQL. It makes none in a folder that has none.
func onCatalog(ctx context.Context, home string, postgres config.Postgres, fn func(catalog.Upkeep) error) error {
	dir := filepath.Join(home, string(Catalog))
	if _, err := os.Stat(catalog.Database(dir, postgres).File()); err != nil && postgres.URL == "" {
		return fmt.Errorf("there is no catalog in the data folder, which FATHOM_HOME sets: %w", err)
	}
	upkeep, err := catalog.OpenUpkeep(ctx, dir, postgres)
	if err != nil {
		return err
	}
	return errors.Join(fn(upkeep), upkeep.Close())
}

// HoldPacks keeps all file contents for a term, so that other tools can copy them. With zero it ends the hold, and
// fails if that had run out.
func HoldPacks(ctx context.Context, cfg config.Config, term time.Duration) error {
	return onCatalog(ctx, cfg.Home, cfg.Postgres, func(c catalog.Upkeep) error {
		if term > 0 {
			return c.Hold(ctx, operator, term)
		}
		if lasted, err := c.Lift(ctx, operator); lasted || err != nil {
			return err
		}
		return errors.New("there is no hold, or it has run out, so what was copied may lack file contents; take the backup again with a longer one")
	})
}

// Backup writes the catalog and the runs of one machine to a new file. Other processes may use them meanwhile.
func Backup(ctx context.Context, cfg config.Config, file string) error {
	if err := inDataFolder(cfg); err != nil {
		return err
	}
	return onCatalog(ctx, cfg.Home, cfg.Postgres, func(live catalog.Upkeep) error {
		holder := rand.Text()
		if err := live.Hold(ctx, holder, holdTerm); err != nil {
			return err
		}
		renewing := background.New()
		renewing.Every(ctx, holdTerm/4, func(ctx context.Context) {
			// A pack that goes because of this fails the backup.
			if err := live.Hold(context.WithoutCancel(ctx), holder, holdTerm); err != nil {
				slog.WarnContext(ctx, "renewing the backup's hold", "error", err)
			}
		})
		err := backup.Save(file, func(w io.Writer, scratch string) error { return writeArchive(ctx, w, cfg.Home, scratch, holder) })
		renewing.Drain()
		_, liftErr := live.Lift(context.WithoutCancel(ctx), holder)
		return errors.Join(err, liftErr)
	})
}

func writeArchive(ctx context.Context, w io.Writer, home, scratch, holder string) error {
	if err := database.Copy(ctx, databases(home, config.Postgres{}), databases(scratch, config.Postgres{})); err != nil {
		return err
	}
	var packs map[string]int64
	err := onCatalog(ctx, scratch, config.Postgres{}, func(copied catalog.Upkeep) (err error) {
		if _, err = copied.Lift(ctx, holder); err == nil {
			packs, err = neededPacks(ctx, copied)
		}
		return err
	})
	if err != nil {
		return err
	}
	var members []backup.Member
	for _, db := range databases("", config.Postgres{}) {
		members = append(members, backup.Member{Name: db.File(), Path: filepath.Join(scratch, db.File())})
	}
	for _, name := range slices.Sorted(maps.Keys(packs)) {
		m := backup.Member{Name: name, Path: filepath.Join(home, name)}
		if info, err := os.Stat(m.Path); err != nil {
			return fmt.Errorf("the catalog needs a pack: %w", err)
		} else if info.Size() != packs[name] {
			return fmt.Errorf("%s is damaged: it has %d bytes, and the catalog says %d", m.Path, info.Size(), packs[name])
		}
		members = append(members, m)
	}
	return backup.Write(ctx, w, members)
}

// neededPacks returns the packs' sizes by their paths in the data folder.
func neededPacks(ctx context.Context, c catalog.Upkeep) (map[string]int64, error) {
	packs, err := c.Packs(ctx)
	sizes := make(map[string]int64, len(packs))
	for name, size := range packs {
		sizes[path.Join(string(Catalog), catalog.PacksFolder, name)] = size
	}
	return sizes, err
}

// Restore puts a backup's catalog and runs into a data folder that has neither. It changes nothing unless all is well.
func Restore(ctx context.Context, cfg config.Config, file string) error {
	if err := inDataFolder(cfg); err != nil {
		return err
	}
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close() //nolint:errcheck // It is only read.
	return backup.Place(cfg.Home, []string{string(Agent), string(Catalog)}, func(dir string) error {
		if err := readArchive(ctx, f, dir); err != nil {
			return fmt.Errorf("%s cannot be restored: %w", file, err)
		}
		return nil
	})
}

func readArchive(ctx context.Context, r io.Reader, dir string) error {
	sizes, err := backup.Extract(ctx, r, dir)
	if err != nil {
		return err
	}
	for _, db := range databases("", config.Postgres{}) {
		if sizes[db.File()] == 0 {
			return fmt.Errorf("it lacks %s", db.File())
		}
		delete(sizes, db.File())
	}
	// This refuses the databases of a newer Fathom.
	if _, err := Migrate(ctx, config.Config{Home: dir}, false); err != nil {
		return err
	}
	return onCatalog(ctx, dir, config.Postgres{}, func(c catalog.Upkeep) error {
		packs, err := neededPacks(ctx, c)
		if err == nil && !maps.Equal(packs, sizes) {
			return errors.New("its files are not those that its catalog names")
		}
		return err
	})
}

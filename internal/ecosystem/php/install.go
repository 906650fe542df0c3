package php

import (
	"path/filepath"

	"github.com/fathom/fathom/internal/disk"
	"github.com/fathom/fathom/internal/ecosystem"
)

func install() ecosystem.Install {
	return ecosystem.Install{
		System: []string{"php*"},
		Marks:  []string{"lib/php"},
		Parts:  []string{"etc/php*"},
		Prefix: findGlobalPackages,
		Folders: []*ecosystem.FolderKind{{
			Names:     []string{"vendor"},
			Marks:     []string{"composer/autoload_real.php"},
			Bin:       "bin",
			Records:   []string{"composer/installed.json"},
			Opened:    "bin",
			Rewritten: "bin/*",
			// PHP goes by a file's real path, so through a link the autoloader would find the original project.
			MustCopy: func(*ecosystem.Installation) bool { return true },
			IfLinked: "Composer's autoloader would not load the copy that is tested: run `composer install` into a real folder",
		}},
		Beside: []string{"composer.json"},
	}
}

// findGlobalPackages finds what `composer global require` installed, which lies beside its bin folder.
func findGlobalPackages(dir string) ecosystem.Found {
	if filepath.Base(dir) == "vendor" && disk.Exists(filepath.Join(dir, "autoload.php")) {
		return ecosystem.Found{Paths: []string{dir}}
	}
	return ecosystem.Found{}
}

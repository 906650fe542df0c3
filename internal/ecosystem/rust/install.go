package rust

import "github.com/fathom/fathom/internal/ecosystem"

func install() ecosystem.Install {
	return ecosystem.Install{
		Variables: []string{"RUSTUP_TOOLCHAIN"},
		Managers: []ecosystem.HomeFolder{
			{Variable: "RUSTUP_HOME", Path: ".rustup", Parts: []string{"toolchains", "settings.toml", "update-hashes"}},
		},
		Caches: []ecosystem.HomeFolder{{Variable: "CARGO_HOME", Path: ".cargo", Parts: []string{"registry", "git"}}},
		Marks:  []string{"lib/rustlib"},
		Beside: []string{"Cargo.toml"},
	}
}

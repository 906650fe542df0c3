package config

// Runner holds the sandbox's settings. On a server they are every job's grants, and the most that a job may ask for.
type Runner struct {
	Peer `yaml:",inline"`
	// Sandbox is auto, bubblewrap, landlock or none.
	Sandbox string `yaml:"sandbox" env:"FATHOM_SANDBOX"`
	// Network lets tests use the network.
	Network bool `yaml:"network"`
	// SetupNetwork lets a project's setup command use the network.
	SetupNetwork bool `yaml:"setup_network"`
	// PassEnv names variables that tests may see.
	PassEnv []string `yaml:"pass_env"`
	// PassFiles names ignored files of a checkout that tests may see.
	PassFiles []string `yaml:"pass_files"`
}

func defaultRunner() Runner { return Runner{Sandbox: "auto"} }

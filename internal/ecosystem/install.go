package ecosystem

// Install says where an ecosystem's toolchains and installed packages lie.
type Install struct{}

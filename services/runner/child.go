package runner

// RunChild takes over the process, and never returns, if the runner started it to enter a sandbox.
func RunChild() {}

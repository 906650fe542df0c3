package runner

import "github.com/fathom/fathom/services/runner/internal/sandbox"

// RunChild takes over the process, and never returns, if the runner started it to enter a sandbox.
func RunChild() { sandbox.RunChild() }

// Package lang parses source files into definitions, imports and references.
package lang

// RunChild takes over the process, and never returns, if it was started as a parser worker.
func RunChild() {}

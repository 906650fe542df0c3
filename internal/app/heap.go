package app

import "sync"

// ballast makes the collector wait for 64 MiB more of garbage. Without it a process that holds little, as one that reads
// mapped files does, collects every few requests. The bytes are never touched, and so take no memory themselves.
var ballast = sync.OnceValue(func() []byte { return make([]byte, 64<<20) })

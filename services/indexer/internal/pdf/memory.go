package pdf

import (
	"github.com/tetratelabs/wazero/experimental"
	"golang.org/x/sys/unix"
)

// memory is the memory of one PDFium, reserved whole. On Go's heap, each growth would leave a copy for the collector.
type memory []byte

func reserve() (memory, error) {
	return unix.Mmap(-1, 0, memoryBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
}

// Allocate implements experimental.MemoryAllocator.
func (m memory) Allocate(_, _ uint64) experimental.LinearMemory { return m }

// Reallocate implements experimental.LinearMemory. The runtime asks for no more than its limit.
func (m memory) Reallocate(size uint64) []byte { return m[:size] }

// Free implements experimental.LinearMemory. It is called when a time-out stops PDFium, whose callers may still be reading.
func (m memory) Free() {}

// release is for when nothing uses the memory any more.
func (m memory) release() { _ = unix.Munmap(m) }

// The allocator of one thread's parse. It ends the process when that holds too much.

#include <stddef.h>

void *arena_malloc(size_t size);
void *arena_calloc(size_t count, size_t size);
void *arena_realloc(void *block, size_t size);
void arena_free(void *block);

// arena_release frees every block.
void arena_release(void);

#include <stdint.h>

enum { FLAT_NAMED = 1, FLAT_MISSING = 2, FLAT_EXTRA = 4 };
enum { FLAT_EXIT_OUT_OF_MEMORY = 86 };

// A node of a tree that is laid out in source order, a parent before its children.
typedef struct {
  uint32_t start, end; // Byte offsets.
  uint32_t after;      // The position of the first node that is not below this one.
  uint32_t parent;
  uint16_t symbol;
  uint16_t field;
  uint8_t flags;
} flat_node;

typedef struct {
  flat_node *nodes; // The caller frees it. Null if the tree is too deep.
  uint32_t count;
  uint8_t has_error;
} flat_tree;

flat_tree flat_parse(const void *language, const char *source, uint32_t length, uint32_t max_depth);

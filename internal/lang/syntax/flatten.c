// Parses a file and copies its tree into an array, so that a file costs one call from Go instead of several a node.

#include "flatten.h"
#include "arena.h"

#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

// The part of tree-sitter's interface that is used here. The library itself is compiled by its Go binding, whose
// header cgo cannot reach from another module.
typedef struct { uint32_t context[4]; const void *id, *tree; } TSNode;
typedef struct { const void *tree, *id; uint32_t context[3]; } TSTreeCursor;
void ts_set_allocator(void *(*)(size_t), void *(*)(size_t, size_t), void *(*)(void *, size_t), void (*)(void *));
void *ts_parser_new(void);
bool ts_parser_set_language(void *, const void *);
void *ts_parser_parse_string(void *, const void *, const char *, uint32_t);
void ts_parser_delete(void *);
TSNode ts_tree_root_node(const void *);
uint32_t ts_node_descendant_count(TSNode), ts_node_start_byte(TSNode), ts_node_end_byte(TSNode);
uint16_t ts_node_symbol(TSNode);
bool ts_node_is_named(TSNode), ts_node_is_missing(TSNode), ts_node_is_extra(TSNode), ts_node_has_error(TSNode);
TSTreeCursor ts_tree_cursor_new(TSNode);
TSNode ts_tree_cursor_current_node(const TSTreeCursor *);
uint16_t ts_tree_cursor_current_field_id(const TSTreeCursor *);
bool ts_tree_cursor_goto_first_child(TSTreeCursor *), ts_tree_cursor_goto_next_sibling(TSTreeCursor *);
bool ts_tree_cursor_goto_parent(TSTreeCursor *);

// copy_tree returns the number of nodes, or zero if they are nested too deeply.
static uint32_t copy_tree(TSTreeCursor *cursor, flat_node *nodes, uint32_t max_depth) {
  uint32_t count = 0, parent = 0, depth = 0;
  for (;;) {
    TSNode node = ts_tree_cursor_current_node(cursor);
    nodes[count] = (flat_node){
        .start = ts_node_start_byte(node),
        .end = ts_node_end_byte(node),
        .after = count + 1,
        .parent = parent,
        .symbol = ts_node_symbol(node),
        .field = ts_tree_cursor_current_field_id(cursor),
        .flags = ts_node_is_named(node) * FLAT_NAMED | ts_node_is_missing(node) * FLAT_MISSING |
                 ts_node_is_extra(node) * FLAT_EXTRA,
    };
    count++;
    if (ts_tree_cursor_goto_first_child(cursor)) {
      parent = count - 1;
      if (++depth > max_depth) return 0;
      continue;
    }
    while (!ts_tree_cursor_goto_next_sibling(cursor)) {
      if (!ts_tree_cursor_goto_parent(cursor)) return count;
      nodes[parent].after = count;
      parent = nodes[parent].parent;
      depth--;
    }
  }
}

flat_tree flat_parse(const void *language, const char *source, uint32_t length, uint32_t max_depth) {
  // The binding's own allocator calls back into Go for every block.
  ts_set_allocator(arena_malloc, arena_calloc, arena_realloc, arena_free);
  void *parser = ts_parser_new();
  if (!ts_parser_set_language(parser, language)) abort();
  void *tree = ts_parser_parse_string(parser, NULL, source, length);
  TSNode root = ts_tree_root_node(tree);

  flat_tree flat = {.nodes = malloc(ts_node_descendant_count(root) * sizeof(flat_node)), .has_error = ts_node_has_error(root)};
  if (!flat.nodes) _exit(FLAT_EXIT_OUT_OF_MEMORY);
  TSTreeCursor cursor = ts_tree_cursor_new(root);
  if (!(flat.count = copy_tree(&cursor, flat.nodes, max_depth))) {
    free(flat.nodes);
    flat.nodes = NULL;
  }
  // A grammar's scanner has memory that is not the arena's.
  ts_parser_delete(parser);
  arena_release();
  return flat;
}

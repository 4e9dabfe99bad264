/* Weighted stacks, merged from the root, and the forms in which they are written. */
#pragma once

#include "lib/base/intern.h"
#include "lib/base/map.h"

#define FLAME_ROOT 0

/* Deeper frames count for their caller at this depth. */
#define FLAME_DEPTH_LIMIT 300

enum flame_layer {
	LAYER_TASK,
	LAYER_USER,
	LAYER_KERNEL,
};

struct flame_node {
	uint32_t parent; /* always an earlier node */
	uint32_t name;
	/* Children form a ring, and are mostly asked for in its order. */
	uint32_t last_child, next_sibling;
	uint16_t depth;
	uint8_t child_count; /* up to one more than a search of the ring is worth */
	uint8_t layer;
	uint64_t self;
};

/* All zeroes is empty. */
struct flame_tree {
	struct intern names;
	struct map children; /* numbers, by parent and name, for parents that have many */
	VEC(struct flame_node) nodes;
	bool counts_ns;
};

uint32_t flame_name(struct flame_tree *tree, const char *name);
uint32_t flame_child_slowly(struct flame_tree *tree, uint32_t parent, uint32_t name,
			    enum flame_layer layer);

/* Adds the node if it is new. */
static inline uint32_t flame_child(struct flame_tree *tree, uint32_t parent, uint32_t name,
				   enum flame_layer layer)
{
	struct flame_node *nodes = tree->nodes.items;

	if (likely(parent != FLAME_ROOT && nodes[parent].last_child)) {
		uint32_t expected = nodes[nodes[parent].last_child].next_sibling;

		if (likely(nodes[expected].name == name))
			return nodes[parent].last_child = expected;
	}
	return flame_child_slowly(tree, parent, name, layer);
}

void flame_put_svg(struct buf *out, const struct flame_tree *tree, const char *title,
		   const char *caption);
void flame_tree_free(struct flame_tree *tree);

static inline const char *flame_node_name(const struct flame_tree *tree, uint32_t node)
{
	return (const char *)intern_get(&tree->names, tree->nodes.items[node].name).data;
}

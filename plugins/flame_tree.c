#include "plugins/flame_tree.h"

#define RING_LIMIT 8

uint32_t flame_name(struct flame_tree *tree, const char *name)
{
	return intern_add(&tree->names, name, strlen(name));
}

static uint64_t child_key(uint32_t parent, uint32_t name)
{
	return (uint64_t)parent << 32 | name;
}

static void index_child(struct flame_tree *tree, uint32_t child)
{
	const struct flame_node *node = &tree->nodes.items[child];

	map_put(&tree->children, child_key(node->parent, node->name), (void *)(uintptr_t)child);
}

/* FLAME_ROOT if there is none. */
static uint32_t find_child(const struct flame_tree *tree, uint32_t parent, uint32_t name)
{
	const struct flame_node *nodes = tree->nodes.items;
	uint32_t child = nodes[parent].last_child;

	if (nodes[parent].child_count > RING_LIMIT)
		return (uintptr_t)map_get(&tree->children, child_key(parent, name));
	for (unsigned left = nodes[parent].child_count; left; left--) {
		if (nodes[child].name == name)
			return child;
		child = nodes[child].next_sibling;
	}
	return FLAME_ROOT;
}

static uint32_t add_child(struct flame_tree *tree, uint32_t parent, uint32_t name,
			  enum flame_layer layer)
{
	uint32_t child = tree->nodes.len;

	vec_push(&tree->nodes, (struct flame_node){ .parent = parent,
						    .name = name,
						    .next_sibling = child,
						    .depth = tree->nodes.items[parent].depth + 1,
						    .layer = layer });

	struct flame_node *nodes = tree->nodes.items, *above = &nodes[parent];

	if (above->child_count) {
		nodes[child].next_sibling = nodes[above->last_child].next_sibling;
		nodes[above->last_child].next_sibling = child;
	}
	if (above->child_count > RING_LIMIT) {
		index_child(tree, child);
	} else if (++above->child_count > RING_LIMIT) {
		for (uint32_t i = 0, each = child; i <= RING_LIMIT; i++) {
			index_child(tree, each);
			each = nodes[each].next_sibling;
		}
	}
	return child;
}

uint32_t flame_child_slowly(struct flame_tree *tree, uint32_t parent, uint32_t name,
			    enum flame_layer layer)
{
	if (!tree->nodes.len)
		vec_push(&tree->nodes, (struct flame_node){ .name = flame_name(tree, "all") });
	if (tree->nodes.items[parent].depth == FLAME_DEPTH_LIMIT)
		return parent;

	uint32_t child = find_child(tree, parent, name);

	if (child == FLAME_ROOT)
		child = add_child(tree, parent, name, layer);
	return tree->nodes.items[parent].last_child = child;
}

void flame_tree_free(struct flame_tree *tree)
{
	intern_free(&tree->names);
	map_free(&tree->children);
	vec_free(&tree->nodes);
}

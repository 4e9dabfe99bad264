#include "plugins/flame_tree.h"

uint32_t flame_name(struct flame_tree *tree, const char *name)
{
	return intern_add(&tree->names, name, strlen(name));
}

static uint32_t add_node(struct flame_tree *tree, uint32_t parent, uint32_t name,
			 enum flame_layer layer)
{
	uint32_t node = tree->nodes.len, last = tree->nodes.items[parent].last_child;

	vec_push(&tree->nodes,
		 (struct flame_node){ .parent = parent,
				      .name = name,
				      .next_sibling =
					      last ? tree->nodes.items[last].next_sibling : node,
				      .depth = tree->nodes.items[parent].depth + 1,
				      .layer = layer });
	return node;
}

uint32_t flame_child_slowly(struct flame_tree *tree, uint32_t parent, uint32_t name,
			    enum flame_layer layer)
{
	if (!tree->nodes.len)
		vec_push(&tree->nodes, (struct flame_node){ .name = flame_name(tree, "all") });
	if (tree->nodes.items[parent].depth == FLAME_DEPTH_LIMIT)
		return parent;

	uint64_t key = (uint64_t)parent << 32 | name;
	uint32_t node = (uintptr_t)map_get(&tree->children, key);

	if (!node) {
		node = add_node(tree, parent, name, layer);
		map_put(&tree->children, key, (void *)(uintptr_t)node);
	}

	struct flame_node *nodes = tree->nodes.items;

	if (nodes[parent].last_child)
		nodes[nodes[parent].last_child].next_sibling = node;
	return nodes[parent].last_child = node;
}

void flame_tree_free(struct flame_tree *tree)
{
	intern_free(&tree->names);
	map_free(&tree->children);
	vec_free(&tree->nodes);
}

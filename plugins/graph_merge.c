#include "plugins/graph_merge.h"

static struct merged_node *child_of(struct merged *merged, struct merged_node *const *path,
				    size_t depth, uint32_t function)
{
	uint64_t key = (uint64_t)path[depth]->number << 32 | function;
	struct merged_node *child = map_obtain(&merged->by_path, key, sizeof(*child));

	if (likely(child->number))
		return child;
	child->function = function;
	child->number = merged->by_path.len;
	for (size_t i = 1; i <= depth && path[i]; i++)
		child->is_recursive |= path[i]->function == function;
	vec_push(&path[depth]->children, child);
	return child;
}

void merged_add(struct merged *merged, const struct tree *tree)
{
	struct merged_node *path[GRAPH_DEPTH_LIMIT + 1] = { &merged->top };

	merged->top.total_ns += tree_ns(tree);
	vec_for_each(node, &tree->nodes) {
		struct merged_node *sum = child_of(merged, path, node->depth, node->function);

		sum->calls++;
		sum->total_ns += node->total.ns;
		sum->self_ns += node->self.ns;
		sum->asleep_ns += node->total.asleep_ns;
		path[node->depth + 1] = sum;
	}
}

static json_t *row_of(const struct merged *merged, const struct merged_node *node, const char *name,
		      uint64_t shared_ns)
{
	return json_pack("{so so so so so sf}", "function", json_text(name), "calls",
			 json_count(node->calls), "total_ns", json_count(node->total_ns), "self_ns",
			 json_count(node->self_ns), "asleep_ns", json_count(node->asleep_ns),
			 "percent",
			 100.0 * (double)shared_ns / (double)MAX(merged->top.total_ns, 1));
}

/* Backwards, as the last is taken first. */
static int by_rising_total(const void *left, const void *right)
{
	const struct merged_node *const *a = left, *const *b = right;

	return (*a)->total_ns != (*b)->total_ns ? COMPARE((*a)->total_ns, (*b)->total_ns)
						: COMPARE((*b)->number, (*a)->number);
}

json_t *merged_paths(struct merged *merged, const struct function_names *names, bool indents)
{
	struct step {
		struct merged_node *node;
		int depth;
	};
	VEC(struct step) waiting = {};
	json_t *rows = json_array();

	vec_push(&waiting, (struct step){ &merged->top, -1 });
	while (waiting.len) {
		struct step step = waiting.items[--waiting.len];

		vec_sort(&step.node->children, by_rising_total);
		vec_for_each(child, &step.node->children)
			vec_push(&waiting, (struct step){ *child, step.depth + 1 });
		if (step.depth < 0)
			continue;

		char *name = mem_printf("%*s%s", indents ? 2 * step.depth : 0, "",
					function_name(names, step.node->function));
		json_t *row = row_of(merged, step.node, name, step.node->total_ns);

		json_object_set_new(row, "depth", json_integer(step.depth));
		json_array_append_new(rows, row);
		free(name);
	}
	vec_free(&waiting);
	return rows;
}

static int by_falling_self(const void *left, const void *right)
{
	const struct merged_node *a = left, *b = right;

	return a->self_ns != b->self_ns ? COMPARE(b->self_ns, a->self_ns)
					: COMPARE(a->function, b->function);
}

json_t *merged_callees(const struct merged *merged, const struct function_names *names, size_t most)
{
	VEC(struct merged_node) sums = {};
	json_t *rows = json_array();

	map_for_each(entry, &merged->by_path) {
		const struct merged_node *node = entry->value;
		struct merged_node *sum = vec_at(&sums, node->function);

		sum->function = node->function;
		sum->calls += node->calls;
		sum->self_ns += node->self_ns;
		sum->total_ns += node->is_recursive ? 0 : node->total_ns;
		sum->asleep_ns += node->is_recursive ? 0 : node->asleep_ns;
	}
	vec_sort(&sums, by_falling_self);
	vec_for_each(sum, &sums)
		if (sum->calls && json_array_size(rows) < most)
			json_array_append_new(rows, row_of(merged, sum,
							   function_name(names, sum->function),
							   sum->self_ns));
	vec_free(&sums);
	return rows;
}

static void free_node(void *data)
{
	struct merged_node *node = data;

	vec_free(&node->children);
	free(node);
}

void merged_free(struct merged *merged)
{
	map_free_values(&merged->by_path, free_node);
	vec_free(&merged->top.children);
}

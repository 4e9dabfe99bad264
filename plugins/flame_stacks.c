#include "plugins/flame_stacks.h"

#include "lib/base/digits.h"
#include "lib/base/escape.h"
#include "plugins/task_times.h"

#define FLUSH_AT (128 << 10)

struct stack {
	uint64_t weight;
	uint32_t node;
};

struct frame_text {
	uint32_t start, len;
};

struct stacks {
	const struct flame_tree *tree;
	VEC(struct stack) heaviest;
	struct buf texts; /* each name, safe for a terminal, with a ';' after it */
	VEC(struct frame_text) frames;
};

static int by_weight(const void *left, const void *right)
{
	const struct stack *a = left, *b = right;

	return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->node, b->node);
}

static void find_heaviest(struct stacks *stacks, size_t limit)
{
	const struct flame_tree *tree = stacks->tree;

	for (uint32_t node = 0; node < tree->nodes.len; node++)
		if (tree->nodes.items[node].self)
			vec_push(&stacks->heaviest,
				 (struct stack){ tree->nodes.items[node].self, node });
	vec_sort(&stacks->heaviest, by_weight);
	stacks->heaviest.len = MIN(stacks->heaviest.len, limit);
}

static void stacks_init(struct stacks *stacks, const struct flame_tree *tree)
{
	struct buf *texts = &stacks->texts;

	*stacks = (struct stacks){ .tree = tree };
	for (uint32_t name = 0; name < intern_count(&tree->names); name++) {
		size_t start = texts->len;

		escape_terminal(texts, intern_get(&tree->names, name));
		for (size_t at = start; at < texts->len; at++)
			if (texts->data[at] == ';')
				texts->data[at] = ':';
		buf_putc(texts, ';');
		vec_push(&stacks->frames, (struct frame_text){ start, texts->len - start });
	}
	buf_reserve(texts, COPY_STEP);
}

static void stacks_free(struct stacks *stacks)
{
	vec_free(&stacks->heaviest);
	buf_free(&stacks->texts);
	vec_free(&stacks->frames);
}

static void put_frame(struct buf *out, const struct stacks *stacks, uint32_t node)
{
	struct frame_text text = stacks->frames.items[stacks->tree->nodes.items[node].name];

	buf_put_padded(out, stacks->texts.data + text.start, text.len);
}

static void put_path(struct buf *out, const struct stacks *stacks, uint32_t node)
{
	uint32_t path[FLAME_DEPTH_LIMIT];
	size_t depth = 0;

	for (; node != FLAME_ROOT; node = stacks->tree->nodes.items[node].parent)
		path[depth++] = node;
	for (size_t i = depth; i--;)
		put_frame(out, stacks, path[i]);
	out->len -= depth > 0;
}

static int end_line(struct buf *out, uint64_t weight, struct error *err)
{
	buf_putc(out, ' ');
	buf_put_unsigned(out, weight);
	buf_putc(out, '\n');
	return out->len > FLUSH_AT ? result_flush(out, err) : 0;
}

static int write_heaviest(struct stacks *stacks, size_t limit, struct buf *out, struct error *err)
{
	find_heaviest(stacks, limit);
	vec_for_each(stack, &stacks->heaviest) {
		put_path(out, stacks, stack->node);
		if (end_line(out, stack->weight, err))
			return -1;
	}
	return 0;
}

/* The stacks through the node's children, which share the path so far. */
static int write_below(const struct stacks *stacks, uint32_t node, struct buf *path,
		       struct buf *out, struct error *err)
{
	const struct flame_node *nodes = stacks->tree->nodes.items;
	const uint32_t last = nodes[node].last_child;
	const size_t shared = path->len;
	uint32_t child = last;

	do {
		child = nodes[child].next_sibling;
		path->len = shared;
		put_frame(path, stacks, child);
		if (nodes[child].self) {
			buf_put(out, path->data, path->len - 1);
			if (end_line(out, nodes[child].self, err))
				return -1;
		}
		if (nodes[child].child_count && write_below(stacks, child, path, out, err))
			return -1;
	} while (child != last);
	return 0;
}

int flame_write_folded(const struct flame_tree *tree, size_t limit, struct error *err)
{
	struct stacks stacks;
	struct buf out = {}, path = {};
	int result = 0;

	stacks_init(&stacks, tree);
	if (limit != SIZE_MAX)
		result = write_heaviest(&stacks, limit, &out, err);
	else if (tree->nodes.len)
		result = write_below(&stacks, FLAME_ROOT, &path, &out, err);
	if (!result)
		result = result_flush(&out, err);
	buf_free(&out);
	buf_free(&path);
	stacks_free(&stacks);
	return result;
}

void flame_put_stacks(struct buf *out, const struct flame_tree *tree, size_t limit,
		      enum result_format format, json_t *result)
{
	const char *key = tree->counts_ns ? "ns" : "count";
	const struct table_column columns[] = {
		{ key, tree->counts_ns ? "TIME" : "COUNT",
		  tree->counts_ns ? CELL_DURATION : CELL_COUNT },
		{ "task", "TASK", CELL_TEXT },
		{ "frame", "INNERMOST FRAME", CELL_TEXT },
		{ "stack", nullptr, CELL_TEXT },
		{},
	};
	json_t *rows = json_array();
	struct stacks stacks;
	struct buf path = {};

	stacks_init(&stacks, tree);
	find_heaviest(&stacks, limit);
	vec_for_each(stack, &stacks.heaviest) {
		path.len = 0;
		put_path(&path, &stacks, stack->node);

		const char *text = buf_string(&path);

		json_array_append_new(rows, json_pack("{soss%soss}", key, json_count(stack->weight),
						      "task", text, strcspn(text, ";"), "frame",
						      json_text(flame_node_name(tree, stack->node)),
						      "stack", text));
	}
	json_object_set_new(result, "stacks", rows);
	if (format == FORMAT_JSON)
		json_put_line(out, json_incref(result));
	else
		section_put(out, nullptr, columns, rows, format);
	buf_free(&path);
	stacks_free(&stacks);
}

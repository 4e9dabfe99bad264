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

static void stacks_init(struct stacks *stacks, const struct flame_tree *tree, size_t limit)
{
	struct buf *texts = &stacks->texts;

	*stacks = (struct stacks){ .tree = tree };
	for (uint32_t node = 0; node < tree->nodes.len; node++)
		if (tree->nodes.items[node].self)
			vec_push(&stacks->heaviest,
				 (struct stack){ tree->nodes.items[node].self, node });
	vec_sort(&stacks->heaviest, by_weight);
	stacks->heaviest.len = MIN(stacks->heaviest.len, limit);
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

static void put_path(struct buf *out, const struct stacks *stacks, uint32_t node)
{
	const struct flame_node *nodes = stacks->tree->nodes.items;
	struct frame_text path[FLAME_DEPTH_LIMIT];
	size_t depth = 0, len = 0;

	for (; node != FLAME_ROOT; node = nodes[node].parent) {
		path[depth] = stacks->frames.items[nodes[node].name];
		len += path[depth++].len;
	}

	char *at = buf_reserve(out, len + COPY_STEP);

	while (depth--)
		at = copy_in_steps(at, stacks->texts.data + path[depth].start, path[depth].len);
	buf_commit(out, at - !!len);
}

int flame_write_folded(const struct flame_tree *tree, size_t limit, struct error *err)
{
	struct stacks stacks;
	struct buf out = { 0 };
	int result = 0;

	stacks_init(&stacks, tree, limit);
	for (size_t i = 0; i < stacks.heaviest.len && !result; i++) {
		put_path(&out, &stacks, stacks.heaviest.items[i].node);
		buf_putc(&out, ' ');
		buf_put_unsigned(&out, stacks.heaviest.items[i].weight);
		buf_putc(&out, '\n');
		if (out.len > FLUSH_AT || i + 1 == stacks.heaviest.len)
			result = result_flush(&out, err);
	}
	buf_free(&out);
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
		{ "stack", NULL, CELL_TEXT },
		{ 0 },
	};
	json_t *rows = json_array();
	struct stacks stacks;
	struct buf path = { 0 };

	stacks_init(&stacks, tree, limit);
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
		section_put(out, NULL, columns, rows, format);
	buf_free(&path);
	stacks_free(&stacks);
}

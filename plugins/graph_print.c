#include "plugins/graph_print.h"

#include <inttypes.h>

#include "lib/base/digits.h"
#include "lib/base/escape.h"
#include "lib/base/units.h"
#include "plugins/graph_line.h"

static struct bytes name_of(const struct function_names *names, const struct tree_node *node)
{
	return intern_get(&names->names, node->function);
}

static void put_time_away(struct buf *out, const struct tree_times *times, const char *format)
{
	const struct {
		const char *what;
		uint64_t ns;
	} parts[] = {
		{ "asleep", times->asleep_ns },
		{ "preempted", times->preempted_ns },
		{ "in interrupts", times->interrupt_ns },
	};

	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (parts[i].ns)
			buf_printf(out, format, human_duration(parts[i].ns).text, parts[i].what);
}

static void put_heading(struct buf *out, const struct tree *tree)
{
	const struct tree_node *root = tree->nodes.items;
	const char *host = trace_meta(tree->trace, "label");

	escape_terminal(out, bytes_of(host));
	buf_puts(out, *host ? ": " : "");
	escape_terminal(out, bytes_of(tree->task.comm));
	buf_printf(out, "-%d [%03u] %s: %s%s", tree->task.pid, tree->first_cpu,
		   human_seconds(root->start).text, root->returned ? "" : "at least ",
		   human_duration(root->total.ns).text);
	put_time_away(out, &root->total, ", %s %s");
	if (root->returned && tree->last_cpu != tree->first_cpu)
		buf_printf(out, ", ended on CPU %u", tree->last_cpu);
	if (tree->end == CALL_CUT)
		buf_puts(out, " (CUT: events were lost)");
	else if (tree->end == CALL_UNFINISHED)
		buf_puts(out, " (UNFINISHED: it did not return)");
	if (tree->is_shortened)
		buf_printf(out, " (only the first %s calls are shown)",
			   human_count(TREE_NODE_LIMIT).text);
	buf_putc(out, '\n');
}

static void put_line(struct buf *out, const struct function_names *names,
		     const struct tree_node *node, enum graph_shape shape)
{
	struct graph_result result = { node->total.ns, node->value, node->has_value };
	bool ends = shape != GRAPH_OPEN;

	graph_line_put(out, shape, name_of(names, node), node->depth,
		       ends && node->returned ? &result : nullptr);
	if (node->is_interrupt && shape != GRAPH_CLOSE)
		buf_puts(out, "  [interrupt]");
	if (ends && (node->self.asleep_ns | node->self.preempted_ns | node->self.interrupt_ns))
		put_time_away(out, &node->self, "  [%s %s]");
	if (ends && !node->returned)
		buf_puts(out, "  [no return seen]");
	buf_putc(out, '\n');
}

void tree_put_text(struct buf *out, const struct tree *tree, const struct function_names *names)
{
	const struct tree_node *open[GRAPH_DEPTH_LIMIT];
	size_t depth = 0;

	put_heading(out, tree);
	vec_for_each(node, &tree->nodes) {
		bool opens = tree_node_has_children(tree, node) || !node->returned;

		while (depth > node->depth)
			put_line(out, names, open[--depth], GRAPH_CLOSE);
		put_line(out, names, node, opens ? GRAPH_OPEN : GRAPH_LEAF);
		if (opens)
			open[depth++] = node;
	}
	while (depth)
		put_line(out, names, open[--depth], GRAPH_CLOSE);
	buf_putc(out, '\n');
}

static inline void put_after(struct buf *out, const char *text, uint64_t number)
{
	buf_puts(out, text);
	buf_put_unsigned(out, number);
}

/* A pointer as a JSON number would lose digits in most readers, so a large value is a string. */
static void put_value(struct buf *out, uint64_t value, const char *quote)
{
	int error = graph_value_errno(value);

	if (error || !(value >> 53)) {
		buf_put_signed(out, error ? error : (int64_t)value);
		return;
	}
	buf_puts(out, quote);
	buf_puts(out, "0x");
	buf_put_hex(out, value);
	buf_puts(out, quote);
}

static void put_json_node(struct buf *out, const struct function_names *names,
			  const struct tree_node *node)
{
	buf_puts(out, "\"function\":");
	escape_json(out, name_of(names, node));
	put_after(out, ",\"ts\":", node->start);
	put_after(out, ",\"ns\":", node->total.ns);
	put_after(out, ",\"self_ns\":", node->self.ns);
	if (node->total.asleep_ns || !node->depth)
		put_after(out, ",\"asleep_ns\":", node->total.asleep_ns);
	if (node->total.preempted_ns || !node->depth)
		put_after(out, ",\"preempted_ns\":", node->total.preempted_ns);
	if (node->total.interrupt_ns || !node->depth)
		put_after(out, ",\"interrupt_ns\":", node->total.interrupt_ns);
	if (node->is_interrupt)
		buf_puts(out, ",\"interrupt\":true");
	if (!node->returned)
		buf_puts(out, ",\"returned\":false");
	if (node->has_value) {
		buf_puts(out, ",\"retval\":");
		put_value(out, node->value, "\"");
	}
	buf_puts(out, ",\"children\":[");
}

void tree_put_json(struct buf *out, const struct tree *tree, const struct function_names *names)
{
	const char *host = trace_meta(tree->trace, "label");
	size_t depth = 0;

	buf_printf(out, "{\"pid\":%d,\"comm\":", tree->task.pid);
	escape_json(out, bytes_of(tree->task.comm));
	if (*host) {
		buf_puts(out, ",\"host\":");
		escape_json(out, bytes_of(host));
	}
	buf_printf(out, ",\"cpu\":%u,\"end_cpu\":%u,\"cut\":%s,%s", tree->first_cpu, tree->last_cpu,
		   tree->end == CALL_CUT ? "true" : "false",
		   tree->is_shortened ? "\"shortened\":true," : "");
	vec_for_each(node, &tree->nodes) {
		bool has_sibling = depth > node->depth;

		for (; depth > node->depth; depth--)
			buf_puts(out, "]}");
		if (node->depth)
			buf_puts(out, has_sibling ? ",{" : "{");
		put_json_node(out, names, node);
		depth++;
	}
	for (; depth; depth--)
		buf_puts(out, "]}");
}

void tree_put_csv(struct buf *out, const struct tree *tree, const struct function_names *names,
		  uint64_t number)
{
	struct buf start = {};

	buf_printf(&start, "%" PRIu64 ",%s,%d,", number,
		   tree->end == CALL_RETURNED ? "true" : "false", tree->task.pid);
	escape_csv(&start, bytes_of(tree->task.comm));
	vec_for_each(node, &tree->nodes) {
		buf_put(out, start.data, start.len);
		put_after(out, ",", node->start);
		put_after(out, ",", node->depth);
		buf_putc(out, ',');
		escape_csv(out, name_of(names, node));
		put_after(out, ",", node->total.ns);
		put_after(out, ",", node->self.ns);
		put_after(out, ",", node->total.asleep_ns);
		put_after(out, ",", node->total.preempted_ns);
		put_after(out, ",", node->total.interrupt_ns);
		buf_putc(out, ',');
		if (node->has_value)
			put_value(out, node->value, "");
		buf_putc(out, '\n');
	}
	buf_free(&start);
}

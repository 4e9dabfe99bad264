#include "plugins/graph_trees.h"

enum verdict {
	NOT_JUDGED,
	NO_ROOT,
	ROOT,
	ROOT_SEEN,
};

/* A call's mark is one more than the place of its node; 0 if it has none. */
#define NO_NODE 0

static bool is_root(struct trees *trees, uint32_t function)
{
	uint8_t *verdict = vec_at(&trees->verdicts, function);

	if (*verdict == NOT_JUDGED)
		*verdict = function_is_chosen(trees->roots,
					      function_name(&trees->calls.names, function))
				   ? ROOT
				   : NO_ROOT;
	return *verdict >= ROOT;
}

static void note_root(struct trees *trees, uint32_t function)
{
	if (trees->verdicts.items[function] == ROOT)
		vec_push(&trees->roots_seen, function);
	trees->verdicts.items[function] = ROOT_SEEN;
}

static bool is_in_interrupt(const struct call_stack *stack, const struct tree *tree)
{
	for (size_t i = tree->root_at + 1; i < stack->open.len; i++)
		if (stack->open.items[i].is_interrupt)
			return true;
	return false;
}

static bool begins_tree(struct trees *trees, const struct call_stack *stack,
			const struct call *call)
{
	const struct tree *open = stack->own;

	if (open && (trees->with_interrupts || !trees->roots->len))
		return false;
	/* A call in an interrupt that the open tree leaves out would otherwise go unseen. */
	return is_root(trees, call->function) && (!open || is_in_interrupt(stack, open)) &&
	       (!trees->family || family_has(trees->family, stack->task.pid));
}

static void begin_tree(struct trees *trees, struct call_stack *stack, const struct call *call)
{
	struct tree *tree = trees->spare ? trees->spare : mem_new(struct tree);

	trees->spare = nullptr;
	*tree = (struct tree){
		.trace = stack->trace,
		.task = stack->task,
		.first_cpu = call->cpu,
		.nodes = { tree->nodes.items, 0, tree->nodes.cap },
		.root_at = stack->open.len - 1,
		.outer = stack->own,
	};
	stack->own = tree;
	note_root(trees, call->function);
}

static void enter(void *context, struct call_stack *stack, struct call *call)
{
	struct trees *trees = context;

	if (begins_tree(trees, stack, call))
		begin_tree(trees, stack, call);

	struct tree *tree = stack->own;

	if (!tree)
		return;

	size_t depth = stack->open.len - 1 - tree->root_at;

	if (depth && (call[-1].mark == NO_NODE || (trees->max_depth && depth >= trees->max_depth) ||
		      (call->is_interrupt && !trees->with_interrupts)))
		return;
	if (tree->nodes.len == TREE_NODE_LIMIT) {
		tree->is_shortened = true;
		return;
	}
	vec_reserve(&tree->nodes, tree->nodes.len + 1);

	struct tree_node *node = &tree->nodes.items[tree->nodes.len++];

	/* close_node sets the rest. */
	node->start = call->start;
	node->function = call->function;
	node->depth = depth;
	node->self = (struct tree_times){};
	call->mark = tree->nodes.len;
}

static uint64_t less(uint64_t whole, uint64_t part)
{
	return whole - MIN(part, whole);
}

/* Until now, node->self has held the sum of its children. */
static void close_node(struct tree_node *node, const struct call *call)
{
	struct tree_times below = node->self;

	node->returned = call->end == CALL_RETURNED;
	node->is_interrupt = node->depth && call->is_interrupt;
	node->has_value = call->result.has_value;
	node->value = call->result.value;
	node->total = (struct tree_times){ call->result.ns, call->asleep_ns, call->preempted_ns,
					   call->interrupt_ns };
	node->self.asleep_ns = less(call->asleep_ns, below.asleep_ns);
	node->self.preempted_ns = less(call->preempted_ns, below.preempted_ns);
	node->self.interrupt_ns = less(call->interrupt_ns, below.interrupt_ns);
	node->self.ns = less(call->result.ns, below.ns + node->self.interrupt_ns);
}

static void add_to_parent(struct tree_node *parent, const struct tree_node *node)
{
	parent->self.ns += node->total.ns;
	parent->self.asleep_ns += node->total.asleep_ns;
	parent->self.preempted_ns += node->total.preempted_ns;
	parent->self.interrupt_ns += node->is_interrupt ? node->total.ns : node->total.interrupt_ns;
}

static void leave(void *context, struct call_stack *stack, struct call *call)
{
	struct trees *trees = context;
	struct tree *tree = stack->own;

	if (call->mark == NO_NODE)
		return;

	struct tree_node *node = &tree->nodes.items[call->mark - 1];

	close_node(node, call);
	if (node->is_interrupt && !trees->with_interrupts) {
		tree->nodes.len = call->mark - 1;
	} else if (node->depth) {
		add_to_parent(&tree->nodes.items[call[-1].mark - 1], node);
	} else {
		tree->end = call->end;
		tree->last_cpu = stack->cpu;
		stack->own = tree->outer;
		if (!trees->take(trees->context, tree)) {
			tree_free(trees->spare);
			trees->spare = tree;
		}
	}
}

void trees_follow(struct trees *trees, const struct batch *batch)
{
	trees->calls.enter = enter;
	trees->calls.leave = leave;
	trees->calls.context = trees;
	batch_for_each(event, batch) {
		if (trees->family)
			family_follow(trees->family, event);
		calls_follow(&trees->calls, event);
	}
}

void trees_finish(struct trees *trees)
{
	calls_finish(&trees->calls);
}

void tree_free(struct tree *tree)
{
	if (tree)
		vec_free(&tree->nodes);
	free(tree);
}

void trees_free(struct trees *trees)
{
	calls_free(&trees->calls);
	vec_free(&trees->verdicts);
	vec_free(&trees->roots_seen);
	tree_free(trees->spare);
}

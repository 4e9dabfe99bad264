#include "plugins/leaves.h"

/* A leaf that outlasts this many batches of other CPUs' events is shown with braces. */
#define READ_AHEAD 8

struct last_entry {
	struct leafy_batch *leafy; /* NULL if the CPU's last record is no entry */
	size_t index;
};

struct leaves {
	struct source *source;
	struct graph_layouts layouts;
	VEC(struct last_entry) lanes; /* for each CPU of each trace */
	size_t undecided;
	VEC(struct leafy_batch *) ahead; /* oldest first */
	VEC(struct leafy_batch *) spare;
	int more; /* what the last read returned */
	struct error failure;
};

struct leafy_batch *leafy_batch_new(void)
{
	struct leafy_batch *leafy = mem_resize(nullptr, 1, sizeof(*leafy));

	memset(leafy, 0, offsetof(struct leafy_batch, results));
	leafy->batch = batch_new();
	return leafy;
}

void leafy_batch_free(struct leafy_batch *leafy)
{
	if (leafy)
		batch_free(leafy->batch);
	free(leafy);
}

struct leaves *leaves_new(struct source *source)
{
	struct leaves *leaves = mem_new(struct leaves);

	leaves->source = source;
	leaves->more = 1;
	return leaves;
}

static struct last_entry *lane_of(struct leaves *leaves, const struct event *event)
{
	const struct source *source = leaves->source;
	size_t trace = 0;

	while (trace + 1 < source->traces.len && source->traces.items[trace] != event->type->trace)
		trace++;

	size_t lane = event->cpu * source->traces.len + trace;

	return vec_at(&leaves->lanes, lane);
}

static void decide(struct leaves *leaves, struct last_entry *last)
{
	last->leafy->undecided--;
	last->leafy = nullptr;
	leaves->undecided--;
}

/* Marks the two records of a CPU, one right after the other, if they are a whole call. */
static inline void pair(struct leaves *leaves, struct leafy_batch *of_entry, size_t entry_at,
			struct leafy_batch *of_exit, size_t exit_at)
{
	const struct event *entry = &of_entry->batch->events[entry_at];
	const struct event *exit = &of_exit->batch->events[exit_at];

	if (exit->type->role != ROLE_GRAPH_EXIT || entry->task->pid != exit->task->pid)
		return;

	const struct graph_layout *layout = graph_layout_of(&leaves->layouts, entry);
	uint64_t address = layout ? graph_address(layout, entry) : 0;

	if (!layout || !(layout = graph_layout_of(&leaves->layouts, exit)) ||
	    graph_address(layout, exit) != address)
		return;
	of_entry->parts[entry_at] = LEAF_ENTRY;
	of_entry->results[entry_at] = graph_result(layout, exit);
	of_exit->parts[exit_at] = LEAF_EXIT;
}

/* Takes the records from there on that are of one CPU, and returns their end. */
static size_t take_run(struct leaves *leaves, struct leafy_batch *leafy, size_t at)
{
	const struct event *events = leafy->batch->events, *first = &events[at];
	const struct trace *trace = first->type->trace;
	struct last_entry *last = lane_of(leaves, first);
	bool after_entry = first->type->role == ROLE_GRAPH_ENTRY;

	if (last->leafy) {
		pair(leaves, last->leafy, last->index, leafy, at);
		decide(leaves, last);
	}
	for (size_t end = leafy->batch->len;
	     ++at < end && events[at].cpu == first->cpu && events[at].type->trace == trace;) {
		bool is_entry = events[at].type->role == ROLE_GRAPH_ENTRY;

		if (after_entry && !is_entry)
			pair(leaves, leafy, at - 1, leafy, at);
		after_entry = is_entry;
	}
	if (after_entry) {
		*last = (struct last_entry){ leafy, at - 1 };
		leafy->undecided++;
		leaves->undecided++;
	}
	return at;
}

static void read_one(struct leaves *leaves)
{
	struct leafy_batch *leafy =
		leaves->spare.len ? leaves->spare.items[--leaves->spare.len] : leafy_batch_new();
	struct batch *batch = leafy->batch;

	leaves->more = source_read(leaves->source, batch, &leaves->failure);
	if (leaves->more <= 0) {
		vec_push(&leaves->spare, leafy);
		return;
	}
	memset(leafy->parts, NO_LEAF, batch->len);
	for (size_t i = 0; i < batch->len;)
		i = leaves->undecided || batch->events[i].type->role == ROLE_GRAPH_ENTRY
			    ? take_run(leaves, leafy, i)
			    : i + 1;
	vec_push(&leaves->ahead, leafy);
}

int leaves_read(struct leaves *leaves, struct leafy_batch **leafy, struct error *err)
{
	batch_clear((*leafy)->batch);
	vec_push(&leaves->spare, *leafy);
	while (leaves->more > 0 && leaves->ahead.len <= READ_AHEAD &&
	       (!leaves->ahead.len || leaves->ahead.items[0]->undecided))
		read_one(leaves);
	if (!leaves->ahead.len) {
		*leafy = leaves->spare.items[--leaves->spare.len];
		if (leaves->more < 0)
			*err = leaves->failure;
		return leaves->more;
	}
	*leafy = leaves->ahead.items[0];
	memmove(leaves->ahead.items, leaves->ahead.items + 1,
		--leaves->ahead.len * sizeof(struct leafy_batch *));
	for (size_t i = 0; (*leafy)->undecided; i++)
		if (leaves->lanes.items[i].leafy == *leafy)
			decide(leaves, &leaves->lanes.items[i]);
	return 1;
}

void leaves_free(struct leaves *leaves)
{
	if (!leaves)
		return;
	vec_for_each(leafy, &leaves->ahead)
		leafy_batch_free(*leafy);
	vec_for_each(leafy, &leaves->spare)
		leafy_batch_free(*leafy);
	vec_free(&leaves->ahead);
	vec_free(&leaves->spare);
	vec_free(&leaves->lanes);
	vec_free(&leaves->layouts);
	free(leaves);
}

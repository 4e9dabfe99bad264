#include "plugins/leaves.h"

/* A leaf that outlasts this many batches of other CPUs' events is shown with braces. */
#define READ_AHEAD 8

struct last_entry {
	struct leafy_batch *leafy; /* NULL if the CPU's last record is no entry */
	size_t index;
	uint64_t address;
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
	struct leafy_batch *leafy = mem_new(struct leafy_batch);

	leafy->batch = batch_new();
	return leafy;
}

void leafy_batch_free(struct leafy_batch *leafy)
{
	free(leafy->batch);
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
	last->leafy = NULL;
	leaves->undecided--;
}

static void take_event(struct leaves *leaves, struct leafy_batch *leafy, size_t index)
{
	const struct event *event = &leafy->batch->events[index];
	const struct graph_layout *layout = graph_layout_of(&leaves->layouts, event);
	struct last_entry *last = lane_of(leaves, event);
	uint64_t address = layout ? graph_address(layout, event) : 0;
	bool is_entry = event->type->role == ROLE_GRAPH_ENTRY;

	if (last->leafy) {
		if (layout && !is_entry && address == last->address &&
		    event->task->pid == last->leafy->batch->events[last->index].task->pid) {
			last->leafy->parts[last->index] = LEAF_ENTRY;
			last->leafy->results[last->index] = graph_result(layout, event);
			leafy->parts[index] = LEAF_EXIT;
		}
		decide(leaves, last);
	}
	if (layout && is_entry) {
		*last = (struct last_entry){ leafy, index, address };
		leafy->undecided++;
		leaves->undecided++;
	}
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
	for (size_t i = 0; i < batch->len; i++)
		if (leaves->undecided || batch->events[i].type->role == ROLE_GRAPH_ENTRY)
			take_event(leaves, leafy, i);
	vec_push(&leaves->ahead, leafy);
}

int leaves_read(struct leaves *leaves, struct leafy_batch **leafy, struct error *err)
{
	vec_push(&leaves->spare, *leafy);
	while (leaves->more > 0 && leaves->ahead.len <= READ_AHEAD &&
	       (!leaves->ahead.len || leaves->ahead.items[0]->undecided))
		read_one(leaves);
	if (!leaves->ahead.len) {
		*leafy = leaves->spare.items[--leaves->spare.len];
		batch_clear((*leafy)->batch);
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

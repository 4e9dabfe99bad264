/* Calls of one function, from a probe on its entry and one on its return, or from a call graph. */
#include "latency/calls.h"
#include "latency/pairing.h"

#define RECURSION_LIMIT 64

struct entry {
	uint64_t ts;
	unsigned cpu;
};

/* A probe can miss a return, so the oldest entries are overwritten. */
struct entries {
	unsigned next, count;
	struct entry ring[RECURSION_LIMIT];
};

enum evidence {
	NONE_YET,
	PROBES,
	GRAPH
};

struct function_calls {
	struct map entries; /* by task */
	struct calls graph;
	VEC(uint8_t) matches; /* by function number: 0 unknown, 1 no, 2 yes */
	enum evidence used;   /* a trace with both would count each call twice */
};

static void on_entry(struct pairing *pairing, const struct binding *, const struct event *event)
{
	struct function_calls *calls = pairing->state;
	struct entries *entries = map_obtain(&calls->entries, task_key(event), sizeof(*entries));

	entries->ring[entries->next++ % RECURSION_LIMIT] = (struct entry){ event->ts, event->cpu };
	if (entries->count < RECURSION_LIMIT)
		entries->count++;
	else
		pairing->latency->unended++;
}

static void on_return(struct pairing *pairing, const struct binding *, const struct event *event)
{
	struct function_calls *calls = pairing->state;
	struct entries *entries = map_get(&calls->entries, task_key(event));

	if (!entries || !entries->count || calls->used == GRAPH)
		return;

	const struct entry *entry = &entries->ring[--entries->next % RECURSION_LIMIT];

	calls->used = PROBES;
	entries->count--;
	pairing_add(pairing, &(struct sample){ .start = entry->ts,
					       .end = event->ts,
					       .task = event->task,
					       .cpu = entry->cpu });
}

static void leave(void *context, struct call_stack *stack, struct call *call)
{
	struct pairing *pairing = context;
	struct function_calls *calls = pairing->state;
	uint8_t *match = vec_at(&calls->matches, call->function);

	if (unlikely(!*match))
		*match = 1 + function_matches(pairing->latency->options.function,
					      function_name(&calls->graph.names, call->function));
	if (likely(*match == 1) || calls->used == PROBES)
		return;
	calls->used = GRAPH;
	if (call->end == CALL_CUT)
		pairing_drop(pairing, stack->task.pid);
	else if (call->end == CALL_RETURNED)
		pairing_add_sound(pairing, &(struct sample){ .start = call->start,
							     .end = call->start + call->result.ns,
							     .task = &stack->task,
							     .cpu = call->cpu });
}

static void follow_graph(struct pairing *pairing, const struct event *event)
{
	struct calls *graph = &((struct function_calls *)pairing->state)->graph;

	graph->leave = leave;
	graph->context = pairing;
	calls_follow(graph, event);
}

static void on_graph(struct pairing *pairing, const struct binding *, const struct event *event)
{
	follow_graph(pairing, event);
}

static void bind(struct pairing *pairing, const struct event_type *type, struct binding *binding)
{
	const char *probe = pairing->latency->options.probe;

	if (type->role == ROLE_GRAPH_ENTRY || type->role == ROLE_GRAPH_EXIT)
		binding->take = on_graph;
	else if (!probe || strcmp(type->name, probe) != 0)
		return;
	else if (!strcmp(type->system, "kprobe") || !strcmp(type->system, "uprobe"))
		binding->take = on_entry;
	else if (!strcmp(type->system, "kretprobe") || !strcmp(type->system, "uretprobe"))
		binding->take = on_return;
}

static void finish(struct pairing *pairing, uint64_t)
{
	calls_finish(&((struct function_calls *)pairing->state)->graph);
}

static void release(void *state)
{
	struct function_calls *calls = state;

	map_free_values(&calls->entries, free);
	calls_free(&calls->graph);
	vec_free(&calls->matches);
}

const struct latency_kind func_kind = {
	.name = "func",
	.title = "Time from entry to return",
	.noun = "call",
	.events = "",
	.operands = 1,
	.state_size = sizeof(struct function_calls),
	.bind = bind,
	.gap = follow_graph,
	.finish = finish,
	.release = release,
};

#include "latency/calls.h"

#include "latency/switches.h"
#include "lib/base/units.h"

/* Too short for a task to move to another CPU, leave records there and come back. */
#define NO_ROUND_TRIP_NS (20 * NS_PER_US)
#define LEAST_SWEEP 1024

struct followed_type {
	uint64_t trace_key; /* 0 until the type has been seen */
	struct graph_layout layout;
	struct sched_format sched;
};

/* The functions whose calls mean more than their time. */
enum trait {
	TRAIT_UNKNOWN,
	TRAIT_NONE,
	TRAIT_SCHEDULE,
	TRAIT_INTERRUPT_EXIT,
};

static void learn_type(struct calls *calls, struct followed_type *followed,
		       const struct event_type *type)
{
	size_t place = 0;

	while (place < calls->traces.len && calls->traces.items[place] != type->trace)
		place++;
	*vec_at(&calls->traces, place) = type->trace;
	followed->trace_key = (uint64_t)(place + 1) << 48;
	if (type->role == ROLE_GRAPH_ENTRY || type->role == ROLE_GRAPH_EXIT)
		graph_layout_learn(&followed->layout, type);
	else
		followed->sched = sched_format_of(type);
}

static uint64_t stack_key(const struct followed_type *type, uint32_t pid, unsigned cpu)
{
	return type->trace_key | (pid ? pid : (uint64_t)(cpu + 1) << 32);
}

static void free_stack(void *data)
{
	struct call_stack *stack = data;

	vec_free(&stack->open);
	free(stack);
}

static void forget_empty_stacks(struct calls *calls)
{
	struct map kept = {};

	map_for_each(entry, &calls->stacks) {
		if (((struct call_stack *)entry->value)->open.len)
			map_put(&kept, entry->key, entry->value);
		else
			free_stack(entry->value);
	}
	map_free(&calls->stacks);
	calls->stacks = kept;
	calls->sweep_at = 2 * kept.len + LEAST_SWEEP;
}

static struct call_stack *stack_of(struct calls *calls, uint64_t key)
{
	if (calls->stacks.len >= calls->sweep_at)
		forget_empty_stacks(calls);
	calls->recent_key = key;
	return calls->recent = map_obtain(&calls->stacks, key, sizeof(struct call_stack));
}

static struct call *innermost(const struct call_stack *stack)
{
	return stack->open.len ? &stack->open.items[stack->open.len - 1] : nullptr;
}

static inline void leave(struct calls *calls, struct call_stack *stack, struct call *call)
{
	struct call *caller = call_caller(stack, call);

	calls->leave(calls->context, stack, call);
	stack->open.len--;
	if (!caller)
		return;
	caller->children_ns += call->result.ns;
	caller->asleep_ns += call->asleep_ns;
	caller->preempted_ns += call->preempted_ns;
	caller->interrupt_ns += call->is_interrupt ? call->result.ns : call->interrupt_ns;
}

static void abandon_from(struct calls *calls, struct call_stack *stack, unsigned depth,
			 enum call_end end)
{
	for (struct call *call; (call = innermost(stack)) && call->kernel_depth >= depth;) {
		call->end = end;
		call->result.ns = stack->last_ts - MIN(call->start, stack->last_ts);
		leave(calls, stack, call);
	}
}

/* A task can run on any CPU between two of its records, so a gap anywhere can hold some. */
static bool may_have_lost(struct calls *calls, const struct call_stack *stack,
			  const struct event *event)
{
	if (likely(stack->gaps_seen == calls->gaps && stack->last_ts >= calls->gaps_until))
		return false;
	return !event || event->cpu != stack->cpu ||
	       event->ts - stack->last_ts > NO_ROUND_TRIP_NS ||
	       *vec_at(&calls->cpu_gaps_until, event->cpu) > stack->last_ts;
}

static inline void reach(struct calls *calls, struct call_stack *stack, const struct event *event)
{
	if (stack->open.len && may_have_lost(calls, stack, event))
		abandon_from(calls, stack, 0, CALL_CUT);
	stack->gaps_seen = calls->gaps;
	stack->cpu = event->cpu;
	stack->last_ts = event->ts;
}

static void come_back(struct call_stack *stack, uint64_t away_ns)
{
	struct call *call = innermost(stack);

	if (call && stack->is_away)
		*(stack->is_asleep ? &call->asleep_ns : &call->preempted_ns) += away_ns;
	stack->is_away = false;
}

static inline uint8_t irq_level(const struct event *event)
{
	uint8_t flags = event->data[RECORD_FLAGS_AT];

	return unlikely(flags & RECORD_NMI) ? 2 : !!(flags & RECORD_HARD_IRQ);
}

static void take_entry(struct calls *calls, struct call_stack *stack,
		       const struct graph_layout *layout, const struct event *event)
{
	uint64_t address = graph_address(layout, event);
	unsigned depth = graph_depth(layout, event);

	if (unlikely(stack->open.len && innermost(stack)->kernel_depth >= depth))
		abandon_from(calls, stack, depth, CALL_UNFINISHED);
	vec_reserve(&stack->open, stack->open.len + 1);

	struct call *call = &stack->open.items[stack->open.len++];

	/* Zeroing it whole compiles to a string instruction that takes longer than all the rest. */
	call->mark = call->children_ns = call->asleep_ns = call->preempted_ns = 0;
	call->interrupt_ns = 0;
	call->end = CALL_RETURNED;
	call->result = (struct graph_result){};
	call->address = address;
	call->function = function_number(&calls->names, event, address);
	call->cpu = event->cpu;
	call->start = event->ts;
	call->kernel_depth = depth;
	call->irq_level = irq_level(event);
	call->is_interrupt =
		call->irq_level && stack->open.len > 1 && call->irq_level > call[-1].irq_level;
	stack->trace = event->type->trace;
	stack->task = *event->task;
	calls->entries++;
	if (calls->enter)
		calls->enter(calls->context, stack, call);
}

static inline enum trait trait_of(struct calls *calls, uint32_t function)
{
	uint8_t *trait = vec_at(&calls->traits, function);

	if (unlikely(*trait == TRAIT_UNKNOWN)) {
		const char *name = function_name(&calls->names, function);

		*trait = !strcmp(name, "schedule")		      ? TRAIT_SCHEDULE
			 : strstr(name, "irqentry_exit_cond_resched") ? TRAIT_INTERRUPT_EXIT
								      : TRAIT_NONE;
	}
	return *trait;
}

/* NULL if the trace lacks its entry. */
static struct call *call_ended_by(struct calls *calls, struct call_stack *stack, unsigned depth,
				  uint64_t address)
{
	struct call *call = innermost(stack);

	if (unlikely(call && call->kernel_depth > depth)) {
		abandon_from(calls, stack, depth + 1, CALL_UNFINISHED);
		call = innermost(stack);
	}
	if (likely(call && call->kernel_depth == depth && call->address == address))
		return call;
	abandon_from(calls, stack, depth, CALL_UNFINISHED);
	return nullptr;
}

static void take_exit(struct calls *calls, struct call_stack *stack,
		      const struct graph_layout *layout, const struct event *event)
{
	struct call *call = call_ended_by(calls, stack, graph_depth(layout, event),
					  graph_address(layout, event));

	if (unlikely(!call)) {
		calls->lone_exits++;
		return;
	}

	const struct call *caller = call_caller(stack, call);
	enum trait trait = trait_of(calls, call->function);

	call->result = graph_result(layout, event);
	/* irq_enter begins before the kernel counts itself as in an interrupt. */
	if (unlikely(irq_level(event)) && caller && irq_level(event) > caller->irq_level)
		call->is_interrupt = true;
	/* The last step of an interrupt has no flag. If it preempts the task, that is worth seeing.
	 */
	if (unlikely(trait == TRAIT_INTERRUPT_EXIT) && caller && !call->children_ns &&
	    !call->preempted_ns)
		call->is_interrupt = true;
	if (unlikely(trait == TRAIT_SCHEDULE) && (!calls->sees_switches || stack->is_away)) {
		stack->is_asleep |= !stack->is_away;
		stack->is_away = true;
		come_back(stack, call_self_ns(call));
	}
	leave(calls, stack, call);
}

static void take_switch(struct calls *calls, const struct followed_type *type,
			const struct event *event)
{
	const struct sched_format *format = &type->sched;
	struct call_stack *previous = map_get(
		&calls->stacks, stack_key(type, field_number(format->prev_pid, event), event->cpu));
	struct call_stack *next = map_get(
		&calls->stacks, stack_key(type, field_number(format->pid, event), event->cpu));

	calls->sees_switches = true;
	if (previous) {
		char letter = switch_letter(format, event);

		reach(calls, previous, event);
		if (letter == 'X')
			abandon_from(calls, previous, 0, CALL_UNFINISHED);
		previous->is_away = true;
		previous->is_asleep = letter != 'R';
	}
	if (next) {
		/* A task still makes a few calls after its sched_switch, so its time away starts
		 * later. */
		uint64_t away_ns = event->ts - MIN(next->last_ts, event->ts);

		reach(calls, next, event);
		come_back(next, away_ns);
	}
}

static void take_gap(struct calls *calls, const struct event *event)
{
	uint64_t until = gap_from_record(event->data).until;

	calls->gaps++;
	calls->gaps_until = MAX(calls->gaps_until, until);
	*vec_at(&calls->cpu_gaps_until, event->cpu) = MAX(until, event->ts + 1);
}

void calls_follow(struct calls *calls, const struct event *event)
{
	struct followed_type *type = vec_at(&calls->types, event->type->serial);

	if (unlikely(!type->trace_key))
		learn_type(calls, type, event->type);
	if (likely(type->layout.function)) {
		uint64_t key = stack_key(type, event->task->pid, event->cpu);
		struct call_stack *stack =
			likely(calls->recent_key == key) ? calls->recent : stack_of(calls, key);

		reach(calls, stack, event);
		if (event->type->role == ROLE_GRAPH_ENTRY)
			take_entry(calls, stack, &type->layout, event);
		else
			take_exit(calls, stack, &type->layout, event);
	} else if (type->sched.meaning == MEANS_SWITCH) {
		take_switch(calls, type, event);
	} else if (event_is_gap(event)) {
		take_gap(calls, event);
	}
}

static int by_start(const void *left, const void *right)
{
	const struct call_stack *const *a = left, *const *b = right;

	return COMPARE((*a)->open.items->start, (*b)->open.items->start);
}

void calls_finish(struct calls *calls)
{
	VEC(struct call_stack *) open = {};

	map_for_each(entry, &calls->stacks)
		if (((struct call_stack *)entry->value)->open.len)
			vec_push(&open, entry->value);
	vec_sort(&open, by_start);
	vec_for_each(stack, &open)
		abandon_from(calls, *stack, 0,
			     may_have_lost(calls, *stack, nullptr) ? CALL_CUT : CALL_UNFINISHED);
	vec_free(&open);
}

void calls_free(struct calls *calls)
{
	map_free_values(&calls->stacks, free_stack);
	function_names_free(&calls->names);
	vec_free(&calls->layouts);
	vec_free(&calls->traits);
	vec_free(&calls->types);
	vec_free(&calls->traces);
	vec_free(&calls->cpu_gaps_until);
}

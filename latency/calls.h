/*
 * Follows each task's kernel call stack through function_graph records, across sleep and changes of
 * CPU. Each idle task has a stack of its own.
 */
#pragma once

#include "lib/trace/function_names.h"
#include "lib/trace/graph_record.h"

enum call_end {
	CALL_RETURNED,
	CALL_CUT,	 /* records of its task may be lost; keep it out of any figure */
	CALL_UNFINISHED, /* it had not returned when the trace or its task ended */
};

struct call {
	uint64_t address;
	uint32_t function; /* for function_name(&calls->names, ...) */
	uint32_t cpu;	   /* where it began */
	uint64_t start;	   /* trace time */
	uint64_t mark;	   /* the listener's; starts as 0 */
	uint16_t kernel_depth;
	uint8_t irq_level;
	/* It is no work of its caller, but came in a hard interrupt. Some show that only at the
	 * end. */
	bool is_interrupt;

	/* For leave. Unless it returned, ns reaches only to the task's last record. */
	enum call_end end;
	struct graph_result result;
	uint64_t children_ns;
	/* Parts of result.ns, at any depth. Without sched_switch events only schedule() sleeps. */
	uint64_t asleep_ns; /* from falling asleep until running again */
	uint64_t preempted_ns;
	uint64_t interrupt_ns;
};

struct call_stack {
	const struct trace *trace;
	struct task task;      /* as it was when the innermost call began */
	VEC(struct call) open; /* outermost first; in enter and leave, the last is the call */
	void *own;	       /* the listener's; it must need no release while nothing is open */
	uint32_t cpu;	       /* of the task's last record */
	uint64_t last_ts;

	uint64_t gaps_seen;
	bool is_away; /* switched out */
	bool is_asleep;
};

/* Set the first three; the rest starts as zeroes. Each enter gets its leave, innermost first. */
struct calls {
	void (*enter)(void *context, struct call_stack *stack, struct call *call); /* or NULL */
	void (*leave)(void *context, struct call_stack *stack, struct call *call);
	void *context;

	struct function_names names;
	uint64_t entries;
	uint64_t lone_exits; /* of calls that began before the trace or a gap; no listener hears */

	struct graph_layouts layouts;
	VEC(struct followed_type) types;
	VEC(uint8_t) traits; /* by function */
	VEC(const struct trace *) traces;
	struct map stacks;
	size_t sweep_at;
	struct call_stack *recent;
	uint64_t recent_key;
	uint64_t gaps, gaps_until;
	VEC(uint64_t) cpu_gaps_until;
	bool sees_switches;
};

/* Show it every event in order, gaps and other tasks' sched_switch included. */
void calls_follow(struct calls *calls, const struct event *event);
/* At the end of the trace: leaves the calls that are still open. */
void calls_finish(struct calls *calls);
/* Call calls_finish first if the listener holds anything for open calls. */
void calls_free(struct calls *calls);

static inline uint64_t call_self_ns(const struct call *call)
{
	return call->result.ns - MIN(call->children_ns, call->result.ns);
}

/* NULL for the outermost. */
static inline struct call *call_caller(const struct call_stack *stack, struct call *call)
{
	return call > stack->open.items ? call - 1 : nullptr;
}

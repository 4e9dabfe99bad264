/* The waits for a CPU that are under way, and what explains one once it is among the worst. */
#pragma once

#include "latency/handlers.h"
#include "latency/runs.h"
#include "latency/switches.h"

#define LEGS 6

/* A part of a wait, in the queue of one CPU. */
struct leg {
	uint64_t since;
	unsigned cpu;
};

enum stage {
	NOT_WAITING,
	WAKING, /* its CPU is not chosen yet */
	QUEUED,
	RUNNING, /* the wait is over, but it is not known yet whether -p means this task */
};

struct wait {
	uint64_t start, end;
	struct task task, waker;
	struct runner waker_context;
	unsigned waker_cpu;
	int prio;
	enum stage stage;
	bool has_waker, is_new, has_run, is_recorder;
	size_t place; /* in wakeups->waiting */
	unsigned leg_count;
	struct leg legs[LEGS];
};

struct cpu_state {
	struct runner current;
	struct handlers handlers;
	struct runs runs;
};

struct wakeups {
	struct map waits; /* by pid */
	VEC(struct wait *) waiting;
	VEC(struct cpu_state) cpus;
	struct times cuts;
	struct sched_format switches;
	bool sees_migrations;
};

static inline struct runner running_now(const struct cpu_state *cpu)
{
	if (!cpu->handlers.depth)
		return cpu->current;

	const struct handler *handler = &cpu->handlers.open[cpu->handlers.depth - 1];

	return (struct runner){ .id = handler->name,
				.prio = PRIO_UNKNOWN,
				.kind = handler->is_soft ? RUNNER_SOFTIRQ : RUNNER_IRQ };
}

/* Shortens a CPU's list of runs to what the waits under way still need. */
void waits_compact(struct wakeups *wakeups, unsigned cpu);
/* Adds who woke the task, where it waited and what ran there. It can move wakeups->cpus. */
void wait_explain(struct pairing *pairing, const struct wait *wait, json_t *card);

/* What scheduler and interrupt events say, whichever kernel wrote them. */
#pragma once

#include "lib/trace/event.h"

enum sched_meaning {
	MEANS_NOTHING,
	MEANS_GAP,
	MEANS_STACK,
	MEANS_MADE_UP, /* by ktrace, so its task and CPU do not say who ran where */
	MEANS_SWITCH,
	MEANS_WAKEUP,
	MEANS_INTERRUPT_ENTRY,
	MEANS_INTERRUPT_EXIT,
};

enum interrupt_class {
	INTERRUPT_DEVICE,
	INTERRUPT_SOFT,
	INTERRUPT_VECTOR, /* x86's own: the timer, rescheduling and so on */
	INTERRUPT_IPI,	  /* Arm's */
	INTERRUPT_CLASSES,
};

struct sched_format {
	enum sched_meaning meaning;
	enum interrupt_class interrupt;
	const struct field *pid, *comm; /* of the task that is woken or switched to */
	const struct field *prev_pid, *prev_comm, *prev_state;
	/* The bits of prev_state, which differ between kernels. */
	uint64_t sleeping, blocked, idle, stopped, dead;
};

struct sched_format sched_format_of(const struct event_type *type);

/* Why a task left the CPU: R (preempted), S, D, I (an idle kernel thread), T, or X (it ended). */
static inline char switch_letter(const struct sched_format *format, const struct event *event)
{
	uint64_t state = field_number(format->prev_state, event);

	if (!(state & format->sleeping))
		return 'R';
	if (state & format->dead)
		return 'X';
	if (state & format->idle)
		return 'I';
	if (state & format->blocked)
		return 'D';
	return state & format->stopped ? 'T' : 'S';
}

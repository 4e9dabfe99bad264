/* Adds up the time that tasks spend off the CPUs, by task, state and stack. */
#pragma once

#include "plugins/stack_names.h"
#include "plugins/task_times.h"

#define OFFCPU_EVENTS SCHED_EVENTS " -T --user-stack"
#define STATE_OPTION_HELP "S asleep, D blocked, T stopped, R preempted, I idle; S,D by default"

struct departure {
	uint32_t life; /* its serial */
	uint32_t kernel_stack, user_stack;
	uint32_t letter;
};

struct waker {
	struct task task; /* pid -1: an interrupt */
	uint64_t count, ns;
};

struct absence {
	struct departure departure;
	uint64_t count, ns, most;
	uint64_t unfinished; /* of count: those that outlasted the trace */
	struct map wakers;
};

struct task_departure {
	struct departure departure;
	bool is_away;
	struct absence *recent;
};

struct absences {
	struct states states;
	unsigned letters;
	struct stack_names stacks;
	struct intern departures;
	VEC(struct absence *) list;	  /* by departure */
	VEC(struct task_departure) tasks; /* by life */
	uint64_t dropped;		  /* those that lost events may have changed */
};

/* An option's setter: "S,D" into an unsigned. */
int absence_letters_set(void *target, const char *text, struct error *err);
void absences_plan(struct capture_spec *spec);

bool absences_include(const struct absences *absences, char letter);
/* letters: 0 for the default. */
void absences_init(struct absences *absences, struct states states, unsigned letters);
/* Show it every event, in order, and then call states_finish. Returns its machine. */
const struct machine *absences_follow(struct absences *absences, const struct event *event);
json_t *absences_notes(const struct absences *absences);
void absences_free(struct absences *absences);

/* What the views of scheduler state share: the events they need, their rows and their caveats. */
#pragma once

#include "latency/states.h"
#include "plugins/needs.h"
#include "plugins/view.h"

#define SCHED_EVENTS "-e sched_switch -e 'sched_wak*' -e sched_process_fork"

extern const struct table_column task_columns[];

void task_times_plan(struct capture_spec *spec);
/* Fails unless the trace that was read can answer. record_options would give one that can. */
int task_times_check(const struct states *states, const struct needs *needs,
		     const char *record_options, struct error *err);
/* An object with pid, comm and, in a merge, host. */
json_t *task_identity(const struct states *states, const struct life *life);
/* The wanted tasks, by falling time in that state; at most limit of them. */
json_t *task_rows(const struct states *states, enum task_state order, size_t limit);
/* Sentences on what the times cannot show, as an array. */
json_t *task_times_notes(const struct states *states);

/* Fails if the clock does not count time. */
int clock_check(const struct source *source, struct error *err);

static inline struct states states_for_view(const struct view_request *request,
					    const struct source *source)
{
	bool narrows = request->cpus && cpus_count(request->cpus);

	return (struct states){ .source = source,
				.scope = request->scope,
				.cpus = narrows ? request->cpus : nullptr };
}

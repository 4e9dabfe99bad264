#include "plugins/task_times.h"

#include "latency/card.h"
#include "lib/base/units.h"

const struct table_column task_columns[] = {
	{ "pid", "PID", CELL_NUMBER },
	{ "comm", "TASK", CELL_TEXT },
	{ "run_ns", "RUN", CELL_DURATION },
	{ "wait_ns", "WAIT", CELL_DURATION },
	{ "sleep_ns", "SLEEP", CELL_DURATION },
	{ "blocked_ns", "BLOCKED", CELL_DURATION },
	{ "unknown_ns", nullptr, CELL_DURATION },
	{ "life_ns", nullptr, CELL_DURATION },
	{ "switches", "SWITCHES", CELL_COUNT },
	{ "preemptions", "PREEMPTED", CELL_COUNT },
	{ "migrations", "MOVED", CELL_COUNT },
	{},
};

void task_times_plan(struct capture_spec *spec)
{
	spec_add_events(spec, "sched:sched_switch");
	spec_add_events(spec, "sched:sched_waking");
	spec_add_events(spec, "sched:sched_wakeup_new");
	spec_add_events(spec, "sched:sched_process_fork");
}

int clock_check(const struct source *source, struct error *err)
{
	vec_for_each(trace, &source->traces)
		if (!(*trace)->counts_ns)
			return fail(err,
				    "the trace's clock (%s) does not count time; record without -C",
				    trace_meta(*trace, "clock"));
	return 0;
}

int task_times_check(const struct states *states, const struct needs *needs,
		     const char *record_options, struct error *err)
{
	static const char *const needed[] = { "sched:sched_switch", nullptr };

	if (needs_check(needs, states->source, needed, record_options, err) ||
	    clock_check(states->source, err))
		return -1;
	return states_check(states, err);
}

json_t *task_identity(const struct states *states, const struct life *life)
{
	json_t *row =
		json_pack("{siso}", "pid", life->task.pid, "comm", json_text(life->task.comm));

	card_set_host(row, states->source, life->machine->trace);
	return row;
}

static json_t *task_row(const struct states *states, const struct life *life)
{
	static const char *const keys[STATE_COUNT] = { "unknown_ns", "run_ns", "wait_ns",
						       "sleep_ns", "blocked_ns" };
	json_t *row = task_identity(states, life);

	for (int state = 0; state < STATE_COUNT; state++)
		json_object_set_new(row, keys[state], json_count(life->ns[state]));
	json_object_set_new(row, "life_ns", json_count(life_length(life)));
	json_object_set_new(row, "switches", json_count(life->switches));
	json_object_set_new(row, "preemptions", json_count(life->preemptions));
	json_object_set_new(row, "migrations", json_count(life->migrations));
	return row;
}

struct ranked_life {
	uint64_t ns;
	const struct life *life;
};

static int by_time(const void *left, const void *right)
{
	const struct ranked_life *a = left, *b = right;

	return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->life->serial, b->life->serial);
}

json_t *task_rows(const struct states *states, enum task_state order, size_t limit)
{
	VEC(struct ranked_life) ranked = {};
	json_t *rows = json_array();

	vec_for_each(life, &states->lives)
		if ((*life)->wanted)
			vec_push(&ranked, (struct ranked_life){ (*life)->ns[order], *life });
	vec_sort(&ranked, by_time);
	for (size_t i = 0; i < MIN(limit, ranked.len); i++)
		json_array_append_new(rows, task_row(states, ranked.items[i].life));
	vec_free(&ranked);
	return rows;
}

json_t *task_times_notes(const struct states *states)
{
	json_t *notes = json_array();
	bool lacks_wakeups = false, lacks_cpus = false, any = false;
	uint64_t unknown = 0;

	vec_for_each(each, &states->machines) {
		lacks_wakeups |= !(*each)->has_wakeups;
		lacks_cpus |= (*each)->some_cpus;
	}
	vec_for_each(life, &states->lives) {
		unknown += (*life)->wanted ? (*life)->ns[STATE_UNKNOWN] : 0;
		any |= (*life)->wanted;
	}
	notes_add_loss(notes, &states->loss, "no time is counted across one");
	if (!any)
		json_array_append_new(notes, json_string("No task that was asked for ran or was "
							 "woken while the trace lasted."));
	if (unknown)
		json_array_append_new(notes, json_sprintf("For %s of the tasks' time, the trace "
							  "does not show their state.",
							  human_duration(unknown).text));
	if (lacks_cpus)
		json_array_append_new(notes, json_string("Only some CPUs were traced, so only time "
							 "spent running is known."));
	else if (lacks_wakeups && any)
		json_array_append_new(notes, json_string("No wake-ups were seen, so a wait for a "
							 "CPU after a sleep counts as sleep."));
	return notes;
}

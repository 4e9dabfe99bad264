#include "latency/waits.h"

static int compare_times(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* A task that is still waking can land on any CPU, and its whole wait is then counted there. */
void waits_compact(struct wakeups *wakeups, unsigned cpu)
{
	wakeups->cuts.len = 0;
	vec_for_each(each, &wakeups->waiting) {
		const struct wait *wait = *each;

		for (unsigned i = 0; i < wait->leg_count; i++)
			if (wait->legs[i].cpu == cpu || i + 1 == wait->leg_count ||
			    (i && wait->legs[i - 1].cpu == cpu))
				vec_push(&wakeups->cuts, wait->legs[i].since);
		if (wait->stage == RUNNING)
			vec_push(&wakeups->cuts, wait->end);
	}
	vec_sort(&wakeups->cuts, compare_times);
	runs_compact(&wakeups->cpus.items[cpu].runs, &wakeups->cuts);
}

static json_t *waker_json(const struct pairing *pairing, const struct wait *wait)
{
	const struct runner *context = &wait->waker_context;
	json_t *waker = json_object();

	card_set_task(waker, &wait->waker);
	json_object_set_new(waker, "cpu", json_integer(wait->waker_cpu));
	json_object_set_new(waker, "context",
			    json_string(context->kind == RUNNER_IRQ	  ? "irq"
					: context->kind == RUNNER_SOFTIRQ ? "softirq"
									  : "task"));
	if (context->id)
		json_object_set_new(waker, "handler", pairing_name_json(pairing, context->id));
	return waker;
}

void wait_explain(struct pairing *pairing, const struct wait *wait, json_t *card)
{
	struct wakeups *wakeups = pairing->state;
	/* A recording of some tasks lacks the switches between the others. */
	bool narrowed = trace_is_narrowed(pairing->trace);
	static const struct runs nothing;
	struct shares shares = {};
	json_t *cpus = json_array();

	runs_share(&nothing, wait->start, narrowed ? wait->end : wait->legs[0].since, nullptr,
		   &shares);
	for (unsigned i = 0; i < wait->leg_count; i++) {
		const struct cpu_state *cpu = vec_at(&wakeups->cpus, wait->legs[i].cpu);
		struct runner current = running_now(cpu);

		if (!narrowed)
			runs_share(&cpu->runs, wait->legs[i].since,
				   i + 1 < wait->leg_count ? wait->legs[i + 1].since : wait->end,
				   &current, &shares);
		json_array_append_new(cpus, json_integer(wait->legs[i].cpu));
	}
	json_object_set_new(card, "new_task", json_boolean(wait->is_new));
	json_object_set_new(card, "waker",
			    wait->has_waker ? waker_json(pairing, wait) : json_null());
	json_object_set_new(card, "waited_on", cpus);
	json_object_set_new(card, "ran_instead", shares_json(pairing, &shares));
}

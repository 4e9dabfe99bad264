#include "latency/pairing.h"

const struct latency_kind *const latency_kinds[] = {
	&wakeup_kind,	      &wakeup_rt_kind, &wakeup_dl_kind, &irqsoff_kind, &preemptoff_kind,
	&preemptirqsoff_kind, &irq_kind,       &syscall_kind,	&block_kind,   &lock_kind,
	&func_kind,	      &span_kind,      nullptr,
};

struct latency *latency_new(const struct latency_options *options)
{
	struct latency *latency = mem_new(struct latency);

	latency->options = *options;
	if (options->by == BY_DEFAULT)
		latency->options.by = options->kind->name_keys[0] ? BY_NAME : BY_TASK;
	latency->worst = (struct worst){ .limit = options->worst, .floor = options->threshold };
	latency->unfinished = latency->worst;
	latency->heat = options->heat ? mem_new(struct heat) : nullptr;
	intern_add(&latency->names, "", 0);
	return latency;
}

void latency_free(struct latency *latency)
{
	if (!latency)
		return;
	vec_for_each(each, &latency->pairings) {
		struct pairing *pairing = *each;

		if (latency->options.kind->release)
			latency->options.kind->release(pairing->state);
		free(pairing->state);
		family_free(&pairing->family);
		map_free(&pairing->groups);
		vec_free(&pairing->cpu_sound_from);
		free(pairing);
	}
	vec_for_each(binding, &latency->bindings)
		free(*binding);
	vec_free(&latency->pairings);
	vec_free(&latency->bindings);
	histogram_free(&latency->all);
	histogram_free(&latency->interval.all);
	groups_free(&latency->groups);
	worst_free(&latency->worst);
	worst_free(&latency->unfinished);
	intern_free(&latency->names);
	map_free(&latency->last_names);
	free(latency->heat);
	free(latency);
}

/*
 * A recording of some tasks sees the others only now and then, when they meet one of its own. A
 * start seen once and an end seen much later would make a false pair.
 */
static void choose_tasks(struct pairing *pairing)
{
	const struct latency_options *options = &pairing->latency->options;
	static const struct pids none;
	const struct pids *pids = options->pids ? options->pids : &none;
	bool narrowed = trace_is_narrowed(pairing->trace);

	family_init(&pairing->family, pids, !options->no_children, pairing->trace);
	if (narrowed && !options->kind->whole_machine && !pids->len)
		pairing->family.everyone = true;
	else if (narrowed && pairing->family.everyone)
		pairing_fail(
			pairing,
			"the trace holds only some tasks' events; name those tasks with -p, or "
			"record the whole machine");
}

static struct pairing *pairing_of(struct latency *latency, const struct trace *trace)
{
	vec_for_each(pairing, &latency->pairings)
		if ((*pairing)->trace == trace)
			return *pairing;

	struct pairing *pairing = mem_new(struct pairing);

	pairing->latency = latency;
	pairing->trace = trace;
	pairing->state = mem_zalloc(1, latency->options.kind->state_size);
	vec_push(&latency->pairings, pairing);
	choose_tasks(pairing);
	if (!trace->counts_ns)
		pairing_fail(pairing, "the trace's clock does not count time, so it gives no "
				      "durations; record with the default clock");
	return pairing;
}

static void take_gap(struct pairing *pairing, const struct binding *, const struct event *event)
{
	struct latency *latency = pairing->latency;
	uint64_t until = MAX(gap_from_record(event->data).until, event->ts + 1);
	uint64_t *of_cpu = vec_at(&pairing->cpu_sound_from, event->cpu);

	loss_add(&latency->loss, event);
	*of_cpu = MAX(*of_cpu, until);
	pairing->sound_from = MAX(pairing->sound_from, until);
	latency->interval.has_gap = true;
	if (latency->heat)
		heat_add_gap(latency->heat, event->ts - MIN(event->ts, latency->first_ts),
			     until - MIN(until, latency->first_ts));
	if (latency->options.kind->gap)
		latency->options.kind->gap(pairing, event);
}

static void take_own(struct pairing *pairing, const struct binding *, const struct event *event)
{
	const struct latency_options *options = &pairing->latency->options;

	options->on_own_event(options->context, event, &pairing->family);
}

static struct binding *binding_of(struct latency *latency, const struct event_type *type)
{
	struct binding *binding = *vec_at(&latency->bindings, type->serial);

	if (binding)
		return binding;
	binding = latency->bindings.items[type->serial] = mem_new(struct binding);
	binding->pairing = pairing_of(latency, type->trace);
	binding->new_task = family_new_task_field(type);
	if (type->role == ROLE_GAP)
		binding->take = take_gap;
	else if (latency->options.on_own_event && !strcmp(type->system, "ktrace"))
		binding->take = take_own;
	else
		latency->options.kind->bind(binding->pairing, type, binding);
	return binding;
}

static bool wants(void *context, struct event_type *type)
{
	event_type_parse(type);

	const struct binding *binding = binding_of(context, type);

	/* Any event can show which process a thread belongs to. */
	return binding->take || binding->new_task || !binding->pairing->family.everyone;
}

int latency_start(struct latency *latency, struct source *source, struct error *err)
{
	latency->source = source;
	latency->first_ts = latency->last_ts = MAX(source->start, source->hints.from);
	vec_for_each(trace, &source->traces)
		pairing_of(latency, *trace);
	latency->interval.ts = latency->first_ts;
	latency->interval.until = latency->options.interval
					  ? latency->first_ts + latency->options.interval
					  : UINT64_MAX;
	*err = latency->failure;
	return -latency->failed;
}

static int emit_interval(struct latency *latency, struct error *err)
{
	struct latency_interval *interval = &latency->interval;
	int result = latency->options.on_interval(latency->options.context, interval, err);

	histogram_free(&interval->all);
	*interval = (struct latency_interval){ .ts = interval->until,
					       .has_gap = latency->loss.until > interval->until };
	return result;
}

/* Ends every interval that lies before now. */
static int pass_time(struct latency *latency, uint64_t now, struct error *err)
{
	struct latency_interval *interval = &latency->interval;
	uint64_t step = latency->options.interval;

	if (!step || now < interval->until || interval->until == UINT64_MAX)
		return 0;
	if (emit_interval(latency, err))
		return -1;
	interval->until = now - (now - interval->ts) % step;
	if (interval->until > interval->ts && emit_interval(latency, err))
		return -1;
	interval->until = interval->ts + MIN(step, UINT64_MAX - interval->ts);
	return 0;
}

static struct binding *first_of_type(struct latency *latency, const struct event_type *type)
{
	struct binding *binding = binding_of(latency, type);

	binding->seen = true;
	if (latency->options.on_type)
		latency->options.on_type(latency->options.context, type);
	return binding;
}

int latency_take(struct latency *latency, const struct batch *batch, struct error *err)
{
	batch_for_each(event, batch) {
		size_t serial = event->type->serial;
		const struct binding *binding =
			serial < latency->bindings.len ? latency->bindings.items[serial] : nullptr;

		if (unlikely(!binding || !binding->seen))
			binding = first_of_type(latency, event->type);
		if (unlikely(event->ts >= latency->interval.until) &&
		    pass_time(latency, event->ts, err))
			return -1;

		struct pairing *pairing = binding->pairing;

		family_follow(&pairing->family, event);
		/* A pid that is used again gets a new row. */
		if (unlikely(binding->new_task) && latency->options.by == BY_TASK)
			map_remove(&pairing->groups,
				   (uint32_t)field_number(binding->new_task, event));
		pairing->last_ts = event->ts;
		if (binding->take)
			binding->take(pairing, binding, event);
	}
	if (latency->failed) {
		*err = latency->failure;
		return -1;
	}
	if (batch->len)
		latency->last_ts = MAX(latency->last_ts, batch->events[batch->len - 1].ts);
	latency->last_ts =
		MAX(latency->last_ts, MIN(latency->source->settled, latency->source->hints.to));
	return pass_time(latency, latency->last_ts, err);
}

int latency_finish(struct latency *latency, struct error *err)
{
	const struct source *source = latency->source;

	if (source->settled < UINT64_MAX)
		latency->last_ts = MAX(latency->last_ts, MIN(source->settled, source->hints.to));
	vec_for_each(pairing, &latency->pairings)
		if (latency->options.kind->finish)
			latency->options.kind->finish(*pairing, (*pairing)->last_ts);
	groups_sort(&latency->groups);
	if (latency->heat)
		heat_reach(latency->heat, latency->last_ts - latency->first_ts);
	if (pass_time(latency, latency->last_ts, err))
		return -1;
	latency->interval.until = latency->last_ts;
	if (latency->options.interval &&
	    (latency->interval.all.count || latency->last_ts > latency->interval.ts))
		return emit_interval(latency, err);
	return 0;
}

static int take_batch(void *context, const struct batch *batch, struct error *err)
{
	return latency_take(context, batch, err);
}

int latency_read(struct latency *latency, struct source *source, struct error *err)
{
	struct source_hints hints = source->hints;

	if (latency_start(latency, source, err))
		return -1;
	if (!hints.wants) {
		source->hints.wants = wants;
		source->hints.context = latency;
	}

	int result = source_each(source, take_batch, latency, err);

	source->hints = hints;
	return result ? -1 : latency_finish(latency, err);
}

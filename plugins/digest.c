#include "plugins/digest.h"

static const struct latency_kind *const kinds[DIGEST_KINDS] = {
	&wakeup_kind, &syscall_kind, &block_kind,      &lock_kind,
	&irq_kind,    &irqsoff_kind, &preemptoff_kind,
};

static void count_call(void *context, struct call_stack *stack, struct call *call)
{
	struct digest *digest = context;

	if (call->end != CALL_RETURNED || !family_has(&digest->family, stack->task.pid))
		return;

	struct function_time *function = vec_at(&digest->functions, call->function);

	function->calls++;
	function->self_ns += call_self_ns(call);
}

static void count_emitter(struct digest *digest, const struct machine *machine,
			  const struct task *task)
{
	struct emitter *emitter =
		map_obtain(&digest->emitters, (uint64_t)machine->serial << 32 | (uint32_t)task->pid,
			   sizeof(*emitter));

	*emitter = (struct emitter){ machine->trace, *task, emitter->events + 1 };
}

static int take(void *context, const struct batch *batch, struct error *err)
{
	struct digest *digest = context;

	batch_for_each(event, batch) {
		struct type_count *count = vec_at(&digest->types, event->type->serial);
		const struct machine *machine = states_follow(&digest->states, event);

		family_follow(&digest->family, event);
		if (digest->calls.entries || event->type->role == ROLE_GRAPH_ENTRY)
			calls_follow(&digest->calls, event);
		if (unlikely(event_is_gap(event)))
			continue;
		if (unlikely(!count->type)) {
			count->type = event->type;
			needs_see(&digest->needs, event->type);
			digest->has_stacks |= event_type_is_stack(event->type);
		}
		if (!digest->states.scope || family_has(&digest->family, event->task->pid)) {
			count->events++;
			digest->events++;
			count_emitter(digest, machine, event->task);
		}
	}
	for (size_t i = 0; i < DIGEST_KINDS; i++)
		if (digest->latencies[i] && latency_take(digest->latencies[i], batch, err))
			return -1;
	return 0;
}

/* Most files declare only the types that they hold, so most kinds need not see their events. */
static bool may_hold(const struct source *source, const struct latency_kind *kind)
{
	struct needs declared = {};

	vec_for_each(trace, &source->traces)
		vec_for_each(type, &(*trace)->types)
			needs_see(&declared, *type);

	bool met = source->streaming || needs_met(&declared, source, kind->needs[0]);

	needs_free(&declared);
	return met;
}

static void measure_duration(struct digest *digest)
{
	uint64_t end = 0;

	digest->start = digest->states.machines.len ? UINT64_MAX : 0;
	vec_for_each(machine, &digest->states.machines) {
		digest->start = MIN(digest->start, (*machine)->start);
		end = MAX(end, (*machine)->end);
	}
	digest->duration = end - digest->start;
}

int digest_read(struct digest *digest, struct source *source, const struct scope_spec *scope,
		size_t worst, struct error *err)
{
	static const struct pids nobody;
	const struct pids *pids = scope ? &scope->pids : &nobody;
	struct error unsuited;
	bool is_timed = !clock_check(source, &unsuited);

	digest->source = source;
	digest->states = (struct states){ .source = source, .scope = scope };
	digest->calls = (struct calls){ .leave = count_call, .context = digest };
	family_init(&digest->family, pids, true, source->traces.items[0]);
	/* What was recorded counts, unless tasks are named now. */
	digest->family.everyone |= !pids->len;
	for (size_t i = 0; is_timed && i < DIGEST_KINDS; i++) {
		if (!may_hold(source, kinds[i]))
			continue;
		digest->latencies[i] = latency_new(&(struct latency_options){
			.kind = kinds[i], .pids = pids, .worst = worst });
		if (latency_start(digest->latencies[i], source, err))
			return -1;
	}
	if (source_each(source, take, digest, err))
		return -1;
	for (size_t i = 0; i < DIGEST_KINDS; i++)
		if (digest->latencies[i] && latency_finish(digest->latencies[i], err))
			return -1;
	states_finish(&digest->states);
	calls_finish(&digest->calls);
	measure_duration(digest);
	digest->has_task_times = !task_times_check(&digest->states, &digest->needs, "", &unsuited);
	return 0;
}

void digest_free(struct digest *digest)
{
	for (size_t i = 0; i < DIGEST_KINDS; i++)
		if (digest->latencies[i])
			latency_free(digest->latencies[i]);
	calls_free(&digest->calls);
	family_free(&digest->family);
	states_free(&digest->states);
	needs_free(&digest->needs);
	vec_free(&digest->functions);
	vec_free(&digest->types);
	map_free_values(&digest->emitters, free);
}

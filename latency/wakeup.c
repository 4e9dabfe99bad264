/*
 * From a wake-up to the switch that runs the task. The wait starts at sched_waking where there is
 * one: sched_wakeup may come only once the target CPU has taken an interrupt, and so hides the time
 * for which that CPU was asleep or had interrupts off.
 */
#include "latency/waits.h"

enum {
	PID,
	PRIO,
	TARGET_CPU,
	SUCCESS
};
enum {
	PREV_PID,
	PREV_PRIO,
	PREV_COMM,
	NEXT_PID,
	NEXT_PRIO,
	NEXT_COMM
};
enum {
	WOKEN_COMM = SUCCESS + 1
};

static inline void end_run(struct wakeups *wakeups, struct cpu_state *cpu,
			   const struct event *event)
{
	if (!wakeups->waiting.len) {
		cpu->runs.list.len = 0;
		cpu->runs.since = event->ts;
		return;
	}
	if (unlikely(runs_want_compacting(&cpu->runs)))
		waits_compact(wakeups, event->cpu);
	vec_push(&cpu->runs.list, (struct run){ event->ts, running_now(cpu) });
}

/* Before a CPU's first switch, and after a gap, any event tells who runs there. */
static inline struct cpu_state *cpu_of(struct wakeups *wakeups, const struct event *event)
{
	struct cpu_state *cpu = vec_at(&wakeups->cpus, event->cpu);

	if (unlikely(cpu->current.id != (uint32_t)event->task->pid || !cpu->current.kind)) {
		cpu->current = (struct runner){ .id = event->task->pid,
						.prio = PRIO_UNKNOWN,
						.kind = RUNNER_TASK };
		memcpy(cpu->current.comm, event->task->comm, COMM_SIZE);
	} else if (event->task->comm[0] != '<') {
		/* It can rename itself while it runs. */
		memcpy(cpu->current.comm, event->task->comm, COMM_SIZE);
	}
	return cpu;
}

static inline void read_comm(char comm[COMM_SIZE], const struct field *field,
			     const struct event *event)
{
	struct bytes text = field_bytes(field, event);

	/* The bytes after a record may be read. */
	memcpy(comm, text.data, COMM_SIZE);
	comm[MIN(text.len, COMM_SIZE - 1)] = 0;
}

static inline int16_t read_prio(const struct binding *binding, unsigned field,
				const struct event *event)
{
	return (int16_t)binding_number(binding, field, event);
}

static void stop_waiting(struct wakeups *wakeups, struct wait *wait)
{
	struct wait *last = wakeups->waiting.items[--wakeups->waiting.len];

	wakeups->waiting.items[last->place = wait->place] = last;
	wait->stage = NOT_WAITING;
}

static inline bool is_of_kind(const struct pairing *pairing, const struct wait *wait)
{
	const struct latency_kind *kind = pairing->latency->options.kind;

	return !wait->is_recorder &&
	       (kind == &wakeup_kind ||
		wait->prio < (kind == &wakeup_rt_kind ? FIRST_NORMAL_PRIO : 0));
}

static inline void hand_in(struct pairing *pairing, struct wait *wait,
			   json_t *(*add)(struct pairing *pairing, const struct sample *sample))
{
	struct sample sample = { .start = wait->start,
				 .end = wait->end,
				 .task = &wait->task,
				 .cpu = wait->legs[wait->leg_count - 1].cpu,
				 .prio = wait->prio };
	json_t *card = is_of_kind(pairing, wait) ? add(pairing, &sample) : nullptr;

	if (unlikely(card))
		wait_explain(pairing, wait, card);
	stop_waiting(pairing->state, wait);
}

/* A task that is woken again has run in between, so that switch is missing. */
static void abandon(struct pairing *pairing, struct wait *wait)
{
	if (wait->stage == RUNNING) {
		hand_in(pairing, wait, pairing_add_sound);
		return;
	}
	if (!pairing_is_sound(pairing, wait->start) && is_of_kind(pairing, wait))
		pairing_drop(pairing, wait->task.pid);
	stop_waiting(pairing->state, wait);
}

static inline unsigned target_of(const struct binding *binding, const struct event *event)
{
	uint64_t cpu = binding->fields[TARGET_CPU] ? binding_number(binding, TARGET_CPU, event)
						   : event->cpu;

	return cpu < CPU_LIMIT ? cpu : event->cpu;
}

static inline void note_waker(struct wait *wait, const struct cpu_state *cpu,
			      const struct event *event)
{
	unsigned flags = event->data[RECORD_FLAGS_AT];
	struct runner context = running_now(cpu);
	enum runner_kind kind = flags & RECORD_HARD_IRQ	  ? RUNNER_IRQ
				: flags & RECORD_SOFT_IRQ ? RUNNER_SOFTIRQ
							  : RUNNER_TASK;

	wait->waker = *event->task;
	wait->waker_cpu = event->cpu;
	wait->waker_context.id = kind == context.kind && kind != RUNNER_TASK ? context.id : 0;
	wait->waker_context.kind = kind;
}

static inline struct wait *begin(struct pairing *pairing, const struct binding *binding,
				 const struct event *event, enum stage stage)
{
	struct wakeups *wakeups = pairing->state;
	uint32_t pid = binding_number(binding, PID, event);
	struct wait *wait = map_obtain(&wakeups->waits, pid, sizeof(*wait));

	if (unlikely(wait->stage))
		abandon(pairing, wait);
	wait->place = wakeups->waiting.len;
	vec_push(&wakeups->waiting, wait);
	wait->stage = stage;
	wait->start = event->ts;
	wait->task.pid = (int32_t)pid;
	read_comm(wait->task.comm, binding->fields[WOKEN_COMM], event);
	wait->prio = read_prio(binding, PRIO, event);
	wait->legs[0] = (struct leg){ event->ts, target_of(binding, event) };
	wait->leg_count = 1;
	wait->is_new = false;
	wait->has_waker = true;
	note_waker(wait, cpu_of(wakeups, event), event);
	return wait;
}

static void on_waking(struct pairing *pairing, const struct binding *binding,
		      const struct event *event)
{
	begin(pairing, binding, event, WAKING);
}

static void on_new_task(struct pairing *pairing, const struct binding *binding,
			const struct event *event)
{
	struct wait *wait = begin(pairing, binding, event, QUEUED);

	wait->is_new = true;
	wait->has_run = false;
}

/* It was last known to be on a CPU that was not traced, so it may have run and slept there. */
static inline bool was_out_of_sight(const struct wakeups *wakeups, const struct wait *wait,
				    unsigned cpu)
{
	unsigned last = wait->legs[wait->leg_count - 1].cpu;

	return unlikely(last != cpu) && wakeups->sees_migrations &&
	       (last >= wakeups->cpus.len || !wakeups->cpus.items[last].current.kind);
}

static void on_wakeup(struct pairing *pairing, const struct binding *binding,
		      const struct event *event)
{
	struct wakeups *wakeups = pairing->state;
	struct wait *wait = map_get(&wakeups->waits, (uint32_t)binding_number(binding, PID, event));
	unsigned target = target_of(binding, event);

	if (binding->fields[SUCCESS] && !binding_number(binding, SUCCESS, event))
		return;
	if (wait && wait->stage == WAKING && !was_out_of_sight(wakeups, wait, target)) {
		wait->stage = QUEUED;
		wait->legs[0].cpu = target;
		return;
	}
	wait = begin(pairing, binding, event, QUEUED);
	/* This may be the target CPU doing the second half of another CPU's wake-up. */
	wait->has_waker = target != event->cpu || wait->waker_context.kind != RUNNER_IRQ ||
			  wait->waker_context.id;
}

static void on_migration(struct pairing *pairing, const struct binding *binding,
			 const struct event *event)
{
	struct wakeups *wakeups = pairing->state;
	struct wait *wait = map_get(&wakeups->waits, (uint32_t)binding_number(binding, PID, event));

	wakeups->sees_migrations = true;
	if (!wait || (wait->stage != WAKING && wait->stage != QUEUED))
		return;
	/* The waker is choosing its CPU. */
	if (wait->stage == WAKING && event->cpu == wait->waker_cpu &&
	    event->task->pid == wait->waker.pid) {
		wait->legs[0].cpu = target_of(binding, event);
		return;
	}
	wait->stage = QUEUED;
	if (wait->leg_count == LEGS)
		memmove(wait->legs, wait->legs + 1, --wait->leg_count * sizeof(struct leg));
	wait->legs[wait->leg_count++] = (struct leg){ event->ts, target_of(binding, event) };
}

/*
 * It was woken while it was on its CPU. Unless the wake-up is still under way and it now goes to
 * sleep after all, it never waited.
 */
static void leave_cpu(struct pairing *pairing, struct wait *wait, const struct event *event,
		      bool sleeps)
{
	if (wait->stage == WAKING && sleeps && pairing_is_sound(pairing, wait->start))
		wait->start = wait->legs[0].since = event->ts;
	else
		abandon(pairing, wait);
}

static inline void get_cpu(struct pairing *pairing, struct wait *wait, const struct event *event)
{
	struct wakeups *wakeups = pairing->state;

	if (unlikely(wait->stage == RUNNING || !pairing_is_sound(pairing, wait->start) ||
		     was_out_of_sight(wakeups, wait, event->cpu))) {
		abandon(pairing, wait);
		return;
	}
	wait->end = event->ts;
	wait->legs[wait->leg_count - 1].cpu = event->cpu;
	/* Only a thread's own events tell its process, and the next switch here is one. */
	if (unlikely(!wait->has_run) && !family_has(&pairing->family, wait->task.pid))
		wait->stage = RUNNING;
	else
		hand_in(pairing, wait, pairing_add_sound);
	wait->has_run = true;
}

static void on_switch(struct pairing *pairing, const struct binding *binding,
		      const struct event *event)
{
	struct wakeups *wakeups = pairing->state;
	struct cpu_state *cpu = vec_at(&wakeups->cpus, event->cpu);
	struct runner *current = &cpu->current;

	current->kind = RUNNER_TASK;
	current->id = binding_number(binding, PREV_PID, event);
	current->prio = read_prio(binding, PREV_PRIO, event);
	read_comm(current->comm, binding->fields[PREV_COMM], event);
	end_run(wakeups, cpu, event);
	/* On a real-time kernel a softirq can be preempted. */
	cpu->handlers.depth = 0;

	struct wait *wait = map_get(&wakeups->waits, current->id);

	if (wait && unlikely(wait->stage))
		leave_cpu(pairing, wait, event, switch_letter(&wakeups->switches, event) != 'R');
	wait = map_get(&wakeups->waits, (uint32_t)binding_number(binding, NEXT_PID, event));
	if (wait && wait->stage)
		get_cpu(pairing, wait, event);
	/* Explaining a wait can move the CPUs. */
	current = &wakeups->cpus.items[event->cpu].current;
	current->id = binding_number(binding, NEXT_PID, event);
	current->prio = read_prio(binding, NEXT_PRIO, event);
	read_comm(current->comm, binding->fields[NEXT_COMM], event);
}

static void on_handler_entry(struct pairing *pairing, const struct binding *binding,
			     const struct event *event)
{
	struct cpu_state *cpu = cpu_of(pairing->state, event);

	end_run(pairing->state, cpu, event);
	handlers_enter(&cpu->handlers, pairing, binding, event);
}

static void on_handler_exit(struct pairing *pairing, const struct binding *binding,
			    const struct event *event)
{
	struct cpu_state *cpu = cpu_of(pairing->state, event);
	struct handler ended;

	end_run(pairing->state, cpu, event);
	handlers_exit(&cpu->handlers, binding, event, &ended);
}

/* The recorder's threads wait for one another, and on a quiet machine would be all the worst. */
static void mark_recorder(struct pairing *pairing)
{
	const json_t *pids = json_object_get(pairing->trace->meta, "recorder_pids");
	struct wakeups *wakeups = pairing->state;

	for (size_t i = 0; pairing->family.everyone && i < json_array_size(pids); i++) {
		uint32_t pid = (uint32_t)json_integer_value(json_array_get(pids, i));
		struct wait *wait = map_obtain(&wakeups->waits, pid, sizeof(*wait));

		wait->is_recorder = true;
	}
}

static void bind_switch(struct pairing *pairing, const struct event_type *type,
			struct binding *binding)
{
	struct wakeups *wakeups = pairing->state;

	wakeups->switches = sched_format_of(type);
	mark_recorder(pairing);
	binding_set(binding, type, "prev_pid prev_prio $prev_comm next_pid next_prio $next_comm",
		    on_switch);
}

static void bind(struct pairing *pairing, const struct event_type *type, struct binding *binding)
{
	static const char woken[] = "pid prio ?target_cpu ?success $comm";

	if (sched_format_of(type).meaning == MEANS_SWITCH)
		bind_switch(pairing, type, binding);
	else if (type_is(type, "sched:sched_waking"))
		binding_set(binding, type, woken, on_waking);
	else if (type_is(type, "sched:sched_wakeup"))
		binding_set(binding, type, woken, on_wakeup);
	else if (type_is(type, "sched:sched_wakeup_new"))
		binding_set(binding, type, woken, on_new_task);
	else if (type_is(type, "sched:sched_migrate_task"))
		binding_set(binding, type, "pid prio dest_cpu", on_migration);
	else
		handlers_bind(pairing, type, binding, on_handler_entry, on_handler_exit);
}

static void gap(struct pairing *pairing, const struct event *event)
{
	struct wakeups *wakeups = pairing->state;

	vec_at(&wakeups->cpus, event->cpu)->handlers.depth = 0;
}

/* A task that never got its CPU can be the worst case of all. */
static void finish(struct pairing *pairing, uint64_t end)
{
	struct wakeups *wakeups = pairing->state;

	while (wakeups->waiting.len) {
		struct wait *wait = wakeups->waiting.items[0];
		const struct runner *there =
			&vec_at(&wakeups->cpus, wait->legs[wait->leg_count - 1].cpu)->current;

		if (wait->stage == QUEUED && there->kind && there->id != (uint32_t)wait->task.pid &&
		    pairing_is_sound(pairing, wait->start)) {
			wait->end = end;
			hand_in(pairing, wait, pairing_add_unfinished);
		} else {
			abandon(pairing, wait);
		}
	}
}

static void release(void *state)
{
	struct wakeups *wakeups = state;

	vec_for_each(cpu, &wakeups->cpus)
		vec_free(&cpu->runs.list);
	map_free_values(&wakeups->waits, free);
	vec_free(&wakeups->waiting);
	vec_free(&wakeups->cpus);
	vec_free(&wakeups->cuts);
}

#define WAKEUP_KIND(kind_name, kind_title)                                                         \
	{                                                                                          \
		.name = (kind_name),                                                               \
		.title = (kind_title),                                                             \
		.noun = "wake-up",                                                                 \
		.needs = { "sched:sched_switch", "sched:sched_waking|sched:sched_wakeup" },        \
		.events = "sched:sched_switch,sched:sched_wakeup,sched:sched_waking,"              \
			  "sched:sched_wakeup_new,sched:sched_migrate_task," HANDLER_EVENTS,       \
		.record = "-e "                                                                    \
			  "'sched_switch,sched_wak*,sched_migrate_task,irq*:*_entry,irq*:*_exit'", \
		.has_tracer = true,                                                                \
		.whole_machine = true,                                                             \
		.has_priority = true,                                                              \
		.state_size = sizeof(struct wakeups),                                              \
		.bind = bind,                                                                      \
		.gap = gap,                                                                        \
		.finish = finish,                                                                  \
		.release = release,                                                                \
	}

const struct latency_kind wakeup_kind =
	WAKEUP_KIND("wakeup", "Time from a wake-up until the task runs");
const struct latency_kind wakeup_rt_kind =
	WAKEUP_KIND("wakeup_rt", "Time from a wake-up until a real-time or deadline task runs");
const struct latency_kind wakeup_dl_kind =
	WAKEUP_KIND("wakeup_dl", "Time from a wake-up until a deadline task runs");

#include "latency/states.h"

struct state_binding {
	struct machine *machine; /* NULL until the type's first event */
	struct sched_format format;
};

static struct machine *machine_of(struct states *states, const struct event *event)
{
	static const struct scope_spec unnarrowed;
	const struct scope_spec *scope = states->scope ? states->scope : &unnarrowed;
	const struct source *source = states->source;
	const struct trace *trace = event->type->trace;

	vec_for_each(known, &states->machines)
		if ((*known)->trace == trace)
			return *known;

	struct machine *machine = mem_new(struct machine);

	machine->trace = trace;
	machine->serial = states->machines.len;
	machine->some_tasks = trace_is_narrowed(trace);
	machine->some_cpus = source->hints.cpus || strstr(trace_meta(trace, "scope"), SCOPE_CPUS);
	machine->start = event->ts;
	/* Merged traces need not have begun together. */
	if (source->traces.len == 1 && source->start)
		machine->start = MAX(MIN(source->start, event->ts), source->hints.from);
	machine->end = machine->start;
	family_init(&machine->family, &scope->pids, !scope->no_children, trace);
	vec_push(&states->machines, machine);
	return machine;
}

static inline void life_rename(struct life *life, struct bytes comm)
{
	memset(life->task.comm, 0, COMM_SIZE);
	memcpy(life->task.comm, comm.data, MIN(comm.len, COMM_SIZE - 1));
}

static struct life *life_begin(struct states *states, struct machine *machine, int32_t pid,
			       struct bytes comm, uint64_t ts)
{
	struct life *life = mem_new(struct life);

	*life = (struct life){ .task.pid = pid,
			       .machine = machine,
			       .serial = states->lives.len,
			       .cpu = -1,
			       .born = ts,
			       .since = ts };
	life_rename(life, comm);
	map_put(&machine->living, (uint32_t)pid, life);
	vec_push(&states->lives, life);
	return life;
}

/* The task that two of an event's fields name; NULL for the idle task. */
static inline struct life *life_named(struct states *states, struct machine *machine,
				      const struct event *event, const struct field *pid_field,
				      const struct field *comm, uint64_t ts)
{
	int32_t pid = (int32_t)field_number(pid_field, event);
	struct life *life = pid ? map_get(&machine->living, (uint32_t)pid) : nullptr;

	if (unlikely(pid && !life))
		life = life_begin(states, machine, pid, field_string(comm, event), ts);
	return life;
}

/* Ends the task's spell, and starts one in the next state. */
static inline void life_turn(struct states *states, struct life *life, enum task_state next,
			     uint64_t ts, const struct event *end)
{
	const struct machine *machine = life->machine;
	struct spell spell = {
		life,	     life->state,
		life->since, MAX(ts, life->since),
		end,	     end && next == STATE_WAITING && life->state != STATE_RUNNING
	};

	/* It may have run, or been woken, on any CPU whose events are missing. */
	if (spell.state != STATE_RUNNING &&
	    (spell.from < machine->lost_until || machine->some_cpus))
		spell.state = STATE_UNKNOWN;
	life->ns[spell.state] += spell.to - spell.from;
	if (unlikely(!life->wanted))
		life->wanted = family_has(&machine->family, life->task.pid) &&
			       states_want_cpu(states, life->cpu);
	if (states->on_spell && life->wanted && states_want_cpu(states, life->cpu))
		states->on_spell(states->context, &spell);
	life->state = next;
	life->since = spell.to;
}

static inline void cpu_advance(struct cpu_state *cpu, uint64_t ts)
{
	if (ts > cpu->since) {
		cpu->ns[cpu->interrupt_depth ? CPU_INTERRUPTED : cpu->use] += ts - cpu->since;
		cpu->since = ts;
	}
}

static inline void cpu_run(struct states *states, struct cpu_state *cpu, unsigned number,
			   struct life *life, uint64_t ts, const struct event *event)
{
	cpu->use = life ? CPU_BUSY : CPU_IDLE;
	cpu->running = life;
	if (!life)
		return;
	/* Its switch from the other CPU is missing. */
	if (unlikely(life->state == STATE_RUNNING)) {
		struct cpu_state *other = &life->machine->cpus.items[life->cpu];

		life->state = STATE_UNKNOWN;
		if (other != cpu) {
			other->running = nullptr;
			other->use = CPU_UNKNOWN;
			cpu_advance(other, ts);
		}
	}
	/* A wake-up can be traced before the switch that it undoes. */
	if (life->woken_early && life->state >= STATE_ASLEEP)
		life->state = STATE_WAITING;
	life->woken_early = false;
	life_turn(states, life, STATE_RUNNING, ts, event);
	life->migrations += life->cpu >= 0 && life->cpu != (int)number;
	life->cpu = (int)number;
}

/* With no switch on this CPU since cpu->since, whoever runs now has run from then. */
static void cpu_learn(struct states *states, struct machine *machine, struct cpu_state *cpu,
		      const struct event *event)
{
	const struct task *task = event->task;
	struct life *life = task->pid ? map_get(&machine->living, (uint32_t)task->pid) : nullptr;

	if (task->pid && !life)
		life = life_begin(states, machine, task->pid, bytes_of(task->comm), cpu->since);
	cpu_run(states, cpu, event->cpu, life, cpu->since, nullptr);
}

static void follow_gap(struct states *states, struct machine *machine, struct cpu_state *cpu,
		       const struct event *event)
{
	uint64_t until = MAX(gap_from_record(event->data).until, event->ts);

	until = MIN(until, states->source->hints.to);
	loss_add(&states->loss, event);
	cpu_advance(cpu, event->ts);
	if (cpu->running)
		life_turn(states, cpu->running, STATE_UNKNOWN, event->ts, nullptr);
	cpu->running = nullptr;
	cpu->use = CPU_UNKNOWN;
	cpu->interrupt_depth = 0;
	cpu_advance(cpu, until);
	machine->lost_until = MAX(machine->lost_until, until);
	machine->end = MAX(machine->end, until);
}

static inline void life_leave(struct states *states, struct life *life,
			      const struct sched_format *format, const struct event *event)
{
	char letter = switch_letter(format, event);

	life_rename(life, field_string(format->prev_comm, event));
	life->task.tgid = event->task->tgid;
	life->letter = letter;
	life->switches++;
	life->preemptions += letter == 'R';
	life_turn(states, life,
		  letter == 'R'	  ? STATE_WAITING
		  : letter == 'D' ? STATE_BLOCKED
		  : letter == 'X' ? STATE_UNKNOWN
				  : STATE_ASLEEP,
		  event->ts, event);
	if (unlikely(letter == 'X'))
		map_remove(&life->machine->living, (uint32_t)life->task.pid);
}

static inline void follow_switch(struct states *states, struct machine *machine,
				 struct cpu_state *cpu, const struct sched_format *format,
				 const struct event *event)
{
	struct life *prev = cpu->running;

	if (unlikely(field_number(format->prev_pid, event) !=
		     (uint64_t)(prev ? prev->task.pid : 0))) {
		/* Switches were filtered out: nothing since the last one is known. */
		if (prev)
			prev->state = STATE_UNKNOWN;
		cpu->use = CPU_UNKNOWN;
		prev = life_named(states, machine, event, format->prev_pid, format->prev_comm,
				  event->ts);
		if (prev && prev->state != STATE_RUNNING)
			prev->state = STATE_UNKNOWN;
		cpu_run(states, cpu, event->cpu, prev, event->ts, nullptr);
		cpu->use = CPU_UNKNOWN;
	}
	cpu_advance(cpu, event->ts);
	/* A real-time kernel preempts softirqs. */
	cpu->interrupt_depth = 0;
	cpu->switches++;
	if (prev)
		life_leave(states, prev, format, event);
	cpu->just_left = prev;
	cpu_run(states, cpu, event->cpu,
		life_named(states, machine, event, format->pid, format->comm, event->ts), event->ts,
		event);
}

static inline void follow_wakeup(struct states *states, struct machine *machine,
				 const struct sched_format *format, const struct event *event)
{
	struct life *life =
		life_named(states, machine, event, format->pid, format->comm, event->ts);

	if (!life)
		return;
	if (life->state == STATE_RUNNING)
		life->woken_early = true;
	else if (life->state != STATE_WAITING || life->since < machine->lost_until)
		life_turn(states, life, STATE_WAITING, event->ts, event);
}

static void bind(struct states *states, struct state_binding *binding, const struct event *event)
{
	binding->machine = machine_of(states, event);
	binding->format = sched_format_of(event->type);
	binding->machine->has_wakeups |= binding->format.meaning == MEANS_WAKEUP;
	binding->machine->has_interrupts |= binding->format.meaning == MEANS_INTERRUPT_EXIT;
}

struct machine *states_follow(struct states *states, const struct event *event)
{
	struct state_binding *binding = vec_at(&states->bindings, event->type->serial);

	if (unlikely(!binding->machine))
		bind(states, binding, event);

	struct machine *machine = binding->machine;
	struct cpu_state *cpu = vec_at(&machine->cpus, event->cpu);
	enum sched_meaning meaning = binding->format.meaning;

	if (unlikely(!cpu->seen))
		*cpu = (struct cpu_state){ .seen = true, .since = machine->start };
	machine->end = MAX(machine->end, event->ts);
	if (meaning == MEANS_STACK || meaning == MEANS_MADE_UP)
		return machine;
	cpu->just_left = nullptr;
	if (unlikely(meaning == MEANS_GAP)) {
		follow_gap(states, machine, cpu, event);
		return machine;
	}
	family_follow(&machine->family, event);
	if (unlikely(cpu->use == CPU_UNKNOWN))
		cpu_learn(states, machine, cpu, event);
	if (meaning == MEANS_SWITCH) {
		follow_switch(states, machine, cpu, &binding->format, event);
	} else if (meaning == MEANS_WAKEUP) {
		follow_wakeup(states, machine, &binding->format, event);
	} else if (meaning != MEANS_NOTHING) {
		cpu_advance(cpu, event->ts);
		if (meaning == MEANS_INTERRUPT_ENTRY)
			cpu->interrupt_depth++;
		else if (cpu->interrupt_depth)
			cpu->interrupt_depth--;
	}
	return machine;
}

void states_finish(struct states *states)
{
	const struct source *source = states->source;

	vec_for_each(each, &states->machines) {
		struct machine *machine = *each;

		if (source->traces.len == 1 && source->settled != UINT64_MAX)
			machine->end = MAX(machine->end, MIN(source->settled, source->hints.to));
		vec_for_each(cpu, &machine->cpus)
			if (cpu->seen)
				cpu_advance(cpu, machine->end);
	}
	vec_for_each(each, &states->lives)
		if ((*each)->state != STATE_UNKNOWN)
			life_turn(states, *each, STATE_UNKNOWN, (*each)->machine->end, nullptr);
}

int states_check(const struct states *states, struct error *err)
{
	vec_for_each(each, &states->machines) {
		const struct machine *machine = *each;

		if (machine->some_tasks && machine->family.everyone)
			return fail(err,
				    "the trace has all the switches only of some tasks (%s); name "
				    "them with -p",
				    trace_meta(machine->trace, "scope"));
	}
	return 0;
}

void states_free(struct states *states)
{
	vec_for_each(machine, &states->machines) {
		family_free(&(*machine)->family);
		map_free(&(*machine)->living);
		vec_free(&(*machine)->cpus);
		free(*machine);
	}
	vec_for_each(life, &states->lives)
		free(*life);
	vec_free(&states->machines);
	vec_free(&states->lives);
	vec_free(&states->bindings);
}

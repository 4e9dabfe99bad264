/*
 * The events that Perfetto's importer knows as ftrace's. It pairs them without a check, and a slice
 * whose end is missing runs to the end of the trace; so each is ended where what is known of it
 * ends.
 */
#include <ctype.h>
#include <sched.h>

#include "lib/trace/names.h"
#include "plugins/perfetto.h"

#define STATE_SLEEPING 1
/* As on Linux 4.4, which the importer takes every older kernel for. */
#define STATE_PREEMPTED 2048

struct native_kind {
	const char *name;
	unsigned message;
	/* The names of fields 1, 2, ...: "$" marks a string, and "?" one that may be absent. */
	const char *fields[NATIVE_FIELD_LIMIT];
};

#define WAKE_FIELDS { "$comm", "pid", "prio", "?success", "target_cpu" }

static const struct native_kind kinds[] = {
	{ "sched:sched_switch",
	  FTRACE_SCHED_SWITCH,
	  { "$prev_comm", "prev_pid", "prev_prio", "prev_state", "$next_comm", "next_pid",
	    "next_prio" } },
	{ "sched:sched_waking", FTRACE_SCHED_WAKING, WAKE_FIELDS },
	{ "sched:sched_wakeup", FTRACE_SCHED_WAKEUP, WAKE_FIELDS },
	{ "sched:sched_wakeup_new", FTRACE_SCHED_WAKEUP_NEW, WAKE_FIELDS },
	{ "sched:sched_process_free", FTRACE_SCHED_PROCESS_FREE, { "$comm", "pid", "prio" } },
	{ "task:task_newtask",
	  FTRACE_TASK_NEWTASK,
	  { "pid", "$comm", "clone_flags", "oom_score_adj" } },
	{ "task:task_rename",
	  FTRACE_TASK_RENAME,
	  { "pid", "$oldcomm", "$newcomm", "oom_score_adj" } },
	{ "irq:irq_handler_entry", FTRACE_IRQ_HANDLER_ENTRY, { "irq", "$name" } },
	{ "irq:irq_handler_exit", FTRACE_IRQ_HANDLER_EXIT, { "irq", "ret" } },
	{ "irq:softirq_entry", FTRACE_SOFTIRQ_ENTRY, { "vec" } },
	{ "irq:softirq_exit", FTRACE_SOFTIRQ_EXIT, { "vec" } },
	{ "power:cpu_frequency", FTRACE_CPU_FREQUENCY, { "state", "cpu_id" } },
	{ "power:cpu_idle", FTRACE_CPU_IDLE, { "state", "cpu_id" } },
};

/* A type with other fields than expected stays an ordinary event. */
void native_bind(struct native_type *native, const struct event_type *type)
{
	const struct native_kind *kind = kinds;

	while (kind < kinds + COUNT_OF(kinds) && strcmp(kind->name, type->full_name) != 0)
		kind++;
	if (kind == kinds + COUNT_OF(kinds))
		return;
	for (size_t i = 0; i < NATIVE_FIELD_LIMIT && kind->fields[i]; i++) {
		const char *name = kind->fields[i];

		native->fields[i] = event_type_field_of(type, name + !isalpha(*name),
							*name == '$' ? FIELD_STRING : FIELD_NUMBER);
		if (!native->fields[i] && *name != '?')
			return;
	}
	native->kind = kind;
	if (strstr(type->text, "prev_state & 1024 ? \"+\""))
		native->old_preempted = 1024;
	else if (strstr(type->text, "prev_state & 512 ? \"+\""))
		native->old_preempted = 512;
}

struct open_message {
	size_t event, message;
};

/* In the order for which the importer has a fast path. */
static struct open_message message_begin(struct buf *out, uint64_t ts, int32_t pid,
					 unsigned message)
{
	size_t event = protobuf_begin(out, BUNDLE_EVENT);

	protobuf_number(out, FTRACE_TIMESTAMP, ts);
	protobuf_number(out, FTRACE_PID, (uint32_t)pid);
	return (struct open_message){ event, protobuf_begin(out, message) };
}

static void message_end(struct buf *out, struct open_message open)
{
	protobuf_end(out, open.message);
	protobuf_end(out, open.event);
}

static void make_up_switch(struct perfetto_cpu *cpu, uint64_t ts, const struct task *next)
{
	struct buf *out = &cpu->bundle;

	if (cpu->running.pid == next->pid)
		return;

	struct open_message open = message_begin(out, ts, cpu->running.pid, FTRACE_SCHED_SWITCH);

	protobuf_text(out, SWITCH_PREV_COMM, bytes_of(cpu->running.comm));
	protobuf_number(out, SWITCH_PREV_PID, cpu->running.pid);
	protobuf_number(out, SWITCH_PREV_STATE, cpu->running.pid ? STATE_SLEEPING : 0);
	protobuf_text(out, SWITCH_NEXT_COMM, bytes_of(next->comm));
	protobuf_number(out, SWITCH_NEXT_PID, next->pid);
	message_end(out, open);
	cpu->running = *next;
}

static const struct task idle = { .comm = "swapper" };

static struct task task_in(const struct native_type *native, const struct event *event,
			   unsigned pid_field, unsigned comm_field)
{
	return task_make((int32_t)field_number(native->fields[pid_field - 1], event), 0,
			 field_string(native->fields[comm_field - 1], event));
}

/* A gap or a filter may have taken the switches between the last one and this. */
static void follow_switch(struct perfetto_cpu *cpu, const struct native_type *native,
			  const struct event *event)
{
	struct task previous = task_in(native, event, SWITCH_PREV_PID, SWITCH_PREV_COMM);

	if (cpu->has_switched && cpu->running.pid != previous.pid) {
		make_up_switch(cpu, cpu->running_since, &idle);
		make_up_switch(cpu, event->ts, &previous);
	}
	cpu->has_switched = true;
	cpu->running = task_in(native, event, SWITCH_NEXT_PID, SWITCH_NEXT_COMM);
	cpu->running_since = event->ts;
}

static void end_interrupt(struct perfetto_cpu *cpu, struct open_interrupt *interrupt, uint64_t ts)
{
	if (!interrupt->is_open)
		return;

	struct open_message open = message_begin(&cpu->bundle, ts, cpu->running.pid,
						 interrupt == &cpu->hard ? FTRACE_IRQ_HANDLER_EXIT
									 : FTRACE_SOFTIRQ_EXIT);

	protobuf_number(&cpu->bundle, INTERRUPT_NUMBER, interrupt->number);
	message_end(&cpu->bundle, open);
	interrupt->is_open = false;
}

static void begin_interrupt(struct perfetto_cpu *cpu, struct open_interrupt *interrupt,
			    const struct native_type *native, const struct event *event)
{
	end_interrupt(cpu, interrupt, interrupt->since);
	*interrupt =
		(struct open_interrupt){ true, field_number(native->fields[0], event), event->ts };
}

/* Keeps track of the event, and returns the message to write it as. */
static unsigned follow(struct machine *machine, struct perfetto_cpu *cpu,
		       const struct native_type *native, const struct event *event)
{
	switch (native->kind->message) {
	case FTRACE_SCHED_SWITCH:
		follow_switch(cpu, native, event);
		break;
	case FTRACE_SCHED_WAKING:
		machine->has_waking = true;
		break;
	/* Only sched_waking and task_newtask make a task runnable. These stand in for them. */
	case FTRACE_SCHED_WAKEUP:
		return machine->has_waking ? FTRACE_SCHED_WAKEUP : FTRACE_SCHED_WAKING;
	case FTRACE_SCHED_WAKEUP_NEW:
		return machine->has_newtask ? FTRACE_SCHED_WAKEUP_NEW : FTRACE_SCHED_WAKING;
	case FTRACE_TASK_NEWTASK:
		machine->has_newtask = true;
		track_new_task(machine, (int32_t)field_number(native->fields[0], event),
			       field_number(native->fields[2], event) & CLONE_THREAD ? event->task
										     : nullptr);
		break;
	case FTRACE_SCHED_PROCESS_FREE:
		track_new_task(machine, (int32_t)field_number(native->fields[1], event), nullptr);
		break;
	case FTRACE_IRQ_HANDLER_ENTRY:
		begin_interrupt(cpu, &cpu->hard, native, event);
		break;
	case FTRACE_SOFTIRQ_ENTRY:
		begin_interrupt(cpu, &cpu->soft, native, event);
		break;
	case FTRACE_IRQ_HANDLER_EXIT:
		cpu->hard.is_open = false;
		break;
	case FTRACE_SOFTIRQ_EXIT:
		cpu->soft.is_open = false;
		break;
	default:
		break;
	}
	return native->kind->message;
}

void native_put(struct machine *machine, const struct native_type *native,
		const struct event *event)
{
	struct perfetto_cpu *cpu = vec_at(&machine->cpus, event->cpu);
	unsigned message = follow(machine, cpu, native, event);
	struct buf *out = &cpu->bundle;
	struct open_message open = message_begin(out, event->ts, event->task->pid, message);

	for (unsigned i = 0; i < NATIVE_FIELD_LIMIT; i++) {
		const struct field *field = native->fields[i];

		if (!field)
			continue;
		if (field->kind == FIELD_STRING)
			protobuf_text(out, i + 1, field_string(field, event));
		else if (i + 1 == SWITCH_PREV_STATE &&
			 field_number(field, event) & native->old_preempted)
			protobuf_number(out, i + 1, STATE_PREEMPTED);
		else
			protobuf_number(out, i + 1, field_number(field, event));
	}
	message_end(out, open);
}

bool native_put_marker(struct machine *machine, const struct event *event, struct bytes text)
{
	bool is_atrace = text.len > 2 ? strchr("BECSFI", text.data[0]) && text.data[1] == '|' &&
						isdigit(text.data[2])
				      : text.len == 1 && text.data[0] == 'E';

	if (!is_atrace)
		return false;

	struct buf *out = &vec_at(&machine->cpus, event->cpu)->bundle;
	struct open_message open = message_begin(out, event->ts, event->task->pid, FTRACE_PRINT);

	protobuf_text(out, PRINT_BUF, text);
	message_end(out, open);
	return true;
}

void native_put_gap(struct machine *machine, unsigned number, uint64_t ts)
{
	struct perfetto_cpu *cpu = vec_at(&machine->cpus, number);

	end_interrupt(cpu, &cpu->hard, ts);
	end_interrupt(cpu, &cpu->soft, ts);
	make_up_switch(cpu, ts, &idle);
	cpu->lost_events = true;
}

void native_flush(struct machine *machine)
{
	struct buf *out = machine->out;

	vec_for_each(cpu, &machine->cpus) {
		if (!cpu->bundle.len && !cpu->lost_events)
			continue;
		packet_begin(machine);

		size_t bundle = protobuf_begin(out, PACKET_FTRACE_EVENTS);

		protobuf_number(out, BUNDLE_CPU, cpu - machine->cpus.items);
		if (cpu->lost_events)
			protobuf_number(out, BUNDLE_LOST_EVENTS, true);
		buf_put(out, cpu->bundle.data, cpu->bundle.len);
		protobuf_end(out, bundle);
		packet_end(machine);
		/* Kept for each of many CPUs, the room would add up. */
		buf_free(&cpu->bundle);
		cpu->lost_events = false;
	}
}

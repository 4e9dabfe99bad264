/* Packets, the tracks that events lie on, and the names that they refer to by number. */
#include <stdio.h>

#include "lib/trace/names.h"
#include "plugins/perfetto.h"

/* Past these the tables start afresh, which costs some descriptions written twice. */
#define THREAD_LIMIT (1 << 17)
#define NAME_LIMIT (1 << 17)
/* What a uuid has room for. */
#define LIFETIME_LIMIT 0x1fff

struct thread {
	struct task task;  /* as last described */
	uint16_t lifetime; /* counts the tasks that had the pid */
	bool has_call_track;
};

void packet_begin(struct machine *machine)
{
	machine->packet = protobuf_begin(machine->out, TRACE_PACKET);
	protobuf_number(machine->out, PACKET_SEQUENCE_ID, machine->number + 1);
	if (machine->number)
		protobuf_number(machine->out, PACKET_MACHINE_ID, machine->number);
}

void packet_end(struct machine *machine)
{
	protobuf_end(machine->out, machine->packet);
}

static void clear_names(struct machine *machine)
{
	intern_clear(&machine->event_names);
	intern_clear(&machine->field_names);
	packet_begin(machine);
	protobuf_number(machine->out, PACKET_SEQUENCE_FLAGS, SEQUENCE_STATE_CLEARED);
	packet_end(machine);
}

/* The importer reads prev_state by the kernel's release, and takes 4.4 if it is given none. */
static const char *kernel_release(const struct trace *trace)
{
	const char *release = trace_meta(trace, "kernel");

	vec_for_each(type, &trace->types) {
		if (*release || strcmp((*type)->full_name, "sched:sched_switch") != 0)
			continue;
		if (strstr((*type)->text, "\"I\""))
			return "4.15.0-or-later";
		if (strstr((*type)->text, "& 4096 ? \"+\""))
			return "4.8.0-or-later";
	}
	return release;
}

static void put_system(struct machine *machine)
{
	const struct trace *trace = machine->trace;
	const char *release = kernel_release(trace), *host = trace_origin(trace);
	struct buf *out = machine->out;

	packet_begin(machine);

	size_t system = protobuf_begin(out, PACKET_SYSTEM_INFO);

	if (*release) {
		size_t utsname = protobuf_begin(out, SYSTEM_UTSNAME);

		protobuf_text(out, UTSNAME_SYSNAME, bytes_of("Linux"));
		protobuf_text(out, UTSNAME_RELEASE, bytes_of(release));
		protobuf_text(out, UTSNAME_MACHINE, bytes_of(trace_meta(trace, "machine")));
		protobuf_end(out, utsname);
	}
	if (*host)
		protobuf_text(out, SYSTEM_MACHINE_NAME, bytes_of(host));
	protobuf_end(out, system);
	packet_end(machine);
}

static void put_clock(struct buf *out, enum perfetto_clock id, uint64_t value)
{
	size_t clock = protobuf_begin(out, SNAPSHOT_CLOCKS);

	protobuf_number(out, SNAPSHOT_CLOCK_ID, id);
	protobuf_number(out, SNAPSHOT_CLOCK_TIMESTAMP, value);
	protobuf_end(out, clock);
}

/*
 * Trace time goes in as boot time, the importer's default, so that it shows the times that a
 * report does. Further machines are on that timeline already: a snapshot would move them again.
 */
void machine_start(struct machine *machine, uint64_t ts)
{
	struct buf *out = machine->out;
	int64_t wall;

	if (!machine->number && trace_wall_time(machine->trace, ts, &wall)) {
		packet_begin(machine);

		size_t snapshot = protobuf_begin(out, PACKET_CLOCK_SNAPSHOT);

		put_clock(out, PERFETTO_BOOTTIME, ts);
		put_clock(out, PERFETTO_REALTIME, wall);
		protobuf_number(out, SNAPSHOT_PRIMARY_CLOCK, PERFETTO_BOOTTIME);
		protobuf_end(out, snapshot);
		packet_end(machine);
	}
	put_system(machine);
	clear_names(machine);
}

void machine_free(struct machine *machine)
{
	vec_for_each(cpu, &machine->cpus)
		buf_free(&cpu->bundle);
	vec_free(&machine->cpus);
	map_free_values(&machine->threads, free);
	intern_free(&machine->event_names);
	intern_free(&machine->field_names);
	buf_free(&machine->new_names);
	free(machine);
}

/* Lifetime 0 is that of CPUs. */
static uint64_t make_uuid(const struct machine *machine, unsigned lifetime, enum track_kind kind,
			  uint32_t id)
{
	return (uint64_t)machine->number << 48 | (uint64_t)lifetime << 35 | (uint64_t)id << 3 |
	       kind;
}

static void describe_named(struct machine *machine, uint64_t uuid, uint64_t parent, uint64_t ts,
			   const char *name)
{
	struct buf *out = machine->out;

	packet_begin(machine);
	if (parent)
		protobuf_number(out, PACKET_TIMESTAMP, ts);

	size_t track = protobuf_begin(out, PACKET_TRACK_DESCRIPTOR);

	protobuf_number(out, TRACK_UUID, uuid);
	protobuf_text(out, TRACK_NAME, bytes_of(name));
	if (parent)
		protobuf_number(out, TRACK_PARENT_UUID, parent);
	protobuf_end(out, track);
	packet_end(machine);
}

uint64_t track_of_cpu(struct machine *machine, unsigned cpu, enum track_kind kind)
{
	static const char *const names[] = {
		[TRACK_OF_EVENTS] = "events while idle",
		[TRACK_OF_CALLS] = "kernel functions while idle",
		[TRACK_OF_GAPS] = "lost events",
		[TRACK_OF_LOG] = "log",
	};
	/* A uuid of 0 means no track. */
	uint64_t uuid = make_uuid(machine, 0, kind, cpu + 1);
	unsigned *described = &vec_at(&machine->cpus, cpu)->tracks_described;
	char name[128];

	if (!(*described & 1U << kind)) {
		*described |= 1U << kind;
		snprintf(name, sizeof(name), "%.64s%sCPU %u %s",
			 machine->number ? trace_origin(machine->trace) : "",
			 machine->number ? " " : "", cpu, names[kind]);
		describe_named(machine, uuid, 0, 0, kind == TRACK_OF_LOG ? names[kind] : name);
	}
	return uuid;
}

/* The time matters: it tells the importer which of the tasks that had the pid is meant. */
static void describe_task(struct machine *machine, const struct thread *thread, uint64_t ts,
			  enum track_kind kind)
{
	const struct task *task = &thread->task;
	bool is_process = kind == TRACK_OF_PROCESS;
	struct buf *out = machine->out;

	packet_begin(machine);
	protobuf_number(out, PACKET_TIMESTAMP, ts);

	size_t track = protobuf_begin(out, PACKET_TRACK_DESCRIPTOR);

	protobuf_number(out, TRACK_UUID, make_uuid(machine, thread->lifetime, kind, task->pid));

	size_t owner = protobuf_begin(out, is_process ? TRACK_PROCESS : TRACK_THREAD);

	protobuf_number(out, is_process ? PROCESS_PID : THREAD_PID, task->tgid);
	if (!is_process)
		protobuf_number(out, THREAD_TID, task->pid);
	if (strcmp(task->comm, "<...>") != 0)
		protobuf_text(out, is_process ? PROCESS_NAME : THREAD_NAME, bytes_of(task->comm));
	protobuf_end(out, owner);
	protobuf_end(out, track);
	packet_end(machine);
}

static struct thread *thread_of(struct machine *machine, int32_t pid)
{
	if (machine->threads.len >= THREAD_LIMIT)
		map_free_values(&machine->threads, free);

	struct thread *thread = map_obtain(&machine->threads, (uint32_t)pid, sizeof(*thread));

	thread->lifetime = MAX(thread->lifetime, 1);
	return thread;
}

static void renew(struct thread *thread, int32_t tgid)
{
	*thread = (struct thread){ .task.tgid = tgid,
				   .lifetime = thread->task.pid
						       ? thread->lifetime % LIFETIME_LIMIT + 1
						       : thread->lifetime };
}

void track_new_task(struct machine *machine, int32_t pid, const struct task *parent)
{
	int32_t tgid = parent ? thread_of(machine, parent->pid)->task.tgid : pid;

	renew(thread_of(machine, pid), tgid);
}

uint64_t track_of_task(struct machine *machine, const struct task *task, unsigned cpu, uint64_t ts,
		       enum track_kind kind)
{
	if (!task->pid)
		return track_of_cpu(machine, cpu, kind);

	struct thread *thread = thread_of(machine, task->pid);
	int32_t tgid = task->tgid ? task->tgid : thread->task.tgid ? thread->task.tgid : task->pid;

	/* The importer refuses a track that changes its process. */
	if (tgid != thread->task.tgid)
		renew(thread, tgid);
	if (!thread->task.pid || memcmp(thread->task.comm, task->comm, COMM_SIZE) != 0) {
		thread->task = *task;
		thread->task.tgid = tgid;
		if (tgid == task->pid)
			describe_task(machine, thread, ts, TRACK_OF_PROCESS);
		describe_task(machine, thread, ts, TRACK_OF_EVENTS);
	}

	uint64_t uuid = make_uuid(machine, thread->lifetime, kind, task->pid);

	/* A track of their own, as calls do not nest with the spans that markers make. */
	if (kind == TRACK_OF_CALLS && !thread->has_call_track) {
		thread->has_call_track = true;
		describe_named(machine, uuid,
			       make_uuid(machine, thread->lifetime, TRACK_OF_EVENTS, task->pid), ts,
			       "kernel functions");
	}
	return uuid;
}

void track_event_begin(struct machine *machine, uint64_t track, uint64_t ts,
		       enum track_event_type type)
{
	struct buf *out = machine->out;

	if (intern_count(&machine->event_names) + intern_count(&machine->field_names) > NAME_LIMIT)
		clear_names(machine);
	packet_begin(machine);
	protobuf_number(out, PACKET_TIMESTAMP, ts);
	protobuf_number(out, PACKET_SEQUENCE_FLAGS, SEQUENCE_NEEDS_STATE);
	machine->track_event = protobuf_begin(out, PACKET_TRACK_EVENT);
	protobuf_number(out, EVENT_TYPE, type);
	protobuf_number(out, EVENT_TRACK_UUID, track);
}

static uint64_t name_number(struct machine *machine, struct intern *table, unsigned field,
			    const char *name)
{
	size_t count = intern_count(table);
	uint64_t number = intern_add(table, name, strlen(name)) + 1ULL;

	if (number > count) {
		size_t entry = protobuf_begin(&machine->new_names, field);

		protobuf_number(&machine->new_names, INTERNED_IID, number);
		protobuf_text(&machine->new_names, INTERNED_NAME, bytes_of(name));
		protobuf_end(&machine->new_names, entry);
	}
	return number;
}

void track_event_name(struct machine *machine, const char *name)
{
	protobuf_number(machine->out, EVENT_NAME_IID,
			name_number(machine, &machine->event_names, INTERNED_EVENT_NAMES, name));
}

size_t track_event_annotation(struct machine *machine, const char *name)
{
	size_t start = protobuf_begin(machine->out, EVENT_ANNOTATIONS);

	protobuf_number(
		machine->out, ANNOTATION_NAME_IID,
		name_number(machine, &machine->field_names, INTERNED_ANNOTATION_NAMES, name));
	return start;
}

void track_event_end(struct machine *machine)
{
	struct buf *out = machine->out;

	protobuf_end(out, machine->track_event);
	if (machine->new_names.len) {
		size_t names = protobuf_begin(out, PACKET_INTERNED_DATA);

		buf_put(out, machine->new_names.data, machine->new_names.len);
		protobuf_end(out, names);
		machine->new_names.len = 0;
	}
	packet_end(machine);
}

/* Reads the instance that sees every task come and go, and keeps their names. */
#include <fcntl.h>
#include <sched.h>

#include "lib/base/io.h"
#include "lib/capture/kernel.h"
#include "lib/capture/tasks_state.h"
#include "lib/trace/trace.h"

/* With more CPUs than this, the rings are made smaller than the kernel's 1.4 MB. */
#define MANY_CPUS 16
#define SMALL_RING_KB 256
#define SWEEP_LIMIT 3

static uint64_t number_of(const struct event *event, const char *name)
{
	const struct field *field = event_type_field_of(event->type, name, FIELD_NUMBER);

	/* Some kernels leave out task_rename's pid. */
	return field_number(field ? field : event_type_field(event->type, "common_pid"), event);
}

static struct bytes text_of(const struct event *event, const char *name)
{
	const struct field *field = event_type_field_of(event->type, name, FIELD_STRING);

	return field ? field_string(field, event) : bytes_of("<...>");
}

static int32_t group_of(struct tasks *tasks, int32_t pid, uint64_t ts)
{
	const struct task_history *history = names_history(&tasks->names, pid);
	int32_t tgid = history ? history_at(history, ts)->task.tgid : 0;
	struct task task;

	if (tgid)
		return tgid;
	tgid = (int32_t)(uintptr_t)map_get(&tasks->first_groups, pid);

	/* In a gap the id may have passed to another task. */
	bool asks = (!tgid || tasks->had_gap) && !tasks->in_namespace;

	return asks && proc_task(pid, &task, nullptr) ? task.tgid : tgid;
}

void tasks_set_name(struct tasks *tasks, uint64_t since, int32_t pid, int32_t tgid,
		    struct bytes comm)
{
	struct task task = task_make(pid, tgid, comm);

	names_set(&tasks->names, since, &task);
}

/* The name that a task older than the recording has had since the start. */
static void set_first_name(struct tasks *tasks, const struct event *event, int32_t pid,
			   const char *field)
{
	const struct task_history *history = names_history(&tasks->names, pid);

	if (!history || !history_at(history, event->ts)->since)
		tasks_set_name(tasks, 0, pid, group_of(tasks, pid, event->ts),
			       text_of(event, field));
}

static void on_fork(struct tasks *tasks, const struct event *event)
{
	int32_t pid = (int32_t)number_of(event, "pid"), tgid = pid;
	int32_t parent = (int32_t)number_of(event, "common_pid");

	lineage_fork(&tasks->traced, parent, pid);
	if (number_of(event, "clone_flags") & CLONE_THREAD)
		tgid = group_of(tasks, parent, event->ts);
	if (!tgid)
		tgid = group_of(tasks, pid, event->ts);
	tasks_set_name(tasks, event->ts, pid, tgid, text_of(event, "comm"));
}

static void on_rename(struct tasks *tasks, const struct event *event)
{
	int32_t pid = (int32_t)number_of(event, "pid");

	set_first_name(tasks, event, pid, "oldcomm");
	/* The event comes just before the new name is copied. */
	tasks_set_name(tasks, event->ts + 1, pid, group_of(tasks, pid, event->ts),
		       text_of(event, "newcomm"));
}

static void on_end(struct tasks *tasks, const struct event *event)
{
	int32_t pid = (int32_t)number_of(event, "pid");

	set_first_name(tasks, event, pid, "comm");
	names_history(&tasks->names, pid)->ended = event->ts;
	map_remove(&tasks->first_groups, pid);
}

static void on_module(struct tasks *tasks, const struct event *event)
{
	struct module_load load = { .ts = event->ts };
	struct bytes name = text_of(event, "name");

	memcpy(load.name, name.data, MIN(name.len, sizeof(load.name) - 1));
	vec_push(&tasks->module_loads, load);
}

static void on_marker(struct tasks *tasks, const struct event *event)
{
	struct bytes text = text_of(event, "buf");

	if (text.len >= 8 && !memcmp(text.data, "pid ", 4))
		map_put(&tasks->kernel_pids, strtoul((const char *)text.data + 4, nullptr, 10),
			(void *)(uintptr_t)number_of(event, "common_pid"));
}

static void on_wait(struct tasks *tasks, const struct event *event)
{
	if ((int)number_of(event, "common_pid") == tasks->asker)
		tasks->answer = (int)number_of(event, "pid");
}

/* After a gap any name may have changed unseen, so /proc is asked again. */
static void on_gap(struct tasks *tasks, const struct event *event)
{
	struct gap gap = gap_from_record(event->data);

	tasks->had_gap = true;
	if (!tasks->missed.records)
		tasks->missed.since = event->ts;
	tasks->missed.records += MAX(gap.lost, 1);
	map_for_each(entry, &tasks->names.by_pid) {
		struct task_history *history = entry->value;
		struct task task;

		if (history->ended || tasks->in_namespace || !entry->key)
			continue;
		if (proc_task((int)entry->key, &task, nullptr))
			names_set(&tasks->names, event->ts, &task);
		else
			history->ended = gap.until;
	}
}

static const struct handler {
	const char *event;
	void (*take)(struct tasks *tasks, const struct event *event);
	bool needs_enabling;
} handlers[] = {
	{ "task:task_newtask", on_fork, true },
	{ "task:task_rename", on_rename, true },
	{ "sched:sched_process_exit", on_end, true },
	{ "module:module_load", on_module, true },
	{ "ftrace:print", on_marker, false },
	{ "gap", on_gap, false },
	{ WAIT_EVENT, on_wait, false },
};

static int by_time(const void *a, const void *b)
{
	return COMPARE(((const struct event *)a)->ts, ((const struct event *)b)->ts);
}

/* Returns whether any ring had something. */
static bool sweep(struct tasks *tasks)
{
	struct error ignored;
	bool any = false;

	vec_for_each(ring, &tasks->rings) {
		/* The bound keeps a fork storm from holding the lock for ever. */
		for (int reads = 0; reads < 64 && ring_take(ring, UINT64_MAX, false, &ignored) > 0;
		     reads++)
			any = true;
	}
	return any;
}

void tasks_update(struct tasks *tasks)
{
	/* A task can be born on a CPU that has been read, and then fork on one that has not. */
	for (int sweeps = 0; sweeps < SWEEP_LIMIT && sweep(tasks);)
		sweeps++;
	vec_for_each(ring, &tasks->rings) {
		vec_for_each(row, &ring->lane.rows) {
			const uint8_t *data = lane_record(&ring->lane, row - ring->lane.rows.items);
			const struct event_type *type =
				trace_type(tasks->formats, load_number(data, 2, false));

			if (row->size >= type->fixed_size)
				vec_push(&tasks->pending, (struct event){ row->ts, type, nullptr,
									  data, row->size, 0 });
		}
		ring->lane.rows.len = ring->lane.records.len = 0;
	}
	vec_sort(&tasks->pending, by_time);
	vec_for_each(event, &tasks->pending)
		for (size_t i = 0; i < COUNT_OF(handlers); i++)
			if (!strcmp(handlers[i].event, event->type->full_name))
				handlers[i].take(tasks, event);
	tasks->pending.len = 0;
}

static int enable_events(struct tasks *tasks, struct error *err)
{
	for (size_t i = 0; i < COUNT_OF(handlers); i++) {
		const char *name = handlers[i].event;

		if (!instance_has(nullptr, event_file(name, "format").path))
			continue;
		if (kernel_declare(tasks->formats, name, err) ||
		    (handlers[i].needs_enabling &&
		     instance_write(tasks->instance, event_file(name, "enable").path, "1", err)))
			return -1;
	}
	return 0;
}

static int configure(const struct instance *instance, const char *clock, struct error *err)
{
	struct cpus cpus = {};

	if (ring_possible_cpus(instance, &cpus, err) ||
	    instance_write(instance, "trace_clock", clock, err))
		return -1;
	/* Older kernels would take a resize for the first use, and leave the top level at 7 KB. */
	if (cpus_count(&cpus) > MANY_CPUS && instance_write(instance, "events/enable", "0", err))
		return -1;
	return cpus_count(&cpus) > MANY_CPUS
		       ? instance_write_number(instance, "buffer_size_kb", SMALL_RING_KB, err)
		       : 0;
}

static int follow(struct tasks *tasks, struct error *err)
{
	const struct instance *instance = tasks->instance;
	struct ring_layout layout;
	struct cpus cpus = {};

	if (ring_survey(instance, &cpus, &layout, err))
		return -1;
	tasks->formats = trace_new(layout.long_size, HOST_IS_BIG_ENDIAN);
	cpus_for_each(cpu, &cpus) {
		vec_push(&tasks->rings, (struct ring){});
		if (ring_open(&tasks->rings.items[tasks->rings.len - 1], instance, cpu, layout,
			      err))
			return -1;
	}
	if (tasks->in_namespace &&
	    (tasks->marker_fd = instance_open(instance, "trace_marker", O_WRONLY, err)) < 0)
		return -1;
	return enable_events(tasks, err) || instance_write(instance, "tracing_on", "1", err) ? -1
											     : 0;
}

/* undo and clock are NULL for an instance that is there already. */
static struct tasks *open_tasks(const char *run, struct undo *undo, const char *clock,
				struct error *err)
{
	struct tasks *tasks = mem_new(struct tasks);
	char *name = mem_printf("%s-names", run);

	pthread_mutex_init(&tasks->lock, nullptr);
	tasks->marker_fd = tasks->tether_fd = -1;
	tasks->in_namespace = proc_in_pid_namespace();
	error_format(err, "someone has removed the instance %s", name);
	tasks->instance = undo ? instance_create(undo, name, err) : instance_find(name);
	free(name);
	tasks_set_name(tasks, 0, 0, 0, bytes_of("<idle>"));
	if (tasks->instance && !(undo && configure(tasks->instance, clock, err)) &&
	    !follow(tasks, err))
		return tasks;
	tasks_close(tasks);
	return nullptr;
}

struct tasks *tasks_open(struct undo *undo, const char *clock, struct error *err)
{
	return open_tasks(undo_name(undo), undo, clock, err);
}

struct tasks *tasks_attach(const char *run, struct error *err)
{
	return open_tasks(run, nullptr, nullptr, err);
}

int tasks_tether(struct tasks *tasks, struct error *err)
{
	tasks->tether_fd = instance_open(tasks->instance, "free_buffer", O_WRONLY, err);
	return tasks->tether_fd < 0 ? -1 : 0;
}

void tasks_close(struct tasks *tasks)
{
	if (!tasks)
		return;
	vec_for_each(ring, &tasks->rings)
		ring_close(ring);
	vec_free(&tasks->rings);
	vec_free(&tasks->pending);
	vec_free(&tasks->module_loads);
	io_close(&tasks->marker_fd);
	io_close(&tasks->tether_fd);
	instance_free(tasks->instance);
	trace_free(tasks->formats);
	names_free(&tasks->names);
	map_free(&tasks->kernel_pids);
	map_free(&tasks->first_groups);
	lineage_free(&tasks->traced);
	pthread_mutex_destroy(&tasks->lock);
	free(tasks);
}

struct module_loads tasks_take_module_loads(struct tasks *tasks)
{
	pthread_mutex_lock(&tasks->lock);
	tasks_update(tasks);

	struct module_loads loads = tasks->module_loads;

	tasks->module_loads = (struct module_loads){};
	pthread_mutex_unlock(&tasks->lock);
	return loads;
}

/* In a namespace /proc is of no use, and the kernel's cache of names is all there is. */
static void load_saved_names(struct tasks *tasks)
{
	char *text = instance_read(nullptr, "saved_cmdlines");

	for (char *rest = text, *line, *name; (line = strsep(&rest, "\n"));) {
		int32_t pid = (int32_t)strtol(line, &name, 10);

		if (*name == ' ' && !names_history(&tasks->names, pid))
			tasks_set_name(tasks, 0, pid, 0, bytes_of(name + 1));
	}
	free(text);
}

/* Returns whether any were unknown. */
static bool look_up(struct tasks *tasks, const int32_t *pids, size_t count)
{
	bool any = false;
	struct task task;

	for (size_t i = 0; i < count; i++) {
		if (names_history(&tasks->names, pids[i]))
			continue;
		any = true;
		if (!tasks->in_namespace && proc_task(pids[i], &task, nullptr))
			names_set(&tasks->names, 0, &task);
	}
	if (any && tasks->in_namespace)
		load_saved_names(tasks);
	return any;
}

void tasks_name(struct tasks *tasks, struct encoder *encoder, const int32_t *pids, size_t count,
		uint64_t last_ts)
{
	pthread_mutex_lock(&tasks->lock);
	if (last_ts > tasks->known_until) {
		tasks_update(tasks);
		tasks->known_until = last_ts;
	}
	/* A task can be renamed, or end, just before /proc is read. */
	if (look_up(tasks, pids, count))
		tasks_update(tasks);
	encoder_name_tasks(encoder, &tasks->names);
	pthread_mutex_unlock(&tasks->lock);
}

size_t tasks_forget_before(struct tasks *tasks, uint64_t ts)
{
	pthread_mutex_lock(&tasks->lock);

	size_t left = names_prune(&tasks->names, ts);

	pthread_mutex_unlock(&tasks->lock);
	return left;
}

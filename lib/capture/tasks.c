#include "lib/capture/tasks.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/capture/kernel.h"
#include "lib/capture/lineage.h"
#include "lib/trace/trace.h"

/* With more CPUs than this, the rings are made smaller than the kernel's 1.4 MB. */
#define MANY_CPUS 16
#define SMALL_RING_KB 256
#define WAIT_EVENT "sched:sched_process_wait"

struct tasks {
	pthread_mutex_t lock;
	struct instance *instance;
	struct trace *formats;
	VEC(struct ring) rings;
	VEC(struct event) pending;
	struct names names;
	struct map first_groups; /* the process of each thread that was traced from the start */
	struct lineage traced;
	uint64_t known_until;
	struct module_loads module_loads;
	bool in_namespace;
	int marker_fd, tether_fd;
	struct map kernel_pids; /* of the tasks that have introduced themselves, by local pid */
	bool sees_waits;
	int asker, answer; /* a thread that is about to wait, and for whom it did */
};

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

	if (!tgid)
		tgid = (int32_t)(uintptr_t)map_get(&tasks->first_groups, pid);
	return tgid || tasks->in_namespace || !proc_task(pid, &task, NULL) ? tgid : task.tgid;
}

static void set_name(struct tasks *tasks, uint64_t since, int32_t pid, int32_t tgid,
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
		set_name(tasks, 0, pid, group_of(tasks, pid, event->ts), text_of(event, field));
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
	set_name(tasks, event->ts, pid, tgid, text_of(event, "comm"));
}

static void on_rename(struct tasks *tasks, const struct event *event)
{
	int32_t pid = (int32_t)number_of(event, "pid");

	set_first_name(tasks, event, pid, "oldcomm");
	/* The event comes just before the new name is copied. */
	set_name(tasks, event->ts + 1, pid, group_of(tasks, pid, event->ts),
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
		map_put(&tasks->kernel_pids, strtoul((const char *)text.data + 4, NULL, 10),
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
	map_for_each(entry, &tasks->names.by_pid) {
		struct task_history *history = entry->value;
		struct task task;

		if (history->ended || tasks->in_namespace || !entry->key)
			continue;
		if (proc_task((int)entry->key, &task, NULL))
			names_set(&tasks->names, event->ts, &task);
		else
			history->ended = gap_from_record(event->data).until;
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

static void update(struct tasks *tasks)
{
	struct error ignored;

	vec_for_each(ring, &tasks->rings) {
		/* The bound keeps a fork storm from holding the lock for ever. */
		for (int reads = 0;
		     reads < 256 && ring_take(ring, UINT64_MAX, false, &ignored) > 0;)
			reads++;
		vec_for_each(row, &ring->lane.rows) {
			const uint8_t *data = lane_record(&ring->lane, row - ring->lane.rows.items);
			const struct event_type *type =
				trace_type(tasks->formats, load_number(data, 2, false));

			if (row->size >= type->fixed_size)
				vec_push(&tasks->pending,
					 (struct event){ row->ts, type, NULL, data, row->size, 0 });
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

		if (!instance_has(NULL, event_file(name, "format").path))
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
	struct cpus cpus = { 0 };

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
	struct cpus cpus = { 0 };

	if (ring_survey(instance, &cpus, &layout, err))
		return -1;
	tasks->formats = trace_new(layout.long_size, HOST_IS_BIG_ENDIAN);
	cpus_for_each(cpu, &cpus) {
		vec_push(&tasks->rings, (struct ring){ 0 });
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

	pthread_mutex_init(&tasks->lock, NULL);
	tasks->marker_fd = tasks->tether_fd = -1;
	tasks->in_namespace = proc_in_pid_namespace();
	error_format(err, "someone has removed the instance %s", name);
	tasks->instance = undo ? instance_create(undo, name, err) : instance_find(name);
	free(name);
	set_name(tasks, 0, 0, 0, bytes_of("<idle>"));
	if (tasks->instance && !(undo && configure(tasks->instance, clock, err)) &&
	    !follow(tasks, err))
		return tasks;
	tasks_close(tasks);
	return NULL;
}

struct tasks *tasks_open(struct undo *undo, const char *clock, struct error *err)
{
	return open_tasks(undo_name(undo), undo, clock, err);
}

struct tasks *tasks_attach(const char *run, struct error *err)
{
	return open_tasks(run, NULL, NULL, err);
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
	update(tasks);

	struct module_loads loads = tasks->module_loads;

	tasks->module_loads = (struct module_loads){ 0 };
	pthread_mutex_unlock(&tasks->lock);
	return loads;
}

/* In a namespace /proc is of no use, and the kernel's cache of names is all there is. */
static void load_saved_names(struct tasks *tasks)
{
	char *text = instance_read(NULL, "saved_cmdlines");

	for (char *rest = text, *line, *name; (line = strsep(&rest, "\n"));) {
		int32_t pid = (int32_t)strtol(line, &name, 10);

		if (*name == ' ' && !names_history(&tasks->names, pid))
			set_name(tasks, 0, pid, 0, bytes_of(name + 1));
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
		if (!tasks->in_namespace && proc_task(pids[i], &task, NULL))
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
		update(tasks);
		tasks->known_until = last_ts;
	}
	/* A task can be renamed, or end, just before /proc is read. */
	if (look_up(tasks, pids, count))
		update(tasks);
	encoder_name_tasks(encoder, &tasks->names);
	pthread_mutex_unlock(&tasks->lock);
}

void tasks_remember(struct tasks *tasks, int pid)
{
	struct pids threads = { 0 };
	struct error ignored;
	int group = tasks_kernel_pid(tasks, pid, &ignored);
	struct task task;

	proc_list(&threads, "/proc/%d/task", pid);
	vec_for_each(local, &threads) {
		int thread = tasks_kernel_pid(tasks, *local, &ignored);

		if (thread <= 0 || group <= 0)
			continue;
		pthread_mutex_lock(&tasks->lock);
		map_put(&tasks->first_groups, thread, (void *)(uintptr_t)group);
		if (tasks->in_namespace && !names_history(&tasks->names, thread) &&
		    proc_task(*local, &task, NULL))
			set_name(tasks, 0, thread, group, bytes_of(task.comm));
		pthread_mutex_unlock(&tasks->lock);
	}
	vec_free(&threads);
}

void tasks_note_traced(struct tasks *tasks, const struct pids *listed, bool with_children)
{
	pthread_mutex_lock(&tasks->lock);
	/* What they have forked before they were listed is not traced. */
	update(tasks);
	tasks->traced.takes_children = with_children;
	vec_for_each(pid, listed)
		lineage_add(&tasks->traced, *pid);
	pthread_mutex_unlock(&tasks->lock);
}

bool tasks_was_traced(struct tasks *tasks, int pid)
{
	pthread_mutex_lock(&tasks->lock);

	bool was = lineage_has(&tasks->traced, pid);

	pthread_mutex_unlock(&tasks->lock);
	return was;
}

size_t tasks_forget_before(struct tasks *tasks, uint64_t ts)
{
	pthread_mutex_lock(&tasks->lock);

	size_t left = names_prune(&tasks->names, ts);

	pthread_mutex_unlock(&tasks->lock);
	return left;
}

void tasks_introduce_self(const struct tasks *tasks)
{
	char text[32];

	if (tasks->in_namespace)
		io_write(tasks->marker_fd, text,
			 snprintf(text, sizeof(text), "pid %-10d\n", (int)gettid()));
}

/* A wait for any task, child or not, leaves an event with its id, and the task notices nothing. */
static int ask_by_waiting(struct tasks *tasks, int local_pid, struct error *err)
{
	if (!tasks->sees_waits &&
	    instance_write(tasks->instance, event_file(WAIT_EVENT, "enable").path, "1", err))
		return -1;
	tasks->sees_waits = true;
	tasks->asker = (int)(uintptr_t)map_get(&tasks->kernel_pids, gettid());
	tasks->answer = -1;
	/* A fork storm can overwrite the event. */
	for (int tries = 0; tasks->asker && tasks->answer < 0 && tries < 3; tries++) {
		waitid(P_PID, local_pid, &(siginfo_t){ 0 }, WEXITED | WNOHANG | WNOWAIT);
		update(tasks);
	}
	return tasks->answer >= 0
		       ? tasks->answer
		       : fail(err,
			      "cannot learn the kernel's id of task %d from this pid namespace",
			      local_pid);
}

int tasks_kernel_pid(struct tasks *tasks, int local_pid, struct error *err)
{
	if (!tasks->in_namespace)
		return local_pid;
	pthread_mutex_lock(&tasks->lock);
	update(tasks);

	int pid = (int)(uintptr_t)map_get(&tasks->kernel_pids, local_pid);

	if (!pid)
		pid = ask_by_waiting(tasks, local_pid, err);
	pthread_mutex_unlock(&tasks->lock);
	return pid;
}

/* Who a task is: its process, its id outside a pid namespace, and whether it is traced. */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/capture/kernel.h"
#include "lib/capture/tasks_state.h"

void tasks_remember(struct tasks *tasks, int pid)
{
	struct pids threads = {};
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
		    proc_task(*local, &task, nullptr))
			tasks_set_name(tasks, 0, thread, group, bytes_of(task.comm));
		pthread_mutex_unlock(&tasks->lock);
	}
	vec_free(&threads);
}

static int see_waits(struct tasks *tasks, bool on, struct error *err)
{
	if (on != tasks->sees_waits &&
	    instance_write_number(tasks->instance, event_file(WAIT_EVENT, "enable").path, on, err))
		return -1;
	tasks->sees_waits = on;
	return 0;
}

void tasks_remember_all(struct tasks *tasks)
{
	struct pids processes = {};
	struct error ignored;

	if (!proc_has_own_pids())
		return;
	pthread_mutex_lock(&tasks->lock);
	/* Those whose exit was lost would stay for ever. */
	if (tasks->had_gap)
		map_free(&tasks->first_groups);
	pthread_mutex_unlock(&tasks->lock);
	proc_list(&processes, "/proc");
	vec_for_each(pid, &processes)
		tasks_remember(tasks, *pid);
	vec_free(&processes);
	/* Every wait on the machine would take room from the forks. */
	pthread_mutex_lock(&tasks->lock);
	see_waits(tasks, false, &ignored);
	pthread_mutex_unlock(&tasks->lock);
}

json_t *tasks_save_groups(struct tasks *tasks)
{
	json_t *pairs = json_array();

	pthread_mutex_lock(&tasks->lock);
	map_for_each(entry, &tasks->first_groups)
		json_array_append_new(
			pairs, json_pack("[ii]", (int)entry->key, (int)(uintptr_t)entry->value));
	pthread_mutex_unlock(&tasks->lock);
	return pairs;
}

void tasks_load_groups(struct tasks *tasks, const json_t *pairs)
{
	int thread, group;

	for (size_t i = 0; !json_unpack(json_array_get(pairs, i), "[ii]", &thread, &group); i++)
		if (group > 0)
			map_put(&tasks->first_groups, thread, (void *)(uintptr_t)group);
}

void tasks_note_traced(struct tasks *tasks, const struct pids *listed, bool with_children)
{
	pthread_mutex_lock(&tasks->lock);
	/* What they have forked before they were listed is not traced. */
	tasks_update(tasks);
	tasks->traced.takes_children = with_children;
	vec_for_each(pid, listed)
		lineage_add(&tasks->traced, *pid);
	pthread_mutex_unlock(&tasks->lock);
}

struct missed_forks tasks_take_missed_forks(struct tasks *tasks)
{
	pthread_mutex_lock(&tasks->lock);

	struct missed_forks missed = tasks->missed;

	tasks->missed = (struct missed_forks){};
	pthread_mutex_unlock(&tasks->lock);
	return missed;
}

bool tasks_was_traced(struct tasks *tasks, int pid)
{
	pthread_mutex_lock(&tasks->lock);

	bool was = lineage_has(&tasks->traced, pid);

	pthread_mutex_unlock(&tasks->lock);
	return was;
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
	if (see_waits(tasks, true, err))
		return -1;
	tasks->asker = (int)(uintptr_t)map_get(&tasks->kernel_pids, gettid());
	tasks->answer = -1;
	/* A fork storm can overwrite the event. */
	for (int tries = 0; tasks->asker && tasks->answer < 0 && tries < 3; tries++) {
		waitid(P_PID, local_pid, &(siginfo_t){}, WEXITED | WNOHANG | WNOWAIT);
		tasks_update(tasks);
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
	tasks_update(tasks);

	int pid = (int)(uintptr_t)map_get(&tasks->kernel_pids, local_pid);

	if (!pid)
		pid = ask_by_waiting(tasks, local_pid, err);
	pthread_mutex_unlock(&tasks->lock);
	return pid;
}

/* The part of a capture that finds tasks that are blocked from its start to its end, and so have no
 * event. */
#include "lib/base/io.h"
#include "lib/base/json.h"
#include "lib/capture/proc.h"
#include "lib/capture/session.h"

#define STUCK_LIMIT 1000

struct blocked {
	int pid;
	uint64_t switches;
};

struct stuck {
	VEC(struct blocked) at_start;
};

/* How often a task in uninterruptible sleep has left a CPU by itself; 0 for any other task. */
static uint64_t switches_if_blocked(int pid)
{
	const char *label = "\nvoluntary_ctxt_switches:";
	char *status = io_read_text("/proc/%d/status", pid);
	const char *count =
		status && strstr(status, "\nState:\tD") ? strstr(status, label) : nullptr;
	uint64_t switches = count ? strtoull(count + strlen(label), nullptr, 10) : 0;

	free(status);
	return switches;
}

static int enable(struct capture *capture, void *state, struct error *)
{
	const struct scope_spec *scope = &capture->spec->scope;
	struct pids all = {}, threads = {};
	struct stuck *stuck = state;

	if (!capture->spec->notes_stuck_tasks || !proc_has_own_pids())
		return 0;
	if (!scope_names_tasks(scope))
		proc_list(&all, "/proc");
	vec_for_each(pid, scope_names_tasks(scope) ? &capture->scope.processes : &all)
		proc_list(&threads, "/proc/%d/task", *pid);
	vec_for_each(pid, &threads) {
		struct blocked task = { *pid, switches_if_blocked(*pid) };

		if (task.switches && stuck->at_start.len < STUCK_LIMIT)
			vec_push(&stuck->at_start, task);
	}
	vec_free(&all);
	vec_free(&threads);
	return 0;
}

/* Lines such as "[<0>] vfs_write+0x1c/0x90". */
static json_t *stack_of(int pid)
{
	char *text = io_read_text("/proc/%d/stack", pid);
	json_t *frames = json_array();

	for (const char *at = text;
	     at && (at = strstr(at, ">] ")) && json_array_size(frames) < 32;) {
		at += 3;
		json_array_append_new(frames, json_traced((struct bytes){ (const uint8_t *)at,
									  strcspn(at, "+\n") }));
	}
	free(text);
	return frames;
}

static int finish(struct capture *capture, void *state, struct error *err)
{
	struct stuck *stuck = state;
	json_t *list = json_array();
	struct task task;

	vec_for_each(blocked, &stuck->at_start)
		if (switches_if_blocked(blocked->pid) == blocked->switches &&
		    proc_task(blocked->pid, &task, nullptr))
			json_array_append_new(
				list,
				json_pack("{sisisoso}", "pid",
					  tasks_kernel_pid(capture->tasks, task.pid, err), "tgid",
					  tasks_kernel_pid(capture->tasks, task.tgid, err), "comm",
					  json_text(task.comm), "kernel_stack",
					  stack_of(task.pid)));
	if (json_array_size(list))
		json_object_set(capture->closing_meta, "stuck", list);
	json_decref(list);
	return 0;
}

static void release(struct capture *, void *state)
{
	vec_free(&((struct stuck *)state)->at_start);
}

const struct capture_part stuck_part = {
	.state_size = sizeof(struct stuck),
	.enable = enable,
	.finish = finish,
	.release = release,
};

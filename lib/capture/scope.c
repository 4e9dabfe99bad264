#include "lib/capture/scope.h"

#include <fts.h>
#include <unistd.h>

#include "lib/base/digits.h"
#include "lib/base/io.h"
#include "lib/base/suggest.h"
#include "lib/capture/proc.h"

#define CGROUP_ROOT "/sys/fs/cgroup"
#define LISTING_ROUNDS 50

static void add_process(struct scope *scope, int pid)
{
	if (pid && pid != getpid() && !pids_contain(&scope->processes, pid))
		vec_push(&scope->processes, pid);
}

static bool is_alive(int pid)
{
	struct task task;
	bool alive = false;

	return proc_task(pid, &task, &alive) && alive;
}

/* The first thread can exit before the others. */
static bool is_running(int process)
{
	struct pids threads = {};
	bool running = is_alive(process) ||
		       (proc_list(&threads, "/proc/%d/task", process) && threads.len > 1);

	vec_free(&threads);
	return running;
}

static int find_pid(struct scope *scope, int pid, struct error *err)
{
	struct task task;

	if (!pid)
		return fail(err, "pid 0 is not a process; leave out -p to trace the whole machine");
	if (!proc_task(pid, &task, nullptr))
		return fail(err, "there is no process %d; 'ps -e' lists those that run", pid);
	if (!is_running(pid))
		return fail(err, "process %d (%s) has exited already", pid, task.comm);
	add_process(scope, task.tgid);
	return 0;
}

static int find_comm(struct scope *scope, const char *name, struct error *err)
{
	struct suggest near = { .typed = name };
	struct pids all = {};
	bool found = false, alive;
	struct task task;

	proc_list(&all, "/proc");
	vec_for_each(pid, &all) {
		if (*pid == getpid() || !proc_task(*pid, &task, &alive) || !alive)
			continue;
		/* The kernel keeps 15 bytes of a name. */
		if (strncmp(task.comm, name, COMM_SIZE - 1) == 0) {
			add_process(scope, *pid);
			found = true;
		} else {
			suggest_offer(&near, task.comm, task.comm);
		}
	}
	vec_free(&all);
	if (found)
		return 0;
	error_format(err, "no process is named '%s'", name);
	if (!suggest_append(&near, err))
		error_append(err, "; 'ps -e' lists those that run");
	return -1;
}

/* A path under the cgroup mount, or one as /proc/PID/cgroup shows it. */
static int find_cgroup(struct scope *scope, const char *name, struct error *err)
{
	char *procs = io_read_text("%s/cgroup.procs", name);
	char *roots[] = { procs ? mem_strdup(name) : mem_printf(CGROUP_ROOT "/%s", name), nullptr };
	FTS *walk = mem_check(
		fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, nullptr));
	struct pids members = {};
	bool exists = false;

	free(procs);
	for (const FTSENT *entry; (entry = fts_read(walk));) {
		procs = entry->fts_info == FTS_D ? io_read_text("%s/cgroup.procs", entry->fts_path)
						 : nullptr;
		exists |= procs != nullptr;
		pids_scan(&members, procs);
		free(procs);
	}
	fts_close(walk);
	free(roots[0]);
	vec_for_each(pid, &members)
		add_process(scope, *pid);

	size_t count = members.len;
	bool has_strangers = pids_contain(&members, 0);

	vec_free(&members);
	if (!exists)
		return fail(err,
			    "there is no cgroup %s; /proc/PID/cgroup shows the one that a process "
			    "is in",
			    name);
	if (has_strangers)
		return fail(err,
			    "the cgroup %s has processes outside this pid namespace; run ktrace in "
			    "the host's (docker run --pid=host)",
			    name);
	return count ? 0 : fail(err, "the cgroup %s has no process in it", name);
}

int scope_find(struct scope *scope, const struct scope_spec *spec, struct error *err)
{
	scope->spec = spec;
	scope->in_namespace = proc_in_pid_namespace();
	if ((spec->pids.len || spec->comms.len || spec->cgroups.len) && !proc_has_own_pids())
		return fail(err, "/proc shows the pids of another pid namespace; mount this one's "
				 "with 'mount -t proc proc /proc'");
	vec_for_each(pid, &spec->pids)
		if (find_pid(scope, *pid, err))
			return -1;
	vec_for_each(name, &spec->comms)
		if (find_comm(scope, *name, err))
			return -1;
	vec_for_each(name, &spec->cgroups)
		if (find_cgroup(scope, *name, err))
			return -1;
	return 0;
}

static void read_listed(const struct scope *scope, const char *file, struct pids *listed)
{
	char *text = instance_read(scope->instance, file);

	pids_scan(listed, text);
	free(text);
}

void scope_note_traced(const struct scope *scope)
{
	struct pids listed = {};

	read_listed(scope, "set_event_pid", &listed);
	tasks_note_traced(scope->tasks, &listed, !scope->spec->no_children);
	vec_free(&listed);
}

int scope_add_threads(const struct scope *scope, int process, struct pids *threads,
		      struct error *err)
{
	struct pids local = {};
	int id = 0, ended = 0;

	proc_list(&local, "/proc/%d/task", process);
	for (size_t i = 0; i < local.len && id >= 0; i++) {
		if ((id = tasks_kernel_pid(scope->tasks, local.items[i], err)) > 0)
			vec_push(threads, id);
		ended += !id;
	}
	vec_free(&local);
	return id < 0 ? -1 : ended;
}

/* Returns how many threads were missing from the list or may have left an heir that is, or -1. */
static int add_missing(struct scope *scope, const char *file, int command_pid, struct error *err)
{
	struct pids threads = {}, listed = {};
	struct map known = {};
	struct buf text = {};
	int missing = 0, ended = 0;

	if (command_pid)
		vec_push(&threads, command_pid);
	vec_for_each(pid, &scope->processes) {
		int count = scope_add_threads(scope, *pid, &threads, err);

		if (count < 0) {
			vec_free(&threads);
			return -1;
		}
		ended += count;
	}
	if (scope->keeps_lineage)
		tasks_note_traced(scope->tasks, &threads, !scope->spec->no_children);
	read_listed(scope, file, &listed);
	vec_for_each(pid, &listed)
		map_put(&known, *pid, scope);
	vec_for_each(pid, &threads) {
		if (map_get(&known, *pid))
			continue;
		buf_put_signed(&text, *pid);
		buf_putc(&text, ' ');
		missing++;
	}
	if (missing && instance_append(scope->instance, file, buf_string(&text), err))
		missing = -1;
	else if (!missing && !listed.len && !scope->witness)
		missing = fail(err, "the processes to trace have exited");
	vec_free(&threads);
	vec_free(&listed);
	map_free(&known);
	buf_free(&text);
	return missing < 0 ? -1 : missing + ended;
}

/*
 * The kernel adds the children of listed tasks, but a thread can be made by one that is not listed
 * yet, or while the list is being replaced. So the list is checked until a round finds none
 * missing.
 */
static int list_threads(struct scope *scope, int command_pid, struct error *err)
{
	const char *const files[] = { "set_event_pid", "set_ftrace_pid" };

	for (size_t i = 0; i < (scope->has_functions ? 2 : 1); i++) {
		int missing = 1;

		for (int round = 0; missing > 0 && round < LISTING_ROUNDS; round++)
			missing = add_missing(scope, files[i], command_pid, err);
		if (missing < 0)
			return -1;
	}
	return 0;
}

/* Views and the file know tasks by the kernel's ids. */
static int translate_asked_pids(const struct scope *scope, struct error *err)
{
	vec_for_each(pid, &scope->spec->pids) {
		int id = tasks_kernel_pid(scope->tasks, *pid, err);

		if (id <= 0)
			return id ? -1 : fail(err, "process %d has exited", *pid);
		note("pid %d of this namespace is %d in the trace, as on the host", *pid, id);
		*pid = id;
	}
	return 0;
}

int scope_apply(struct scope *scope, int command_pid, struct error *err)
{
	scope->command_pid = command_pid;
	if (scope->in_namespace && translate_asked_pids(scope, err))
		return -1;
	vec_for_each(pid, &scope->processes)
		tasks_remember(scope->tasks, *pid);
	if (!scope_is_narrowed(scope->spec)) {
		tasks_remember_all(scope->tasks);
		return 0;
	}
	if (!scope->spec->no_children &&
	    (instance_append(scope->instance, "trace_options", "event-fork", err) ||
	     (scope->has_functions &&
	      instance_append(scope->instance, "trace_options", "function-fork", err))))
		return -1;
	if (list_threads(scope, command_pid, err))
		return -1;
	scope->witness = scope->processes.len ? scope->processes.items[0] : command_pid;
	return 0;
}

int scope_refresh(struct scope *scope, struct error *err)
{
	struct error none_now;

	if (scope->spec->only_watched || (!scope->spec->comms.len && !scope->spec->cgroups.len))
		return 0;
	scope->processes.len = 0;
	vec_for_each(name, &scope->spec->comms)
		find_comm(scope, *name, &none_now);
	vec_for_each(name, &scope->spec->cgroups)
		find_cgroup(scope, *name, &none_now);
	return list_threads(scope, 0, err);
}

static bool all_have_exited(const struct scope *scope)
{
	vec_for_each(pid, &scope->processes)
		if (is_running(*pid))
			return false;
	return true;
}

/* /proc knows nothing of the listed ids, but the kernel drops a task's once it has been reaped. */
static bool only_zombies_are_listed(const struct scope *scope)
{
	struct pids listed = {}, zombies = {};
	struct error ignored;
	bool only = true;

	vec_for_each(pid, &scope->processes)
		scope_add_threads(scope, *pid, &zombies, &ignored);
	/* A task can fork and go while the list is being read. */
	for (int look = 0; look < 2; look++)
		read_listed(scope, "set_event_pid", &listed);
	vec_for_each(pid, &listed)
		only = only && pids_contain(&zombies, *pid);
	vec_free(&listed);
	vec_free(&zombies);
	return only;
}

bool scope_is_over(struct scope *scope)
{
	struct pids listed = {};
	size_t at = 0;

	if (scope->spec->only_watched && scope->processes.len)
		return all_have_exited(scope);
	if (scope->witness && scope->in_namespace)
		return all_have_exited(scope) &&
		       (scope->spec->no_children || only_zombies_are_listed(scope));
	if (!scope->witness || is_alive(scope->witness))
		return false;
	/* A task can fork and exit between the reading of the list and the look at it. */
	for (int look = 0; look < 2 && at == listed.len; look++) {
		listed.len = at = 0;
		read_listed(scope, "set_event_pid", &listed);
		while (at < listed.len && !is_alive(listed.items[at]))
			at++;
	}

	bool over = at == listed.len;

	if (!over)
		scope->witness = listed.items[at];
	vec_free(&listed);
	return over;
}

void scope_free(struct scope *scope)
{
	vec_free(&scope->processes);
}

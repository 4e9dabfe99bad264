#include "lib/capture/proc.h"

#include <ctype.h>
#include <dirent.h>
#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/trace/names.h"

/* PROC_PID_INIT_INO, in the kernel's linux/proc_ns.h. */
#define INITIAL_PID_NAMESPACE 0xeffffffcU

bool proc_list(struct pids *pids, const char *path_format, ...)
{
	char path[64];
	va_list args;

	va_start(args, path_format);
	vsnprintf(path, sizeof(path), path_format, args);
	va_end(args);

	DIR *folder = opendir(path);

	if (!folder)
		return false;
	for (const struct dirent *entry; (entry = readdir(folder));)
		pids_scan(pids, entry->d_name);
	closedir(folder);
	return true;
}

void pids_scan(struct pids *pids, const char *text)
{
	for (char *at = (char *)text; at && isdigit((unsigned char)*at); at += strspn(at, " \n"))
		vec_push(pids, (int)strtol(at, &at, 10));
}

/* The Name line escapes a newline and a backslash with a backslash. */
static struct bytes unescape_name(char *line)
{
	size_t len = 0;

	for (const char *c = line; *c && *c != '\n'; c++) {
		bool escaped = *c == '\\' && (c[1] == 'n' || c[1] == '\\');

		c += escaped;
		line[len++] = escaped && *c == 'n' ? '\n' : *c;
	}
	return (struct bytes){ (const uint8_t *)line, len };
}

bool proc_task(int pid, struct task *task, bool *alive)
{
	char *status = io_read_text("/proc/%d/status", pid);
	const char *state = status ? strstr(status, "\nState:\t") : nullptr;
	const char *group = state ? strstr(state, "\nTgid:\t") : nullptr;

	if (group) {
		struct bytes name = unescape_name(status + strlen("Name:\t"));

		*task = task_make(pid, (int)strtol(group + strlen("\nTgid:\t"), nullptr, 10), name);
		if (alive)
			*alive = !strchr("ZX", state[strlen("\nState:\t")]);
		/* /proc adds the queue that a worker last served; the task's own name has none. */
		if (!strncmp(task->comm, "kworker/", 8) && strchr(task->comm, ':')) {
			size_t len = strcspn(task->comm, "-+");

			memset(task->comm + len, 0, COMM_SIZE - len);
		}
	}
	free(status);
	return group;
}

bool proc_in_pid_namespace(void)
{
	struct stat status;

	return !stat("/proc/self/ns/pid", &status) && status.st_ino != INITIAL_PID_NAMESPACE;
}

bool proc_has_own_pids(void)
{
	char *status = io_read_text("/proc/self/status");
	const char *ids = status ? strstr(status, "\nNSpid:\t") : nullptr;
	/* One id for each namespace from that of /proc down to this one. */
	bool own = !ids ||
		   ids[strlen("\nNSpid:\t") + strcspn(ids + strlen("\nNSpid:\t"), "\t\n")] == '\n';

	free(status);
	return own;
}

static bool find_open_file(int pid, const char *pattern, char target[PATH_MAX])
{
	char *links_pattern = mem_printf("/proc/%d/fd/*", pid);
	glob_t links = {};
	bool found = false;

	glob(links_pattern, GLOB_NOSORT, nullptr, &links);
	for (size_t i = 0; i < links.gl_pathc && !found; i++) {
		ssize_t len = readlink(links.gl_pathv[i], target, PATH_MAX - 1);

		target[MAX(len, 0)] = 0;
		found = !fnmatch(pattern, target, FNM_EXTMATCH);
	}
	globfree(&links);
	free(links_pattern);
	return found;
}

void proc_name_holders(const char *pattern, struct error *err)
{
	struct pids all = {};
	char target[PATH_MAX];
	struct task task;

	proc_list(&all, "/proc");
	vec_for_each(pid, &all)
		if (find_open_file(*pid, pattern, target) && proc_task(*pid, &task, nullptr))
			error_append(err, "\n%s (pid %d) has its %s open", task.comm, *pid,
				     strrchr(target, '/') + 1);
	vec_free(&all);
}

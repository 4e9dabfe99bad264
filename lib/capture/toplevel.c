#include "lib/capture/toplevel.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/capture/instance.h"
#include "lib/capture/kernel.h"
#include "lib/capture/proc.h"
#include "lib/capture/run_folder.h"

#define EXPANDED "(expanded: "

int toplevel_lock(struct undo *undo, const char *name, struct error *err)
{
	char holder[64] = "";
	int fd = run_folder_lock(name, err), result = 0;

	if (fd < 0)
		return -1;
	/* The file names a run, which has the lock while its log exists: past its death. */
	io_read(fd, holder, sizeof(holder) - 1, 0);
	if (strcmp(holder, undo_name(undo)) != 0 && undo_log_exists(holder)) {
		error_format(err, "another ktrace (%s) is using it", holder);
		result = error_busy(err);
	} else if (ftruncate(fd, 0) || io_write(fd, undo_name(undo), strlen(undo_name(undo)))) {
		result = fail_errno(err, "cannot write the lock %s", name);
	}
	io_close(&fd);
	return result;
}

char *toplevel_get(const char *file)
{
	char *text = instance_read(nullptr, file);
	const char *value = text;

	if (!text)
		return nullptr;

	size_t len = strlen(text);

	if (!strcmp(file, "trace_clock") && strchr(text, '[')) {
		value = strchr(text, '[') + 1;
		len = strcspn(value, "]");
	} else if (!strcmp(file, "buffer_size_kb") && strstr(text, EXPANDED)) {
		/* The buffer is small until its first use, which cannot be taken back. */
		value = strstr(text, EXPANDED) + strlen(EXPANDED);
		len = strcspn(value, ")");
	} else if (*text == '#' || !strncmp(text, "no pid", 6)) {
		/* An empty list reads as a remark, which function triggers can follow. */
		value += strcspn(text, "\n");
		value += *value == '\n';
		len = strlen(value);
	}
	while (len && value[len - 1] == '\n')
		len--;

	char *setting = mem_strndup(value, len);

	free(text);
	return setting;
}

static bool is_set_to(const char *file, const char *expected)
{
	char *value = toplevel_get(file);
	bool same = value && !strcmp(value, expected);

	free(value);
	return same;
}

static bool holds_events(void)
{
	char *pattern = instance_path(nullptr, "per_cpu/cpu*/stats");
	glob_t files = {};
	bool holds = false;

	glob(pattern, GLOB_NOSORT, nullptr, &files);
	for (size_t i = 0; i < files.gl_pathc && !holds; i++) {
		char *stats = io_read_text("%s", files.gl_pathv[i]);

		holds = stats && !strncmp(stats, "entries: ", 9) && stats[9] != '0';
		free(stats);
	}
	globfree(&files);
	free(pattern);
	return holds;
}

/* A change of clock or tracer would empty it. Its text has only remarks when it is empty. */
static bool holds_snapshot(void)
{
	char text[4096] = "";
	struct error absent;
	int fd = instance_open(nullptr, "snapshot", O_RDONLY, &absent);
	bool holds = false;

	if (fd >= 0)
		io_read(fd, text, sizeof(text) - 1, -1);
	io_close(&fd);
	for (char *rest = text, *line; !holds && (line = strsep(&rest, "\n"));)
		holds = *line && *line != '#';
	return holds;
}

int toplevel_check_idle(struct error *err)
{
	/* A list cannot be put back as it was read, and shows that someone is about to trace. */
	static const char *const idle[][3] = {
		{ "current_tracer", "nop", "it runs a tracer" },
		{ "events/enable", "0", "it has events enabled" },
		{ "set_ftrace_filter", "", "someone has set its function filter" },
		{ "set_ftrace_notrace", "", "someone has set its function filter" },
		{ "set_ftrace_pid", "", "someone has set its pid filter" },
		{ "set_ftrace_notrace_pid", "", "someone has set its pid filter" },
		{ "set_event_pid", "", "someone has set its pid filter" },
		{ "set_event_notrace_pid", "", "someone has set its pid filter" },
	};
	const char *file = nullptr, *value = "";

	for (size_t i = 0; i < COUNT_OF(idle) && !file; i++) {
		char *now = toplevel_get(idle[i][0]);

		if (now && strcmp(now, idle[i][1]) != 0) {
			file = idle[i][0];
			value = idle[i][1];
			error_format(err, "%s (%s is '%.*s')", idle[i][2], file,
				     (int)strcspn(now, "\n"), now);
		}
		free(now);
	}
	if (!file && is_set_to("buffer_size_kb", "X")) {
		file = "buffer_size_kb";
		value = "1408";
		error_format(err, "someone has sized its buffers one by one");
	} else if (!file && holds_events()) {
		file = "trace";
		error_format(err, "its buffer holds events that nobody has read");
	} else if (!file && holds_snapshot()) {
		file = "snapshot";
		value = "0";
		error_format(err, "it holds a snapshot");
	}
	if (!file)
		return 0;
	error_append(err, ".\nIf nobody needs that: echo %s%s> %s/%s", value, *value ? " " : "",
		     kernel_tracefs_path(), file);
	return error_busy(err);
}

void toplevel_explain_busy(struct error *err)
{
	error_format(err,
		     "this kernel traces call graphs only at the top level of tracefs, which is "
		     "busy: someone has its trace_pipe open, or function_profile_enabled is 1");
	proc_name_holders(TOP_LEVEL_PIPES, err);
}

int toplevel_set(struct undo *undo, const char *file, const char *text, struct error *err)
{
	char *old = toplevel_get(file);
	int result = old ? 0 : fail_errno(err, "cannot read the top level's %s", file);

	if (old && strcmp(old, text) != 0 &&
	    (undo_add(undo, UNDO_WRITE, file, old, err) ||
	     instance_write(nullptr, file, text, err) || undo_hold(undo, file, err)))
		result = -1;
	free(old);
	return result;
}

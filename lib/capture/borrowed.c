#include "lib/capture/borrowed.h"

#include <fnmatch.h>
#include <glob.h>

#include "lib/capture/instance.h"
#include "lib/capture/kernel.h"
#include "lib/capture/toplevel.h"

static bool is_like(const char *file, const char *pattern)
{
	return !fnmatch(pattern, file, 0);
}

/* old: NULL for what the file holds now. */
static int log_once(struct borrowed *borrowed, const char *file, const char *old, struct error *err)
{
	if (strings_contain(&borrowed->logged, file))
		return 0;
	strings_add(&borrowed->logged, file);

	char *now = old ? nullptr : toplevel_get(file);
	/* If there is no such file, the write will say so. */
	int result =
		old || now ? undo_add(borrowed->undo, UNDO_WRITE, file, old ? old : now, err) : 0;

	free(now);
	return result;
}

/* A filter that someone left on an event would thin ours out. It comes back afterwards. */
static int set_filter_aside(struct borrowed *borrowed, const char *file, struct error *err)
{
	char *filter = strings_contain(&borrowed->logged, file) ? nullptr : toplevel_get(file);
	bool is_set = filter && strcmp(filter, "none") != 0 && !strstr(filter, "\nparse_error: ");
	bool failed = filter && (log_once(borrowed, file, is_set ? filter : "0", err) ||
				 (is_set && instance_write(nullptr, file, "0", err)));

	free(filter);
	return failed ? -1 : 0;
}

/* The file is enable or filter, of an event or of a system. */
static int log_events(struct borrowed *borrowed, const char *file, struct error *err)
{
	int folder = (int)(strrchr(file, '/') - file), result = 0;
	char *pattern = mem_printf("%s/%.*s%s/filter", kernel_tracefs_path(), folder, file,
				   is_like(file, "events/*/*/*") ? "" : "/*");
	glob_t filters = {};

	glob(pattern, 0, nullptr, &filters);
	for (size_t i = 0; i < filters.gl_pathc && !result; i++)
		result = set_filter_aside(
			borrowed, filters.gl_pathv[i] + strlen(kernel_tracefs_path()) + 1, err);
	globfree(&filters);
	free(pattern);
	return result ? -1 : log_once(borrowed, file, "0", err);
}

int borrowed_log(struct borrowed *borrowed, const char *file, const char *text, struct error *err)
{
	bool is_trigger = is_like(file, "events/*/trigger");

	if (is_like(file, "events/*/enable") || is_like(file, "events/*/filter"))
		return log_events(borrowed, file, err);
	if (!is_trigger && strcmp(file, "trace_options") != 0)
		return log_once(borrowed, file, nullptr, err);

	char *other = is_trigger ? mem_printf("!%s", text) : option_file(text);
	int result = is_trigger ? undo_add(borrowed->undo, UNDO_APPEND, file, other, err)
				: log_once(borrowed, other, nullptr, err);

	free(other);
	return result;
}

void borrowed_retract(struct borrowed *borrowed, const char *file)
{
	if (is_like(file, "events/*/trigger"))
		undo_cancel_last(borrowed->undo);
}

int borrowed_settle(const struct borrowed *borrowed, struct error *err)
{
	vec_for_each(file, &borrowed->logged)
		if (undo_hold(borrowed->undo, *file, err))
			return -1;
	/* Closing free_buffer would shrink the top level's buffer, so the log stops tracing. */
	return undo_add(borrowed->undo, UNDO_WRITE, "tracing_on", "0", err);
}

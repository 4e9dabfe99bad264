#include "lib/capture/graph_settings.h"

#include <errno.h>
#include <tracefs.h>

#include "lib/capture/function_spec.h"
#include "lib/capture/kernel.h"
#include "lib/capture/toplevel.h"

static const struct {
	const char *file;
	const char *no_limit;
} files[GRAPH_SETTINGS] = {
	[GRAPH_ROOTS] = { "set_graph_function", "" },
	[GRAPH_NEVER] = { "set_graph_notrace", "" },
	[GRAPH_DEPTH] = { "max_graph_depth", "0" },
	[GRAPH_THRESHOLD] = { "tracing_thresh", "0" },
};

static char *read_setting(enum graph_setting which)
{
	char *value = toplevel_get(files[which].file);

	return value ? value : mem_strdup(files[which].no_limit);
}

static bool traces_graphs(const struct instance *instance)
{
	char *tracer = instance_read(instance, "current_tracer");
	char *option = instance_read(instance, "options/display-graph");
	bool traces = tracer && (!strcmp(tracer, GRAPH_TRACER "\n") ||
				 (option && *option == '1' &&
				  (strstr(tracer, "wakeup") || strstr(tracer, "off\n"))));

	free(tracer);
	free(option);
	return traces;
}

/* Says in err where, if anyone but own traces graphs. */
static bool find_other_user(const struct instance *own, struct error *err)
{
	char **names = tracefs_instances(nullptr);
	bool found = !(own && own->borrowed) && traces_graphs(nullptr);

	if (found)
		error_format(err, "the top level of tracefs");
	for (char **name = names; name && *name && !found; name++) {
		struct instance *other =
			own && !strcmp(own->name, *name) ? nullptr : instance_find(*name);

		found = other && traces_graphs(other);
		if (found)
			error_format(err, "the instance %s", *name);
		instance_free(other);
	}
	tracefs_list_free(names);
	return found;
}

static bool sets_limits(const struct graph_settings *settings)
{
	for (size_t i = 0; i < GRAPH_SETTINGS; i++)
		if (settings->wanted[i])
			return true;
	return false;
}

static int lock(struct undo *undo, struct error *err)
{
	if (!toplevel_lock(undo, "graph", err))
		return 0;
	if (err->code == EBUSY) {
		error_prefix(err, "the kernel has one graph filter, and ");
		error_append(err, "; wait for it to end");
	}
	return -1;
}

static int refuse_foreign(enum graph_setting which, const char *value, struct undo *undo,
			  struct error *err)
{
	if (lock(undo, err))
		return -1;
	return fail(
		err,
		"someone has set %s to '%.*s%s', which limits every call graph on the machine.\n"
		"If nobody needs it: echo %s> %s/%s",
		files[which].file, (int)strcspn(value, "\n"), value,
		strchr(value, '\n') ? " ..." : "", *files[which].no_limit ? "0 " : "",
		kernel_tracefs_path(), files[which].file);
}

int graph_settings_take(struct graph_settings *settings, struct undo *undo, struct error *err)
{
	if (sets_limits(settings) && lock(undo, err))
		return -1;
	if (sets_limits(settings) && find_other_user(nullptr, err)) {
		error_append(
			err,
			" is tracing call graphs, and the kernel has one graph filter for all; "
			"wait for it to end");
		return -1;
	}
	for (size_t i = 0; i < GRAPH_SETTINGS; i++) {
		settings->held[i] = read_setting(i);
		if (strcmp(settings->held[i], files[i].no_limit) != 0)
			return refuse_foreign(i, settings->held[i], undo, err);
	}
	for (size_t i = 0; i < GRAPH_SETTINGS; i++) {
		if (!settings->wanted[i])
			continue;
		if (toplevel_set(undo, files[i].file, settings->wanted[i], err))
			return -1;
		free(settings->held[i]);
		settings->held[i] = read_setting(i);
		if (!strcmp(settings->held[i], files[i].no_limit))
			return fail(err, "the kernel left %s empty, which would trace everything",
				    files[i].file);
	}
	return 0;
}

static size_t count_lines(const char *text)
{
	size_t count = *text != 0;

	for (; (text = strchr(text, '\n')); text++)
		count++;
	return count;
}

int graph_settings_watch(struct graph_settings *settings, const struct instance *own,
			 struct error *err)
{
	int result = 0;

	for (size_t i = 0; i < GRAPH_SETTINGS && settings->held[i]; i++) {
		char *now = read_setting(i);

		if (setting_has_new_line(now, settings->held[i]) ||
		    count_lines(now) != count_lines(settings->held[i]))
			result = fail(
				err,
				"stopped, as someone changed %s, which limits every call graph; "
				"the last half second may be wrong",
				files[i].file);
		free(settings->held[i]);
		settings->held[i] = now;
	}
	if (result || !sets_limits(settings) || !find_other_user(own, err))
		return result;
	error_prefix(err, "stopped, as ");
	error_append(err, " has begun to trace call graphs, and would get this run's filter");
	return -1;
}

void graph_settings_free(struct graph_settings *settings)
{
	for (size_t i = 0; i < GRAPH_SETTINGS; i++) {
		free(settings->wanted[i]);
		free(settings->held[i]);
	}
}

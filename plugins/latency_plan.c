/* The events that each kind of latency needs: asked of the kernel, or looked for in a file. */
#include "latency/span.h"
#include "lib/capture/features.h"
#include "lib/capture/kernel.h"
#include "plugins/latency_settings.h"

static bool kernel_has_any(const struct strings *events, const char *choices)
{
	struct strings patterns = {};
	bool found = false;

	strings_split(&patterns, choices, "|");
	for (size_t i = 0; i < events->len && !found; i++)
		vec_for_each(pattern, &patterns)
			found |= event_full_name_matches(*pattern, events->items[i]);
	strings_free(&patterns);
	return found;
}

/* The first of the kind's needs that the kernel cannot meet, or NULL. */
static const char *kernel_lacks(const struct strings *events, const struct latency_kind *kind)
{
	const char *const *need = kind->needs;

	while (*need && kernel_has_any(events, *need))
		need++;
	return *need;
}

static int refuse_kind(const struct strings *events, const struct latency_kind *kind,
		       const char *lacked, struct error *err)
{
	const char *option = kind->has_tracer ? feature_option_for_tracer(kind->name)
					      : feature_option_for_events(lacked);
	const char *separator = "\nOn this kernel, ktrace latency can measure: ";

	error_format(err, "this kernel has ");
	if (kind->has_tracer)
		error_append(err, "no %s tracer and ", kind->name);
	error_append(err, "no %.*s events", (int)strcspn(lacked, ":"), lacked);
	if (option)
		error_append(err, "; it needs %s", option);
	for (const struct latency_kind *const *other = latency_kinds; *other; other++) {
		if (kernel_lacks(events, *other) && !kernel_has_tracer((*other)->name))
			continue;
		error_append(err, "%s%s", separator, (*other)->name);
		separator = ", ";
	}
	return -1;
}

static void add_events(struct capture_spec *spec, const char *list)
{
	struct strings patterns = {};

	strings_split(&patterns, list, ",");
	vec_for_each(pattern, &patterns) {
		struct event_request *request = spec_add_events(spec, *pattern);

		request->optional = true;
		/* Only a stack tells who wanted the lock. */
		if (!strcmp(*pattern, "lock:contention_begin"))
			request->trigger = mem_strdup("stacktrace");
	}
	strings_free(&patterns);
}

static int plan_events(const struct latency_settings *settings, struct capture_spec *spec,
		       struct error *err)
{
	const struct latency_kind *kind = settings->options.kind;
	struct strings events = {};

	if (kernel_events(&events, err))
		return -1;

	const char *lacked = kernel_lacks(&events, kind);
	int result = 0;

	if (lacked && !(kind->has_tracer && kernel_has_tracer(kind->name)))
		result = refuse_kind(&events, kind, lacked, err);
	else if (lacked && latency_option_for_events(&settings->options))
		result = fail(err, "%s needs %.*s events, and this kernel has only the %s tracer",
			      latency_option_for_events(&settings->options),
			      (int)strcspn(lacked, ":"), lacked, kind->name);
	else if (kind->has_tracer)
		sections_plan(&settings->sections, !lacked, spec);
	if (kind == &syscall_kind && !kernel_has_any(&events, kind->events))
		add_events(spec, "raw_syscalls:*");
	else if (!lacked)
		add_events(spec, kind->events);
	strings_free(&events);
	return result;
}

static void plan_span(const struct latency_options *options, struct capture_spec *spec)
{
	const char *const sides[] = { options->start, options->end };

	/* A key can pair the events of two tasks, and the kernel's pid filter ignores markers. */
	spec->scope.only_watched = options->key;
	for (size_t i = 0; i < COUNT_OF(sides); i++) {
		spec->scope.only_watched |= span_marker_text(sides[i]) != nullptr;
		spec_add_events(spec, span_marker_text(sides[i]) ? "ftrace:print" : sides[i]);
	}
}

int latency_plan(void *data, const struct view_request *request, struct capture_spec *spec,
		 struct error *err)
{
	struct latency_settings *settings = data;
	const struct latency_kind *kind = settings->options.kind;
	const char *function = settings->function;

	spec->scope.only_watched = kind->whole_machine;
	if (kind->per_cpu)
		spec->cpus = *request->cpus;
	if (kind == &span_kind)
		plan_span(&settings->options, spec);
	else if (function ? !spec_add_probe(spec, latency_probe_kind(function, false), function,
					    err) ||
				    !spec_add_probe(spec, latency_probe_kind(function, true),
						    function, err)
			  : plan_events(settings, spec, err))
		return -1;
	if (spec->scope.only_watched && scope_names_tasks(&spec->scope))
		add_events(spec, "sched:sched_process_fork");
	return 0;
}

static int check_function(const struct latency_settings *settings, const struct needs *needs,
			  const struct source *source, struct error *err)
{
	const char *probe = settings->options.probe, *function = settings->function;
	char *entry = mem_printf("kprobe:%s|uprobe:%s", probe, probe);
	char *leave = mem_printf("kretprobe:%s|uretprobe:%s", probe, probe);
	char *record =
		mem_printf("--%s %s --%s %s", probe_kind_name(latency_probe_kind(function, false)),
			   function, probe_kind_name(latency_probe_kind(function, true)), function);
	int result = !strchr(function, ':') && needs_met(needs, source, "ftrace:funcgraph_exit")
			     ? 0
			     : needs_check(needs, source, (const char *[]){ entry, leave, nullptr },
					   record, err);

	free(entry);
	free(leave);
	free(record);
	return result;
}

/* Markers are in every recording. */
static int check_span(const struct latency_options *options, const struct needs *needs,
		      const struct source *source, struct error *err)
{
	const char *const sides[] = { options->start, options->end };
	const char *needed[COUNT_OF(sides) + 1] = {};
	struct buf record = {};
	size_t count = 0;

	for (size_t i = 0; i < COUNT_OF(sides); i++) {
		if (span_marker_text(sides[i]))
			continue;
		buf_printf(&record, "%s-e '%s'", count ? " " : "", sides[i]);
		needed[count++] = sides[i];
	}

	int result = needs_check(needs, source, needed, buf_string(&record), err);

	buf_free(&record);
	return result;
}

int latency_check_needs(const struct latency_settings *settings, const struct needs *needs,
			const struct source *source, struct error *err)
{
	const struct latency_kind *kind = settings->options.kind;

	if (kind == &func_kind)
		return check_function(settings, needs, source, err);
	if (kind == &span_kind)
		return check_span(&settings->options, needs, source, err);
	return needs_check(needs, source, kind->needs, kind->record, err);
}

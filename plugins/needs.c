#include "plugins/needs.h"

static bool was_seen(const struct needs *needs, const struct trace *trace, const char *pattern)
{
	vec_for_each(each, &trace->types) {
		const struct event_type *type = *each;

		if (type->serial < needs->seen.len && needs->seen.items[type->serial] &&
		    event_name_matches(pattern, type->system, type->name))
			return true;
	}
	return false;
}

bool needs_met(const struct needs *needs, const struct source *source, const char *choices)
{
	struct strings patterns = {};
	bool met = false;

	strings_split(&patterns, choices, "|");
	vec_for_each(pattern, &patterns)
		vec_for_each(trace, &source->traces)
			met = met || was_seen(needs, *trace, *pattern) ||
			      trace_had_enabled(*trace, *pattern);
	strings_free(&patterns);
	return met;
}

int needs_fail(const struct source *source, const char *lacked, const char *record_options,
	       struct error *err)
{
	const struct source_hints *hints = &source->hints;

	/* No trace lists stacks or calls as enabled, and a trace.dat lists nothing. */
	if (hints->from || hints->to != UINT64_MAX || hints->cpus)
		return fail(err,
			    "the chosen part of the trace has no %s; choose more of it.\n"
			    "If 'ktrace info' shows none in the rest, record them with\n"
			    "  ktrace record %s",
			    lacked, record_options);
	return fail(err, "the trace has no %s; record them with\n  ktrace record %s", lacked,
		    record_options);
}

int needs_fail_graphs(const struct source *source, bool has_returns, const char *function,
		      struct error *err)
{
	char *record = mem_printf("-p function_graph -g %s -e sched:sched_switch", function);

	needs_fail(source,
		   has_returns ? "call graphs, only returns (tracing_thresh was set)"
			       : "call graphs",
		   record, err);
	free(record);
	return -1;
}

int needs_check(const struct needs *needs, const struct source *source, const char *const *needed,
		const char *record_options, struct error *err)
{
	while (*needed && needs_met(needs, source, *needed))
		needed++;
	if (!*needed)
		return 0;

	struct strings patterns = {};
	struct buf lacked = {};

	strings_split(&patterns, *needed, "|");
	vec_for_each(pattern, &patterns)
		buf_printf(&lacked, "%s%s ", pattern == patterns.items ? "" : "or ", *pattern);
	buf_puts(&lacked, "events");
	needs_fail(source, buf_string(&lacked), record_options, err);
	buf_free(&lacked);
	strings_free(&patterns);
	return -1;
}

void needs_free(struct needs *needs)
{
	vec_free(&needs->seen);
}

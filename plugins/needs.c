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
	struct strings patterns = { 0 };
	bool met = false;

	strings_split(&patterns, choices, "|");
	vec_for_each(pattern, &patterns)
		vec_for_each(trace, &source->traces)
			met = met || was_seen(needs, *trace, *pattern) ||
			      trace_had_enabled(*trace, *pattern);
	strings_free(&patterns);
	return met;
}

int needs_check(const struct needs *needs, const struct source *source, const char *const *needed,
		const char *record_options, struct error *err)
{
	while (*needed && needs_met(needs, source, *needed))
		needed++;
	if (!*needed)
		return 0;

	struct strings patterns = { 0 };

	strings_split(&patterns, *needed, "|");
	error_format(err, "the trace has no");
	vec_for_each(pattern, &patterns)
		error_append(err, "%s %s", pattern == patterns.items ? "" : " or", *pattern);
	error_append(err, " events; record them with\n  ktrace record %s", record_options);
	strings_free(&patterns);
	return -1;
}

void needs_free(struct needs *needs)
{
	vec_free(&needs->seen);
}

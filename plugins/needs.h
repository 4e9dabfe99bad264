/* Whether a trace holds the events that a view needs, and what to say if it does not. */
#pragma once

#include "lib/trace/source.h"

/* The types that had an event: a trace.dat declares every format, recorded or not. */
struct needs {
	VEC(bool) seen; /* by serial; all zeroes is empty */
};

/* Show it every event's type, or at least each type once. */
static inline void needs_see(struct needs *needs, const struct event_type *type)
{
	*vec_at(&needs->seen, type->serial) = true;
}

/*
 * After reading: whether any of "system:event|system:glob*|..." had an event or was enabled. An
 * event that was enabled and never happened is an answer, not a lack.
 */
bool needs_met(const struct needs *needs, const struct source *source, const char *choices);
/* Says that the trace lacks such things, and gives the line "ktrace record RECORD_OPTIONS". */
int needs_fail(const struct source *source, const char *lacked, const char *record_options,
	       struct error *err);
/* The same for call graphs, with a line that records those of the function. */
int needs_fail_graphs(const struct source *source, bool has_returns, const char *function,
		      struct error *err);
/* The same for the first of needed, which ends with NULL, that is not met; or else 0. */
int needs_check(const struct needs *needs, const struct source *source, const char *const *needed,
		const char *record_options, struct error *err);
void needs_free(struct needs *needs);

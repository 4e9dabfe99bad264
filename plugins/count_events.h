/* Fills a count table from a trace: from its events, or from the kernel's tables that it holds. */
#pragma once

#include "lib/trace/filter.h"
#include "lib/trace/trace.h"
#include "plugins/count_table.h"

#define COUNT_BY_HOST "host"

/* Set the first two; the rest starts as zeroes. */
struct counter {
	struct count_table table;
	const struct filter *filter; /* or NULL */

	VEC(struct counted_type *) types; /* by serial */
	struct map waiting;		  /* events whose stacks are still to come */
	struct buf key, text;
	bool wants_stacks;
	bool has_events;
	bool has_stacks;
};

/* Whether the trace holds tables that the kernel counted for such events. */
bool counter_finds_tables(const struct counter *counter, const struct trace *trace);
/* Fails, saying that such tables cannot serve the option. */
int counter_refuse(const char *option, const char *word, struct error *err);
/* Show it every event, in order. Fails if one that it counts lacks a field. */
int counter_take(struct counter *counter, const struct event *event, bool is_in_scope,
		 struct error *err);
/* Counts the events that still wait for a stack. */
void counter_settle(struct counter *counter);
void counter_free(struct counter *counter);

/* What a trace holds besides its events: the machine, the formats, the symbols, the clock. */
#pragma once

#include <jansson.h>
#include <stdatomic.h>

#include "lib/base/map.h"
#include "lib/trace/event.h"
#include "lib/trace/symbols.h"
#include "lib/trace/user_names.h"

struct clock_pair {
	uint64_t ts;
	int64_t wall; /* nanoseconds since 1970 */
};

struct trace {
	unsigned long_size; /* 4 or 8, on the traced kernel */
	bool big_endian;
	unsigned cpu_count; /* above every CPU's number */
	bool counts_ns;	    /* false for clocks such as counter and x86-tsc */
	/* Provenance, as an object: docs/file-format.md lists the keys. */
	json_t *meta;

	VEC(struct event_type *) types; /* in the order declared; not all are parsed */
	struct map types_by_id;
	struct symbols symbols;
	struct user_names user_names;
	struct map strings; /* kernel address to char *, from printk_formats, escapes undone */
	VEC(struct clock_pair) clock_pairs; /* by rising ts */

	atomic_size_t spent;	   /* see trace_spend */
	const struct trace *payer; /* the trace whose budget this one shares, or NULL */
};

/* What the tables of one file may cost, in bytes of memory. A real kernel's take under half.
 */
#define TRACE_BUDGET (128 << 20)
#define SYMBOL_COST 64 /* besides its name */

/* The part of a format text between the id and the fields, for types that ktrace makes up. */
extern const char trace_common_fields[];

struct trace *trace_new(unsigned long_size, bool big_endian);
void trace_free(struct trace *trace);

static inline bool trace_swaps(const struct trace *trace)
{
	return trace->big_endian != HOST_IS_BIG_ENDIAN;
}

/*
 * Counts memory, or as much work, against the budget. False once that is used up: the caller then
 * adds no more, and the source fails. Any thread may call it.
 */
bool trace_spend(const struct trace *trace, size_t bytes);

/* Adds a format. If its id is taken, the earlier type stays and is returned. */
struct event_type *trace_declare(struct trace *trace, const char *system, struct bytes text,
				 struct error *err);
/* The parsed type with that id. One that was never declared is made up, with no fields. */
struct event_type *trace_type(struct trace *trace, uint16_t id);
/* The same, but it may have only its names and role so far. */
struct event_type *trace_type_unparsed(struct trace *trace, uint16_t id);
/* The parsed type called "system:name", or NULL. */
struct event_type *trace_type_named(struct trace *trace, const char *full_name);

void trace_add_string(struct trace *trace, uint64_t address, struct bytes text);
/* Adds every line of the kernel's printk_formats file. */
void trace_add_printk_formats(struct trace *trace, struct bytes text);

/* A string of the provenance, or "". */
const char *trace_meta(const struct trace *trace, const char *key);
/* What tells the trace from others that it is merged with: its label, else its host, else "". */
const char *trace_origin(const struct trace *trace);
/* Whether only some tasks were recorded. */
bool trace_is_narrowed(const struct trace *trace);
/* Whether an event that the pattern names was being recorded, even if it never happened. */
bool trace_had_enabled(const struct trace *trace, const char *pattern);

/* In the provenance's "scope", this and a list come last if only some CPUs were recorded. */
#define SCOPE_CPUS ", on CPUs "

void trace_add_clock_pair(struct trace *trace, struct clock_pair pair);
/* Each is false if the trace has no wall clock. */
bool trace_wall_time(const struct trace *trace, uint64_t ts, int64_t *wall);
bool trace_time_at_wall(const struct trace *trace, int64_t wall, uint64_t *ts);

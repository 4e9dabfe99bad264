/* What to capture: filled in from the command line or by a view, and then only read. */
#pragma once

#include "lib/base/cpus.h"
#include "lib/base/options.h"
#include "lib/capture/count_spec.h"
#include "lib/capture/function_spec.h"
#include "lib/capture/probe_spec.h"
#include "lib/capture/section_spec.h"

struct event_request {
	char *pattern;
	char *filter;  /* or NULL */
	char *trigger; /* or NULL */
	bool excludes;
	bool saves_flight; /* it is a --trigger */
	bool optional;	   /* no mistake if this kernel lacks it */
};

/* Which tasks are traced. All zeroes is the whole machine. */
struct scope_spec {
	struct pids pids; /* once the capture has started, as the kernel knows them */
	struct strings comms;
	struct strings cgroups;
	bool command;
	bool no_children;
	/* The whole machine is traced; the tasks only end the capture and are named in the file. */
	bool only_watched;
};

/* A flight recorder leaves events in the kernel, where new ones overwrite the oldest. */
struct flight_spec {
	bool on;
	bool has_trigger; /* an event's trigger switches tracing off, to have the rings saved */
	bool quiet;
	unsigned keep;	   /* files; 0 is all */
	const char *stays; /* under this name, with no process attached; or NULL */
};

/* All zeroes is the defaults. */
struct capture_spec {
	VEC(struct event_request) events;
	const char *tracer;
	struct function_spec functions;
	struct probe_spec probes;
	struct section_spec sections;
	struct count_spec counts;
	struct flight_spec flight;
	struct scope_spec scope;
	bool kernel_stacks;
	bool user_stacks;
	bool notes_stuck_tasks; /* in the provenance, as "stuck" */
	struct cpus cpus;
	uint64_t buffer_bytes; /* per CPU */
	const char *clock;
	const char *instance_name;
	struct strings trace_options; /* as trace_options takes them */
	unsigned realtime_priority;   /* of the threads that drain */

	char **command;
	const char *user; /* to run the command as */
	bool command_to_stderr;
	uint64_t duration;
	uint64_t max_size;

	const char *output; /* NULL: only a live view reads it */
	bool live;
	char **command_line; /* for the provenance */
};

struct event_request *spec_add_events(struct capture_spec *spec, const char *pattern);
void spec_free(struct capture_spec *spec);

static inline bool scope_names_tasks(const struct scope_spec *scope)
{
	return scope->pids.len || scope->comms.len || scope->cgroups.len || scope->command;
}

static inline bool scope_is_narrowed(const struct scope_spec *scope)
{
	return scope_names_tasks(scope) && !scope->only_watched;
}

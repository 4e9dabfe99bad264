/* What the latency view was asked for, and what that takes from a kernel or a file. */
#pragma once

#include "latency/latency.h"
#include "plugins/needs.h"
#include "plugins/sections.h"

struct latency_settings {
	struct latency_options options;
	struct section_options sections;
	const char *function; /* as typed: NAME or BINARY:NAME */
	struct probe_spec probes;
};

extern const struct view latency_view;

int latency_plan(void *settings, const struct view_request *request, struct capture_spec *spec,
		 struct error *err);
int latency_run(void *settings, const struct view_request *request, struct source *source,
		struct error *err);
/* Fails, with the line that records them, if the trace lacks the kind's events. */
int latency_check_needs(const struct latency_settings *settings, const struct needs *needs,
			const struct source *source, struct error *err);

/* An option that a tracer cannot serve, since it keeps only the worst sections; or NULL. */
static inline const char *latency_option_for_events(const struct latency_options *options)
{
	return options->interval ? "--interval"
	       : options->heat	 ? "--format svg"
	       : options->by	 ? "--by"
				 : nullptr;
}

static inline enum probe_kind latency_probe_kind(const char *function, bool on_return)
{
	if (strchr(function, ':'))
		return on_return ? PROBE_URETPROBE : PROBE_UPROBE;
	return on_return ? PROBE_KRETPROBE : PROBE_KPROBE;
}

/* The kernel's latency tracers, as the latency view uses them: the worst sections, as cards. */
#pragma once

#include "lib/trace/family.h"
#include "plugins/view.h"

struct section_options {
	const char
		*tracer; /* wakeup, wakeup_rt, wakeup_dl, irqsoff, preemptoff or preemptirqsoff */
	unsigned top;
	uint64_t threshold; /* keep every section above it; 0: keep the top ones */
	bool functions;
	bool verbose;
};

/*
 * Asks for the tracer, if this kernel has it. has_fallback: events measure the same thing, so a
 * tracer that is in use is a note rather than a failure.
 */
void sections_plan(const struct section_options *options, bool has_fallback,
		   struct capture_spec *spec);

struct sections *sections_new(const struct section_options *options);
void sections_free(struct sections *sections);
/* Takes an event whose type's system is "ktrace". Sections of tasks outside the family are dropped.
 */
void sections_take(struct sections *sections, const struct event *event,
		   const struct family *family);
/* Whether this tracer ran in the trace, with or without finding a section. Ask after reading. */
bool sections_were_traced(const struct sections *sections, const struct trace *trace);
/* The cards, worst first, each with at least ns, ts, cpu, pid and comm. The caller owns the array.
 */
json_t *sections_json(const struct sections *sections, const struct trace *trace);
/* The same cards as text, and where sections can have been missed. */
void sections_put_text(const struct sections *sections, const struct trace *trace, struct buf *out);
/* Where sections can have been missed, as an array of sentences that the caller owns. */
json_t *sections_caveats(const struct sections *sections, const struct trace *trace);

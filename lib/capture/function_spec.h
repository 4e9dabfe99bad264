/* Which kernel functions to trace. Set capture_spec.tracer to one of the two tracers as well. */
#pragma once

#include "lib/base/mem.h"

#define FUNCTION_TRACER "function"
#define GRAPH_TRACER "function_graph"

/*
 * The lists hold patterns: see lib/trace/function_names.h. To time some functions alone, use the
 * graph tracer with only: that is cheap, and changes no setting that other users share. A latency
 * tracer obeys only and never.
 */
struct function_spec {
	struct strings only;
	struct strings never; /* for the graph tracer, nor what they call */
	struct strings roots; /* graph tracer: these, and what they call */
	unsigned max_depth;   /* graph tracer; 0 is no limit */
	bool stacks;	      /* function tracer */
	bool needs_interrupts;
	/* Trace do_sys_openat2 in place of do_sys_open, and so on, with a note that says so. */
	bool follows_successors;
	bool roots_may_hold_a_command; /* as they were several words, with no -- after them */
};

static inline void function_spec_free(struct function_spec *spec)
{
	strings_free(&spec->only);
	strings_free(&spec->never);
	strings_free(&spec->roots);
}

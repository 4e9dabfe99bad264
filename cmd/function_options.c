#include "cmd/capture_options.h"

#define IN_SPEC(field) offsetof(struct capture_options, spec.functions.field)

const struct option_row function_options[] = {
	{ 'l', "function", "FUNC", "with -p function or function_graph: a name, glob or :mod:NAME",
	  option_list, IN_SPEC(only) },
	{ 'n', "not-function", "FUNC", "not this one; in a graph, nor what it calls", option_list,
	  IN_SPEC(never) },
	{ 'g', "graph-function", "FUNC", "with -p function_graph: this one and what it calls",
	  option_list, IN_SPEC(roots) },
	{ 0, "max-graph-depth", "N", "levels of a graph", option_count, IN_SPEC(max_depth) },
	{ 0, "depth", "N", nullptr, option_count, IN_SPEC(max_depth) },
	{ 0, "func-stack", nullptr, "with -p function and -l: a stack after each call", option_flag,
	  IN_SPEC(stacks) },
	{},
};

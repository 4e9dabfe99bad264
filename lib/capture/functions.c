/* The part of a capture that drives the function and function_graph tracers. */
#include <errno.h>
#include <fcntl.h>

#include "lib/base/digits.h"
#include "lib/base/io.h"
#include "lib/base/json.h"
#include "lib/base/units.h"
#include "lib/capture/function_list.h"
#include "lib/capture/graph_settings.h"
#include "lib/capture/kernel.h"
#include "lib/capture/session.h"
#include "lib/capture/toplevel.h"

/* A stack costs microseconds, and a busy CPU calls some hundred functions in one. */
#define STACK_FUNCTION_LIMIT 2000
#define STACK_OPTION "options/func_stack_trace"
#define TICKS_PER_WATCH 5

struct functions {
	bool is_function, is_graph, stacks;
	char *only, *never; /* for the instance's lists; NULL leaves one empty */
	struct graph_settings graph;
	unsigned ticks;
};

static int check_usage(const struct capture_spec *spec, const struct functions *functions,
		       struct error *err)
{
	const struct function_spec *asked = &spec->functions;

	if ((asked->roots.len || asked->max_depth) && !functions->is_graph)
		return fail_usage(err, "%s needs -p function_graph",
				  asked->roots.len ? "-g" : "--max-graph-depth");
	if ((asked->only.len || asked->never.len) && !spec->tracer)
		return fail_usage(err, "-l and -n need -p function or -p function_graph");
	if (functions->stacks && !functions->is_function)
		return fail_usage(err, "--func-stack needs -p function");
	if (functions->stacks && !asked->only.len)
		return fail_usage(err, "a stack for every function would freeze the machine; "
				       "name some with -l");
	return 0;
}

/* Leaves the kernel's list in *text, and a copy in the provenance. Returns the count, or -1. */
static int resolve(struct capture *capture, struct function_list list,
		   const struct strings *patterns, const char *key, char **text, struct error *err)
{
	int result = 0;

	for (size_t i = 0; i < patterns->len && !result; i++)
		result = function_list_add(&list, patterns->items[i], err);
	if (!result && list.lines.len) {
		json_t *lines = json_array();

		vec_for_each(line, &list.lines)
			json_array_append_new(lines, json_text(*line));
		json_object_set_new(capture->trace->meta, key, lines);
		*text = function_list_text(&list);
	}
	strings_free(&list.lines);
	return result ? -1 : (int)list.count;
}

static int resolve_all(struct capture *capture, struct functions *functions,
		       const struct strings *available, struct error *err)
{
	const struct function_spec *asked = &capture->spec->functions;
	enum successor_use use = asked->follows_successors ? SUCCESSORS_FOLLOWED : SUCCESSORS_ADDED;
	struct function_list only = { .available = available,
				      .takes_modules = true,
				      .successors = use };
	struct function_list roots = { .available = available, .successors = use };
	struct function_list never = { .available = available,
				       .takes_modules = !functions->is_graph };
	char **never_text =
		functions->is_graph ? &functions->graph.wanted[GRAPH_NEVER] : &functions->never;
	int count = resolve(capture, only, &asked->only, "functions", &functions->only, err);

	if (count < 0)
		return -1;
	if (resolve(capture, roots, &asked->roots, "graph_functions",
		    &functions->graph.wanted[GRAPH_ROOTS], err) < 0) {
		if (asked->roots_may_hold_a_command)
			error_append(err, "\nif that is a command to run, put -- before it");
		return -1;
	}
	if (resolve(capture, never, &asked->never, "functions_left_out", never_text, err) < 0)
		return -1;
	if (functions->stacks && count > STACK_FUNCTION_LIMIT)
		return fail(err,
			    "a stack for each of %s functions would freeze the machine; narrow -l "
			    "to %s or fewer",
			    human_count(count).text, human_count(STACK_FUNCTION_LIMIT).text);
	return 0;
}

static int check(struct capture *capture, void *state, struct error *err)
{
	const struct capture_spec *spec = capture->spec;
	const struct function_spec *asked = &spec->functions;
	struct functions *functions = state;
	struct strings available = {};

	functions->is_function = spec->tracer && !strcmp(spec->tracer, FUNCTION_TRACER);
	functions->is_graph = spec->tracer && !strcmp(spec->tracer, GRAPH_TRACER);
	functions->stacks = asked->stacks;
	vec_for_each(option, &spec->trace_options)
		functions->stacks |=
			strstr(*option, "func_stack_trace") && !strstr(*option, "nofunc");
	if (check_usage(spec, functions, err))
		return -1;
	if (functions->is_function || functions->is_graph) {
		capture->traces_functions = capture->needs_symbols = true;
		capture->tracer_is_driven = true;
		if (kernel_check_function_hooks(err))
			return -1;
	}
	if (asked->max_depth) {
		functions->graph.wanted[GRAPH_DEPTH] = mem_printf("%u", asked->max_depth);
		json_object_set_new(capture->trace->meta, "max_graph_depth",
				    json_integer(asked->max_depth));
	}
	if (!asked->only.len && !asked->never.len && !asked->roots.len)
		return 0;

	bool failed = kernel_functions(&available, err) ||
		      resolve_all(capture, functions, &available, err);

	strings_free(&available);
	return failed ? -1 : 0;
}

/* What a tracer's option must be for the records to mean what ktrace takes them to. */
static const struct tracer_option {
	const char *file;
	const char *value;
	const char *harm;
	bool of_graph;
	bool only_for_interrupts;
} tracer_options[] = {
	{ STACK_OPTION, "0", "adds a stack to every call", false, false },
	{ "options/func-no-repeats", "0", "drops repeated calls", false, false },
	{ "options/sleep-time", "1", "takes sleep out of durations", true, false },
	{ "options/funcgraph-retaddr", "0", "changes the records", true, false },
	{ "options/funcgraph-irqs", "1", "hides interrupts", true, true },
};

static int settle_option(const struct capture *capture, const struct tracer_option *option,
			 struct error *err)
{
	char *now = instance_read(capture->instance, option->file);
	bool differs = now && *now != *option->value;

	free(now);
	if (!differs)
		return 0;
	if (capture->instance->borrowed || !instance_shares_tracer_options())
		return instance_write(capture->instance, option->file, option->value, err);
	if (option->only_for_interrupts && !capture->spec->functions.needs_interrupts)
		return 0;
	return fail(err,
		    "someone has changed %s, which %s in every instance.\nIf nobody needs it: echo "
		    "%s > %s/%s",
		    option->file, option->harm, option->value, kernel_tracefs_path(), option->file);
}

static int prepare(struct capture *capture, void *state, struct error *err)
{
	struct functions *functions = state;
	/* Before this release, only the top level has the graph tracer. */
	bool borrows = functions->is_graph && !kernel_is_at_least(6, 11);

	if (borrows &&
	    (toplevel_lock(capture->undo, "top-level", err) || toplevel_check_idle(err))) {
		if (err->code == EBUSY)
			error_prefix(err, "this kernel traces call graphs only at the top level of "
					  "tracefs, and ");
		return -1;
	}
	if (functions->is_graph && graph_settings_take(&functions->graph, capture->undo, err))
		return -1;
	if (borrows && capture->spec->instance_name)
		note("this kernel traces call graphs only at the top level, so there is no "
		     "instance %s",
		     capture->spec->instance_name);
	return borrows && !(capture->instance = instance_borrow(capture->undo, err)) ? -1 : 0;
}

/* To the kernel an empty list means every function. */
static int write_list(const struct instance *instance, const char *file, const char *text,
		      struct error *err)
{
	char first = 0;

	if (!text)
		return 0;

	int fd = instance_write(instance, file, text, err)
			 ? -1
			 : instance_open(instance, file, O_RDONLY, err);

	if (fd < 0)
		return -1;
	io_read(fd, &first, 1, -1);
	io_close(&fd);
	return first && first != '#' ? 0 : fail(err, "the kernel left %s empty", file);
}

/*
 * Where the option is shared, the next user of the function tracer would get a stack on every call.
 * It picks an instance's callback when it is set there, so the top level can clear it again.
 */
static int add_stacks(struct capture *capture, struct error *err)
{
	if (!instance_shares_tracer_options())
		return instance_write(capture->instance, STACK_OPTION, "1", err);
	if (undo_add(capture->undo, UNDO_WRITE, STACK_OPTION, "0", err) ||
	    instance_write(capture->instance, STACK_OPTION, "1", err) ||
	    instance_write(nullptr, STACK_OPTION, "0", err))
		return -1;
	undo_cancel_last(capture->undo);
	return 0;
}

static int configure(struct capture *capture, void *state, struct error *err)
{
	const struct instance *instance = capture->instance;
	const struct functions *functions = state;

	if (write_list(instance, "set_ftrace_filter", functions->only, err) ||
	    write_list(instance, "set_ftrace_notrace", functions->never, err))
		return -1;
	if (!functions->is_function && !functions->is_graph)
		return 0;
	for (size_t i = 0; i < COUNT_OF(tracer_options); i++)
		if (tracer_options[i].of_graph == functions->is_graph &&
		    settle_option(capture, &tracer_options[i], err))
			return -1;
	if (!instance_write(instance, "current_tracer", capture->spec->tracer, err))
		return functions->stacks ? add_stacks(capture, err) : 0;
	if (err->code == EBUSY && instance->borrowed)
		toplevel_explain_busy(err);
	return -1;
}

static int leave_out_recorder(struct capture *capture, struct error *err)
{
	struct buf pids = {};

	if (scope_is_narrowed(&capture->spec->scope) ||
	    !instance_has(capture->instance, "set_ftrace_notrace_pid"))
		return 0;
	vec_for_each(pid, &capture->own_pids)
		buf_printf(&pids, "%d ", *pid);

	int result = instance_append(capture->instance, "set_ftrace_notrace_pid", buf_string(&pids),
				     err);

	buf_free(&pids);
	return result;
}

static int enable(struct capture *capture, void *state, struct error *err)
{
	const struct functions *functions = state;

	return functions->is_function || functions->is_graph ? leave_out_recorder(capture, err) : 0;
}

static int tick(struct capture *capture, void *state, struct error *err)
{
	struct functions *functions = state;

	if (!functions->is_graph || ++functions->ticks % TICKS_PER_WATCH)
		return 0;
	return graph_settings_watch(&functions->graph, capture->instance, err);
}

static int finish(struct capture *capture, void *state, struct error *err)
{
	const struct capture_spec *spec = capture->spec;
	struct functions *functions = state;

	if (!capture->result.totals.kept && !spec->live &&
	    (spec->functions.only.len || spec->functions.roots.len))
		strings_add(&capture->result.remarks, "a function can be listed and yet never run, "
						      "if its callers have it inlined; "
						      "try one of them");
	if (!functions->is_graph || capture->failed)
		return 0;
	/* The file is sound all the same, so it must be finished. */
	capture_keep_failure(capture,
			     graph_settings_watch(&functions->graph, capture->instance, err), err);
	return 0;
}

static void release(struct capture *, void *state)
{
	struct functions *functions = state;

	free(functions->only);
	free(functions->never);
	graph_settings_free(&functions->graph);
}

const struct capture_part functions_part = {
	.state_size = sizeof(struct functions),
	.check = check,
	.prepare = prepare,
	.configure = configure,
	.enable = enable,
	.tick = tick,
	.finish = finish,
	.release = release,
};

/* ktrace graph: each call of a function as a tree with times, and where the time went in all. */
#include "latency/histogram.h"
#include "lib/base/units.h"
#include "lib/base/wrap.h"
#include "lib/capture/function_list.h"
#include "lib/capture/kallsyms.h"
#include "lib/capture/kernel.h"
#include "plugins/graph_merge.h"
#include "plugins/graph_print.h"
#include "plugins/needs.h"
#include "plugins/view.h"

#define CALLEES_SHOWN 10
#define EXPLAINED_LIMIT 3
#define FLUSH_AT (256 << 10)

struct graph_options {
	unsigned depth;
	uint64_t threshold;
	bool summary;
	bool interrupts;
};

struct graph {
	const struct graph_options *options;
	const struct view_request *request;
	struct source *source;
	struct strings patterns; /* the operands and their successors */
	struct family family;
	struct trees trees;
	size_t roots_told;
	bool picks_cpus;

	struct histogram durations;
	struct merged merged;
	VEC(struct tree *) slowest; /* with --top; the slowest first */
	uint64_t faster, cut, unfinished, printed;
	struct loss loss;
	struct buf out;
};

#define IN_OPTIONS(field) offsetof(struct graph_options, field)

static const struct option_row options[] = {
	{ 0, "depth", "N", "levels to show; 1 is the function alone", option_count,
	  IN_OPTIONS(depth) },
	{ 0, "max-graph-depth", "N", nullptr, option_count, IN_OPTIONS(depth) },
	{ 0, "threshold", "TIME", "only calls slower than this, such as 100us", option_duration,
	  IN_OPTIONS(threshold) },
	{ 0, "summary", nullptr, "no single calls, but one merged tree", option_flag,
	  IN_OPTIONS(summary) },
	{ 0, "irqs", nullptr, "show the interrupts that came during a call", option_flag,
	  IN_OPTIONS(interrupts) },
	{},
};

static int check(void *settings, const struct view_request *request, struct error *err)
{
	const struct graph_options *asked = settings;

	if (asked->summary && request->top)
		return fail_usage(err, "--top picks single calls, and --summary shows none; narrow "
				       "it with --threshold or --depth");
	if (request->live && !request->operands.len)
		return fail_usage(
			err,
			"name a kernel function, as in: ktrace graph vfs_read -- cat /etc/passwd");
	return 0;
}

static int plan(void *settings, const struct view_request *request, struct capture_spec *spec,
		struct error *err)
{
	const struct graph_options *asked = settings;

	if (!kallsyms_are_visible())
		return fail(err, "/proc/kallsyms hides the kernel's addresses, so no call could be "
				 "named; " KALLSYMS_REMEDY);
	spec->tracer = GRAPH_TRACER;
	vec_for_each(operand, &request->operands)
		strings_split(&spec->functions.roots, *operand, ",");
	if (!spec->functions.roots.len)
		return fail_usage(err, "the function's name is empty");
	spec->functions.max_depth = asked->depth;
	spec->functions.needs_interrupts = asked->interrupts;
	spec->functions.follows_successors = true;
	spec->functions.roots_may_hold_a_command = request->operands.len > 1 && !spec->command;
	spec->scope.command |= spec->command && !scope_names_tasks(&spec->scope);
	/* It tells sleep from work, also below the last level of a tree. */
	spec_add_events(spec, "sched:sched_switch")->optional = true;
	return 0;
}

static void put_tree(struct graph *graph, const struct tree *tree)
{
	const struct function_names *names = &graph->trees.calls.names;
	enum result_format format = graph->request->format;

	graph->printed++;
	if (format == FORMAT_TEXT) {
		tree_put_text(&graph->out, tree, names);
	} else if (format == FORMAT_CSV) {
		buf_puts(&graph->out, graph->printed == 1 ? TREE_CSV_HEADING : "");
		tree_put_csv(&graph->out, tree, names, graph->printed);
	} else if (format == FORMAT_JSON) {
		buf_puts(&graph->out, graph->printed == 1 ? "{\"trees\":[" : ",");
		tree_put_json(&graph->out, tree, names);
	} else {
		tree_put_json(&graph->out, tree, names);
		buf_putc(&graph->out, '\n');
	}
}

static bool keep_if_slow(struct graph *graph, struct tree *tree)
{
	size_t at = graph->slowest.len;

	while (at && tree_ns(graph->slowest.items[at - 1]) < tree_ns(tree))
		at--;
	if (at == graph->request->top)
		return false;
	vec_push(&graph->slowest, tree);
	memmove(graph->slowest.items + at + 1, graph->slowest.items + at,
		(graph->slowest.len - 1 - at) * sizeof(struct tree *));
	graph->slowest.items[at] = tree;
	if (graph->slowest.len > graph->request->top)
		tree_free(graph->slowest.items[--graph->slowest.len]);
	return true;
}

static bool take_tree(void *context, struct tree *tree)
{
	struct graph *graph = context;
	bool whole = tree->end == CALL_RETURNED;
	bool slow = !graph->options->threshold || tree_ns(tree) > graph->options->threshold;

	if (graph->picks_cpus && !cpus_has(graph->request->cpus, tree->first_cpu))
		return false;
	graph->cut += tree->end == CALL_CUT;
	graph->unfinished += tree->end == CALL_UNFINISHED;
	graph->faster += whole && !slow;
	if (whole && slow) {
		histogram_add(&graph->durations, tree_ns(tree));
		merged_add(&graph->merged, tree);
	}
	if (!slow || graph->options->summary)
		return false;
	if (graph->request->top)
		return whole && keep_if_slow(graph, tree);
	put_tree(graph, tree);
	return false;
}

/* A live capture has said so already. */
static void tell_successors(struct graph *graph)
{
	const struct trees *trees = &graph->trees;

	for (; graph->roots_told < trees->roots_seen.len; graph->roots_told++) {
		const char *name = function_name(&trees->calls.names,
						 trees->roots_seen.items[graph->roots_told]);

		vec_for_each(pattern, &graph->patterns) {
			char *successor = function_successor(*pattern);

			if (successor && function_matches(successor, name))
				note("following %s, which does the work of %s on this kernel", name,
				     *pattern);
			free(successor);
		}
	}
}

static int take_batch(void *context, const struct batch *batch, struct error *err)
{
	struct graph *graph = context;

	batch_for_each(event, batch)
		if (unlikely(event_is_gap(event)))
			loss_add(&graph->loss, event);
	trees_follow(&graph->trees, batch);
	if (!graph->request->live)
		tell_successors(graph);
	return graph->source->streaming || graph->out.len > FLUSH_AT
		       ? result_flush(&graph->out, err)
		       : 0;
}

/* Those that had calls; if none had, those that were traced or asked for. */
static json_t *list_functions(const struct graph *graph)
{
	json_t *traced = json_object_get(graph->source->traces.items[0]->meta, "graph_functions");
	const struct trees *trees = &graph->trees;

	if (!trees->roots_seen.len && graph->request->live && json_is_array(traced))
		return json_incref(traced);

	json_t *list = json_array();

	vec_for_each(root, &trees->roots_seen)
		json_array_append_new(list, json_text(function_name(&trees->calls.names, *root)));
	for (size_t i = 0; !trees->roots_seen.len && i < graph->request->operands.len; i++)
		json_array_append_new(list, json_text(graph->request->operands.items[i]));
	return list;
}

static void put_figures(struct graph *graph)
{
	const struct histogram *durations = &graph->durations;
	json_t *functions = list_functions(graph);
	size_t count = json_array_size(functions);
	struct buf *out = &graph->out;
	size_t start = out->len;

	for (size_t i = 0; i < count && count <= 4; i++)
		buf_printf(out, "%s%s", i ? ", " : "",
			   json_string_value(json_array_get(functions, i)));
	if (!count || count > 4)
		buf_printf(out, "%zu functions", count);
	buf_putc(out, ':');

	size_t space = out->len;

	buf_printf(out, " %s call%s", human_count(durations->count).text, plural(durations->count));
	if (graph->options->threshold)
		buf_printf(out, " slower than %s (of %s)",
			   human_duration(graph->options->threshold).text,
			   human_count(durations->count + graph->faster).text);
	if (durations->count)
		buf_printf(out, ", p50 %s, p99 %s, max %s, total %s",
			   human_duration(histogram_percentile(durations, 0.5)).text,
			   human_duration(histogram_percentile(durations, 0.99)).text,
			   human_duration(durations->most).text,
			   human_duration(durations->sum).text);
	if (out->len - start > PAGE_WIDTH)
		out->data[space] = '\n';
	buf_putc(out, '\n');
	if (graph->cut || graph->unfinished)
		buf_printf(out, "not counted: %s cut by lost events, %s unfinished\n",
			   human_count(graph->cut).text, human_count(graph->unfinished).text);
	json_decref(functions);
}

static void put_table(struct graph *graph)
{
	static const struct table_column paths[] = {
		{ "calls", "CALLS", CELL_COUNT },	  { "total_ns", "TOTAL", CELL_DURATION },
		{ "percent", "SHARE", CELL_PERCENT },	  { "self_ns", "SELF", CELL_DURATION },
		{ "asleep_ns", "ASLEEP", CELL_DURATION }, { "depth", nullptr, CELL_NUMBER },
		{ "function", "FUNCTION", CELL_TEXT },	  {},
	};
	static const struct table_column callees[] = {
		{ "self_ns", "SELF", CELL_DURATION },
		{ "percent", "SHARE", CELL_PERCENT },
		{ "total_ns", "TOTAL", CELL_DURATION },
		{ "asleep_ns", "ASLEEP", CELL_DURATION },
		{ "calls", "CALLS", CELL_COUNT },
		{ "function", "FUNCTION", CELL_TEXT },
		{},
	};
	const struct function_names *names = &graph->trees.calls.names;
	enum result_format format = graph->request->format;
	bool summary = graph->options->summary;
	json_t *rows = summary ? merged_paths(&graph->merged, names, format == FORMAT_TEXT)
			       : merged_callees(&graph->merged, names, CALLEES_SHOWN);

	table_put(&graph->out, summary ? paths : callees, rows, format);
	json_decref(rows);
}

static void put_json_summary(struct graph *graph)
{
	const struct function_names *names = &graph->trees.calls.names;
	const struct histogram *durations = &graph->durations;
	bool ends_trees = graph->request->format == FORMAT_JSON && graph->printed;
	json_t *summary =
		json_pack("{so so so so so so so so so}", "functions", list_functions(graph),
			  "calls", json_count(durations->count), "p50_ns",
			  json_count(histogram_percentile(durations, 0.5)), "p99_ns",
			  json_count(histogram_percentile(durations, 0.99)), "max_ns",
			  json_count(durations->most), "total_ns", json_count(durations->sum),
			  "below_threshold", json_count(graph->faster), "cut",
			  json_count(graph->cut), "unfinished", json_count(graph->unfinished));

	result_set_loss(summary, &graph->loss);
	json_object_set_new(summary, "callees",
			    merged_callees(&graph->merged, names, CALLEES_SHOWN));
	if (graph->options->summary)
		json_object_set_new(summary, "merged", merged_paths(&graph->merged, names, false));
	if (graph->request->format == FORMAT_JSON && !ends_trees)
		json_object_set_new(summary, "trees", json_array());
	buf_puts(&graph->out, ends_trees ? "]" : "");

	size_t brace = graph->out.len;

	json_put_line(&graph->out, summary);
	/* The trees, which went out as they came, have opened the object. */
	if (ends_trees)
		graph->out.data[brace] = ',';
}

static void put_summary(struct graph *graph)
{
	enum result_format format = graph->request->format;

	vec_for_each(tree, &graph->slowest)
		put_tree(graph, *tree);
	if (format == FORMAT_JSON || format == FORMAT_JSONL) {
		put_json_summary(graph);
	} else if (format == FORMAT_TEXT) {
		put_figures(graph);
		if (graph->durations.count)
			put_table(graph);
	} else if (graph->options->summary) {
		put_table(graph);
	} else if (!graph->printed) {
		buf_puts(&graph->out, TREE_CSV_HEADING);
	}
}

static void explain_no_calls(const struct graph *graph)
{
	const struct function_names *names = &graph->trees.calls.names;
	const struct view_request *request = graph->request;
	json_t *functions = list_functions(graph);
	struct strings known = {};
	struct error text;

	if (request->live)
		kernel_functions(&known, &text);
	for (size_t i = 0; !request->live && i < intern_count(&names->names); i++)
		strings_add(&known, function_name(names, i));
	/* What was asked for is no suggestion, though its successor was followed in its place. */
	vec_for_each(name, &known)
		if (strings_contain(&request->operands, *name))
			**name = 0;
	for (size_t i = 0; i < MIN(json_array_size(functions), EXPLAINED_LIMIT); i++) {
		const char *name = json_string_value(json_array_get(functions, i));

		error_format(&text,
			     "no call of %s was seen. Likely reasons:\n  - nothing called it %s\n  "
			     "- %s\n"
			     "  - another function does the work",
			     name,
			     scope_names_tasks(request->scope)
				     ? "in the chosen tasks; a kernel thread may"
				     : "in that time",
			     request->live
				     ? "its callers have it inlined, so that this copy never runs"
				     : "it is inlined, or the recording's filters left it out");
		function_suggest(&known, name, &text);
		note("%s", text.text);
	}
	json_decref(functions);
	strings_free(&known);
}

static int conclude(struct graph *graph, struct error *err)
{
	const struct view_request *request = graph->request;
	const struct calls *calls = &graph->trees.calls;

	if (!request->live && !calls->entries &&
	    strcmp(trace_meta(graph->source->traces.items[0], "tracer"), GRAPH_TRACER) != 0)
		return needs_fail_graphs(
			graph->source, calls->lone_exits,
			request->operands.len ? request->operands.items[0] : "FUNC", err);
	put_summary(graph);
	if (result_flush(&graph->out, err))
		return -1;
	note_loss(&graph->loss, "calls in them are missing or cut");
	if (!graph->trees.roots_seen.len)
		explain_no_calls(graph);
	return 0;
}

static int run(void *settings, const struct view_request *request, struct source *source,
	       struct error *err)
{
	struct graph graph = { .options = settings, .request = request, .source = source };

	graph.picks_cpus = cpus_count(request->cpus);
	function_patterns_add(&graph.patterns, &request->operands);
	family_init(&graph.family, &request->scope->pids, !request->scope->no_children,
		    source->traces.items[0]);
	graph.trees = (struct trees){
		.roots = &graph.patterns,
		.max_depth = graph.options->depth,
		.with_interrupts = graph.options->interrupts,
		/* Without -p, and live, the kernel has chosen the tasks. */
		.family = request->live || !request->scope->pids.len ? nullptr : &graph.family,
		.take = take_tree,
		.context = &graph,
	};

	int result = source_each(source, take_batch, &graph, err);

	trees_finish(&graph.trees);
	if (!result)
		result = conclude(&graph, err);
	vec_for_each(tree, &graph.slowest)
		tree_free(*tree);
	vec_free(&graph.slowest);
	trees_free(&graph.trees);
	merged_free(&graph.merged);
	histogram_free(&graph.durations);
	family_free(&graph.family);
	strings_free(&graph.patterns);
	buf_free(&graph.out);
	return result;
}

const struct view graph_view = {
	.name = "graph",
	.usage = "[options] FUNC... [-- COMMAND]",
	.summary = "show each call of a kernel function as a tree with times",
	.examples = "ktrace graph do_sys_open -- cat /etc/passwd\n"
		    "ktrace graph vfs_fsync_range -p 1234 --threshold 5ms --depth 4\n"
		    "ktrace graph tcp_sendmsg --duration 10s --summary\n"
		    "ktrace graph vfs_read -i trace.ktr --top 3",
	.options = options,
	.settings_size = sizeof(struct graph_options),
	.most_operands = SIZE_MAX,
	.applies_cpus = true,
	.check = check,
	.plan = plan,
	.run = run,
};

/* A flame graph of time in calls, of time off the CPUs, or of the stacks of events. */
#include <unistd.h>

#include "lib/base/units.h"
#include "plugins/flame_sources.h"
#include "plugins/flame_stacks.h"

#define DEFAULT_TOP 20

struct flame_settings {
	bool offcpu;
	unsigned letters;
	struct strings roots;
	struct strings events;
};

static const struct option_row options[] = {
	{ 0, "offcpu", nullptr, "time off the CPUs; live, the default", option_flag,
	  offsetof(struct flame_settings, offcpu) },
	{ 0, "state", "LIST", STATE_OPTION_HELP, absence_letters_set,
	  offsetof(struct flame_settings, letters) },
	{ 'g', "graph", "FUNCTION", "time in this kernel function and what it calls", option_list,
	  offsetof(struct flame_settings, roots) },
	{ 'e', "event", "EVENT", "the stacks of this event, by count", option_list,
	  offsetof(struct flame_settings, events) },
	{},
};

static int check(void *data, const struct view_request *request, struct error *err)
{
	const struct flame_settings *settings = data;

	if ((settings->offcpu || settings->letters) + !!settings->roots.len +
		    !!settings->events.len >
	    1)
		return fail_usage(err, "a flame graph is of one thing: choose --offcpu, -g or -e");
	if (!request->format_named && isatty(STDOUT_FILENO))
		return fail_usage(
			err,
			"the picture goes to standard output: add '> flame.svg', or --format text");
	return 0;
}

static int plan(void *data, const struct view_request *request, struct capture_spec *spec,
		struct error *)
{
	struct flame_settings *settings = data;

	spec->command_to_stderr |= !request->format_named;
	if (settings->roots.len) {
		spec->tracer = GRAPH_TRACER;
		vec_for_each(root, &settings->roots)
			strings_add(&spec->functions.roots, *root);
		spec->functions.follows_successors = true;
		spec->scope.command |= spec->command && !scope_names_tasks(&spec->scope);
	} else if (settings->events.len) {
		vec_for_each(pattern, &settings->events)
			spec_add_events(spec, *pattern);
		spec_add_events(spec, "sched:sched_process_fork");
		spec->kernel_stacks = spec->user_stacks = true;
	} else {
		settings->offcpu = true;
		absences_plan(spec);
	}
	return 0;
}

/* What was asked for; else the first that the trace can give. */
static enum flame_kind choose_kind(const struct flame_sources *sources)
{
	if (!sources->wanted[FLAME_OFFCPU])
		return sources->wanted[FLAME_GRAPH] ? FLAME_GRAPH : FLAME_EVENTS;
	if (sources->calls.entries)
		return FLAME_GRAPH;
	return sources->trees[FLAME_EVENTS].nodes.len ? FLAME_EVENTS : FLAME_OFFCPU;
}

static int check_trace(const struct flame_sources *sources, enum flame_kind kind, bool live,
		       struct error *err)
{
	static const char *const calls[] = { "ftrace:funcgraph_entry", nullptr };
	static const char *const stacks[] = { "ftrace:kernel_stack|ftrace:user_stack", nullptr };
	const struct states *states = &sources->absences.states;
	const struct source *source = states->source;

	if (kind == FLAME_GRAPH)
		return live ? 0
			    : needs_check(&sources->needs, source, calls,
					  "-p function_graph -g FUNCTION", err);
	if (kind == FLAME_OFFCPU && task_times_check(states, &sources->needs, OFFCPU_EVENTS, err))
		return -1;

	struct buf record = {};
	int result = 0;

	vec_for_each(pattern, sources->events)
		buf_printf(&record, "-e '%s' ", *pattern);
	buf_puts(&record, kind == FLAME_OFFCPU ? OFFCPU_EVENTS : "-T --user-stack");
	vec_for_each(pattern, sources->events)
		result = result ||
			 needs_check(&sources->needs, source, (const char *[]){ *pattern, nullptr },
				     buf_string(&record), err);
	if (!result && !live)
		result = needs_check(&sources->needs, source, stacks, buf_string(&record), err);
	buf_free(&record);
	return result ? -1 : 0;
}

static void put_picture(struct buf *out, const struct flame_tree *tree, enum flame_kind kind,
			const struct loss *loss)
{
	static const char *const titles[] = { "Time in kernel functions", "Stacks of events",
					      "Time off the CPUs" };
	struct buf caption = {};
	uint64_t total = 0;

	vec_for_each(node, &tree->nodes)
		total += node->self;
	buf_printf(&caption, "%s in all. Tasks are blue, user code is green, the kernel orange.",
		   (tree->counts_ns ? human_duration : human_count)(total).text);
	if (loss->gaps) {
		buf_putc(&caption, ' ');
		loss_put(&caption, loss);
		buf_puts(&caption, ", so it is incomplete.");
	}
	flame_put_svg(out, tree, titles[kind], buf_string(&caption));
	buf_free(&caption);
}

static int write_result(const struct flame_sources *sources, enum flame_kind kind,
			const struct view_request *request, struct error *err)
{
	static const char *const names[] = { "graph", "events", "offcpu" };
	enum result_format format = request->format_named ? request->format : FORMAT_SVG;
	const struct loss *loss = &sources->absences.states.loss;
	const struct flame_tree *tree = &sources->trees[kind];
	json_t *notes = kind == FLAME_OFFCPU ? absences_notes(&sources->absences) : json_array();
	json_t *result = json_pack("{ssso}", "kind", names[kind], "notes", notes);
	size_t limit = row_limit(request->top, format, DEFAULT_TOP);
	struct buf out = {};
	int failed = 0;

	if (kind != FLAME_OFFCPU)
		notes_add_loss(notes, loss, "what they cut is left out");
	if (kind != FLAME_OFFCPU && !tree->nodes.len)
		json_array_append_new(notes, json_string("What was asked for never happened in the "
							 "tasks that were asked for."));
	result_set_loss(result, loss);
	if (format == FORMAT_SVG)
		put_picture(&out, tree, kind, loss);
	else if (format == FORMAT_FOLDED)
		failed = flame_write_folded(tree, limit, err);
	else
		flame_put_stacks(&out, tree, limit, format, result);
	notes_put(&out, notes, format);
	json_decref(result);
	failed = failed ? failed : result_flush(&out, err);
	buf_free(&out);
	return failed;
}

static int run(void *data, const struct view_request *request, struct source *source,
	       struct error *err)
{
	const struct flame_settings *settings = data;
	bool offcpu = settings->offcpu || settings->letters;
	bool any = !offcpu && !settings->roots.len && !settings->events.len;
	struct flame_sources sources = {
		.wanted = { any || settings->roots.len, any || settings->events.len,
			    any || offcpu },
		.events = &settings->events,
	};

	function_patterns_add(&sources.roots, &settings->roots);
	absences_init(&sources.absences, states_for_view(request, source), settings->letters);

	int result = flame_sources_read(&sources, source, err);
	enum flame_kind kind = choose_kind(&sources);

	if (!result)
		result = check_trace(&sources, kind, request->live, err);
	if (!result)
		result = write_result(&sources, kind, request, err);
	flame_sources_free(&sources);
	return result;
}

static void release(void *data)
{
	struct flame_settings *settings = data;

	strings_free(&settings->roots);
	strings_free(&settings->events);
}

const struct view flame_view = {
	.name = "flame",
	.usage = "[options] [-- COMMAND] > FILE.svg",
	.summary = "a flame graph of off-CPU time, of time in kernel functions, or of events",
	.examples =
		"ktrace flame -p 1234 --duration 10s > offcpu.svg\n"
		"ktrace flame -g vfs_write -- dd if=/dev/zero of=/tmp/out count=1000 > write.svg\n"
		"ktrace flame -e kmem:kmalloc --duration 2s > kmalloc.svg\n"
		"ktrace flame -i trace.ktr --format folded",
	.options = options,
	.settings_size = sizeof(struct flame_settings),
	.extra_formats = 1 << FORMAT_SVG | 1 << FORMAT_FOLDED,
	.applies_cpus = true,
	.check = check,
	.plan = plan,
	.run = run,
	.release = release,
};

/* ktrace profile: time per function from a graph trace, or hits and callers from a function trace.
 */
#include "latency/calls.h"
#include "lib/base/units.h"
#include "lib/trace/family.h"
#include "plugins/needs.h"
#include "plugins/view.h"

#define ROWS_SHOWN 30
#define CALLERS_SHOWN 3

enum order {
	BY_DEFAULT,
	BY_SELF,
	BY_TOTAL,
	BY_CALLS,
	BY_MEAN,
	BY_MAX
};

struct profile_options {
	struct function_spec functions;
	bool hits;
	enum order order;
};

struct caller {
	uint32_t function;
	uint64_t hits;
};

struct tally {
	uint32_t function;
	bool judged, is_shown, is_root;
	uint64_t calls;
	uint64_t sum_ns;
	uint64_t total_ns, asleep_ns; /* of the outermost calls, so that recursion counts once */
	uint64_t self_ns, max_ns;
	uint64_t hits;
	VEC(struct caller) callers;
	uint64_t rank;
};

struct profile {
	const struct profile_options *options;
	const struct view_request *request;
	struct strings only, roots;
	struct family family;
	bool picks_cpus;
	struct calls calls;
	VEC(struct tally) tallies; /* by function */
	const struct event_type *hit_type;
	const struct field *ip, *parent_ip;
	uint64_t hits, cut, unfinished;
	struct loss loss;
};

static int set_order(void *target, const char *text, struct error *err)
{
	static const char *const names[] = { "self", "total", "calls", "mean", "max", nullptr };
	int order = option_choose(names, text, err);

	if (order >= 0)
		*(enum order *)target = BY_SELF + order;
	return order < 0 ? -1 : 0;
}

#define IN_OPTIONS(field) offsetof(struct profile_options, field)

static const struct option_row options[] = {
	{ 'l', "function", "FUNC", "only these functions: a name, a glob or :mod:NAME", option_list,
	  IN_OPTIONS(functions.only) },
	{ 'g', "graph-function", "FUNC", "only this function and what it calls", option_list,
	  IN_OPTIONS(functions.roots) },
	{ 0, "hits", nullptr, "hits and callers from the function tracer, which costs less",
	  option_flag, IN_OPTIONS(hits) },
	{ 0, "sort", "KEY", "self (the default), total, calls, mean or max", set_order,
	  IN_OPTIONS(order) },
	{},
};

static bool sorts_by_time(const struct profile_options *asked)
{
	return asked->order != BY_DEFAULT && asked->order != BY_CALLS;
}

static int check(void *settings, const struct view_request *, struct error *err)
{
	const struct profile_options *asked = settings;

	if (asked->hits && sorts_by_time(asked))
		return fail_usage(err, "--hits has no times for --sort to go by");
	return asked->hits && asked->functions.roots.len
		       ? fail_usage(err, "-g needs call graphs, and --hits has none; use -l")
		       : 0;
}

static int plan(void *settings, const struct view_request *, struct capture_spec *spec,
		struct error *)
{
	const struct profile_options *asked = settings;

	spec->tracer = asked->hits ? FUNCTION_TRACER : GRAPH_TRACER;
	vec_for_each(pattern, &asked->functions.only)
		strings_add(&spec->functions.only, *pattern);
	vec_for_each(pattern, &asked->functions.roots)
		strings_add(&spec->functions.roots, *pattern);
	/* With -l, the kernel would not see the roots. */
	for (size_t i = 0; spec->functions.only.len && i < asked->functions.roots.len; i++)
		strings_add(&spec->functions.only, asked->functions.roots.items[i]);
	spec->functions.follows_successors = true;
	if (!asked->hits)
		spec_add_events(spec, "sched:sched_switch")->optional = true;
	return 0;
}

static struct tally *tally_of(struct profile *profile, uint32_t function)
{
	struct tally *tally = vec_at(&profile->tallies, function);

	if (unlikely(!tally->judged)) {
		const char *name = function_name(&profile->calls.names, function);

		tally->judged = true;
		tally->function = function;
		tally->is_shown = function_is_chosen(&profile->only, name);
		tally->is_root = function_is_chosen(&profile->roots, name);
	}
	return tally;
}

/* Without -p, and live, the kernel has chosen the tasks. */
static bool is_wanted(const struct profile *profile, int32_t pid)
{
	return profile->request->live || !profile->request->scope->pids.len ||
	       family_has(&profile->family, pid);
}

static bool is_on_wanted_cpu(const struct profile *profile, unsigned cpu)
{
	return !profile->picks_cpus || cpus_has(profile->request->cpus, cpu);
}

/* A call's mark says that it counts. */
static void enter(void *context, struct call_stack *stack, struct call *call)
{
	struct profile *profile = context;
	bool is_root = tally_of(profile, call->function)->is_root;
	const struct call *caller = call_caller(stack, call);

	call->mark = (caller && caller->mark) || (is_root && is_wanted(profile, stack->task.pid));
}

static void leave(void *context, struct call_stack *stack, struct call *call)
{
	struct profile *profile = context;
	struct tally *tally = tally_of(profile, call->function);
	bool is_recursive = false;

	if (!call->mark || !tally->is_shown || !is_on_wanted_cpu(profile, call->cpu))
		return;
	if (call->end != CALL_RETURNED) {
		++*(call->end == CALL_CUT ? &profile->cut : &profile->unfinished);
		return;
	}
	for (const struct call *outer = stack->open.items; outer < call; outer++)
		is_recursive |= outer->function == call->function;
	tally->calls++;
	tally->sum_ns += call->result.ns;
	tally->total_ns += is_recursive ? 0 : call->result.ns;
	tally->asleep_ns += is_recursive ? 0 : call->asleep_ns;
	tally->self_ns += call_self_ns(call);
	tally->max_ns = MAX(tally->max_ns, call->result.ns);
}

static void count_caller(struct tally *tally, uint32_t function)
{
	struct caller *callers = tally->callers.items;
	size_t at = 0;

	while (at < tally->callers.len && callers[at].function != function)
		at++;
	if (at == tally->callers.len) {
		vec_push(&tally->callers, (struct caller){ function, 1 });
		return;
	}
	/* The list stays sorted, so the search above is short. */
	for (callers[at].hits++; at && callers[at].hits > callers[at - 1].hits; at--) {
		struct caller passed = callers[at - 1];

		callers[at - 1] = callers[at];
		callers[at] = passed;
	}
}

static void take_hit(struct profile *profile, const struct event *event)
{
	struct function_names *names = &profile->calls.names;

	if (event->type != profile->hit_type) {
		profile->hit_type = event->type;
		profile->ip = event_type_field_of(event->type, "ip", FIELD_NUMBER);
		profile->parent_ip = event_type_field_of(event->type, "parent_ip", FIELD_NUMBER);
	}
	profile->hits++;
	if (!profile->ip || !profile->parent_ip || !is_wanted(profile, event->task->pid))
		return;

	struct tally *tally = tally_of(
		profile, function_number(names, event, field_unsigned(profile->ip, event)));

	if (!tally->is_shown || !is_on_wanted_cpu(profile, event->cpu))
		return;
	tally->hits++;
	count_caller(tally,
		     function_number(names, event, field_unsigned(profile->parent_ip, event)));
}

static int take_batch(void *context, const struct batch *batch, struct error *)
{
	struct profile *profile = context;

	batch_for_each(event, batch) {
		family_follow(&profile->family, event);
		if (unlikely(event_is_gap(event)))
			loss_add(&profile->loss, event);
		if (event->type->role == ROLE_FUNCTION)
			take_hit(profile, event);
		else
			calls_follow(&profile->calls, event);
	}
	return 0;
}

static json_t *time_row(const struct profile *profile, const struct tally *tally)
{
	return json_pack(
		"{so so so so so so so}", "function",
		json_text(function_name(&profile->calls.names, tally->function)), "calls",
		json_count(tally->calls), "total_ns", json_count(tally->total_ns), "self_ns",
		json_count(tally->self_ns), "asleep_ns", json_count(tally->asleep_ns), "mean_ns",
		json_count(tally->sum_ns / tally->calls), "max_ns", json_count(tally->max_ns));
}

static json_t *hit_row(const struct profile *profile, const struct tally *tally)
{
	const struct function_names *names = &profile->calls.names;
	bool as_text = profile->request->format == FORMAT_TEXT;
	json_t *callers = json_array();
	struct buf text = {};

	vec_for_each(caller, &tally->callers) {
		const char *name = function_name(names, caller->function);

		if (json_array_size(callers) < CALLERS_SHOWN)
			buf_printf(&text, "%s%s %s", text.len ? ", " : "", name,
				   human_count(caller->hits).text);
		json_array_append_new(callers, json_pack("{so so}", "function", json_text(name),
							 "hits", json_count(caller->hits)));
	}
	if (tally->callers.len > CALLERS_SHOWN)
		buf_printf(&text, ", %zu more", tally->callers.len - CALLERS_SHOWN);

	json_t *row = json_pack("{so so so}", "function",
				json_text(function_name(names, tally->function)), "hits",
				json_count(tally->hits), "callers",
				as_text ? json_text(buf_string(&text)) : json_incref(callers));

	json_decref(callers);
	buf_free(&text);
	return row;
}

static int by_rank(const void *left, const void *right)
{
	const struct tally *a = left, *b = right;

	return a->rank != b->rank ? COMPARE(b->rank, a->rank) : COMPARE(a->function, b->function);
}

/* Returns how many rows there would be with no limit. */
static size_t make_rows(struct profile *profile, bool of_hits, json_t *rows)
{
	const struct view_request *request = profile->request;
	size_t most = row_limit(request->top, request->format, ROWS_SHOWN);
	size_t count = 0;

	vec_for_each(tally, &profile->tallies) {
		/* The outermost call of a recursion may never have returned. */
		tally->total_ns = MAX(tally->total_ns, tally->self_ns);

		const uint64_t ranks[] = { tally->self_ns, tally->total_ns, tally->calls,
					   tally->sum_ns / MAX(tally->calls, 1), tally->max_ns };

		tally->rank = of_hits ? tally->hits
				      : ranks[MAX(profile->options->order, BY_SELF) - BY_SELF];
	}
	vec_sort(&profile->tallies, by_rank);
	vec_for_each(tally, &profile->tallies)
		if ((of_hits ? tally->hits : tally->calls) && count++ < most)
			json_array_append_new(rows, of_hits ? hit_row(profile, tally)
							    : time_row(profile, tally));
	return count;
}

static void tell_limits(const struct profile *profile, size_t shown, size_t count)
{
	if (!count)
		note("no function ran that was asked for; it may be inlined, or run in other "
		     "tasks");
	if (shown < count && !profile->request->top)
		note("%zu of %s functions; --top N shows more", shown, human_count(count).text);

	char *effect = mem_printf("their calls and %s that they cut are not counted",
				  human_count(profile->cut).text);

	note_loss(&profile->loss, effect);
	free(effect);
}

static int put_result(struct profile *profile, bool of_hits, struct error *err)
{
	static const struct table_column times[] = {
		{ "calls", "CALLS", CELL_COUNT },      { "total_ns", "TOTAL", CELL_DURATION },
		{ "self_ns", "SELF", CELL_DURATION },  { "asleep_ns", "ASLEEP", CELL_DURATION },
		{ "mean_ns", "MEAN", CELL_DURATION },  { "max_ns", "MAX", CELL_DURATION },
		{ "function", "FUNCTION", CELL_TEXT }, {},
	};
	static const struct table_column hits[] = {
		{ "hits", "HITS", CELL_COUNT },
		{ "function", "FUNCTION", CELL_TEXT },
		{ "callers", "CALLERS", CELL_TEXT },
		{},
	};
	json_t *rows = json_array();
	size_t count = make_rows(profile, of_hits, rows);
	json_t *document =
		json_pack("{so so so}", "functions", rows, "cut", json_count(profile->cut),
			  "unfinished", json_count(profile->unfinished));
	struct buf out = {};

	result_set_loss(document, &profile->loss);
	if (profile->request->format == FORMAT_JSON)
		json_put_line(&out, json_incref(document));
	else
		table_put(&out, of_hits ? hits : times, rows, profile->request->format);

	int result = result_flush(&out, err);

	tell_limits(profile, json_array_size(rows), count);
	json_decref(document);
	buf_free(&out);
	return result;
}

static int conclude(struct profile *profile, const struct source *source, struct error *err)
{
	const char *tracer = trace_meta(source->traces.items[0], "tracer");
	bool has_hits = profile->hits || !strcmp(tracer, FUNCTION_TRACER);
	bool has_times = profile->calls.entries || !strcmp(tracer, GRAPH_TRACER);

	if (profile->options->hits && !has_hits)
		return needs_fail(source, "function records", "-p function -l 'vfs_*'", err);
	if (!has_times && (!has_hits || profile->options->functions.roots.len))
		return needs_fail_graphs(source, profile->calls.lone_exits, "vfs_read", err);
	if (!has_times && sorts_by_time(profile->options))
		return fail(err,
			    "a function trace has no times for --sort to go by; record them with\n"
			    "  ktrace record -p function_graph");
	return put_result(profile, profile->options->hits || !has_times, err);
}

static int run(void *settings, const struct view_request *request, struct source *source,
	       struct error *err)
{
	struct profile profile = { .options = settings, .request = request };
	const struct trace *trace = source->traces.items[0];

	profile.calls = (struct calls){ .enter = enter, .leave = leave, .context = &profile };
	profile.picks_cpus = cpus_count(request->cpus);
	function_patterns_add(&profile.only, &profile.options->functions.only);
	function_patterns_add(&profile.roots, &profile.options->functions.roots);
	family_init(&profile.family, &request->scope->pids, !request->scope->no_children, trace);

	int result = source_each(source, take_batch, &profile, err);

	calls_finish(&profile.calls);
	if (!result)
		result = conclude(&profile, source, err);
	vec_for_each(tally, &profile.tallies)
		vec_free(&tally->callers);
	vec_free(&profile.tallies);
	calls_free(&profile.calls);
	family_free(&profile.family);
	strings_free(&profile.only);
	strings_free(&profile.roots);
	return result;
}

static void release(void *settings)
{
	function_spec_free(&((struct profile_options *)settings)->functions);
}

const struct view profile_view = {
	.name = "profile",
	.usage = "[options] [-- COMMAND]",
	.summary = "show calls and time, or hits and callers, for each kernel function",
	.examples = "ktrace profile -g vfs_write -F -- dd if=/dev/zero of=/tmp/out count=1000\n"
		    "ktrace profile -l :mod:ext4 --duration 5s --sort max\n"
		    "ktrace profile --hits -l 'tcp_*' -p 1234\n"
		    "ktrace profile -i trace.ktr",
	.options = options,
	.settings_size = sizeof(struct profile_options),
	.applies_cpus = true,
	.check = check,
	.plan = plan,
	.run = run,
	.release = release,
};

/* How often an event happens, by any of its fields. */
#include <stdckdint.h>
#include <unistd.h>

#include "lib/base/units.h"
#include "lib/trace/family.h"
#include "lib/trace/instances.h"
#include "plugins/count_events.h"
#include "plugins/needs.h"
#include "plugins/view.h"

#define USUAL_TOP 20
#define LEAST_INTERVAL (100 * NS_PER_MS)
#define CLEAR_SCREEN "\033[H\033[2J"

struct count_settings {
	struct count_spec spec;
	struct strings by;
	char *filter;
	char *target; /* an event, or KIND:PROBE */
	struct probe_spec probes;
	struct filter *parsed_filter;
};

struct counting {
	const struct view_request *request;
	struct source *source;
	struct counter counter;
	struct family family;
	const char *narrowed_by; /* an option that only events can serve, or NULL */
	struct count_facts facts;
	uint64_t interval;
	uint64_t due; /* the end of this interval; UINT64_MAX without any */
	uint64_t last_ts;
	struct buf out;
};

static int set_target(struct count_settings *settings, const char *kind, const char *text,
		      struct error *err)
{
	if (settings->target)
		return fail_usage(err,
				  "one run counts one event, and %s came first; put -- before "
				  "a command",
				  settings->target);
	settings->target = mem_printf("%s%s", kind, text);
	return 0;
}

static int set_event(void *target, const char *text, struct error *err)
{
	return set_target(target, "", text, err);
}

static int set_kprobe(void *target, const char *text, struct error *err)
{
	return set_target(target, "kprobe:", text, err);
}

static int set_kretprobe(void *target, const char *text, struct error *err)
{
	return set_target(target, "kretprobe:", text, err);
}

static int set_uprobe(void *target, const char *text, struct error *err)
{
	return set_target(target, "uprobe:", text, err);
}

static int set_uretprobe(void *target, const char *text, struct error *err)
{
	return set_target(target, "uretprobe:", text, err);
}

static int set_usdt(void *target, const char *text, struct error *err)
{
	return set_target(target, "usdt:", text, err);
}

#define IN_SPEC(field) offsetof(struct count_settings, spec.field)

static const struct option_row options[] = {
	{ 0, "by", "FIELD,...", "a row for each value; also pid, comm, cpu, stack, user_stack",
	  option_list, offsetof(struct count_settings, by) },
	{ 0, "sum", "FIELD", "add this field up, and sort by it", option_text, IN_SPEC(sum) },
	{ 0, "hist", "FIELD", "a histogram of this field, in powers of two", option_text,
	  IN_SPEC(hist) },
	{ 'f', "filter", "FILTER", "count only the events that pass", option_filter,
	  offsetof(struct count_settings, filter) },
	{ 0, "interval", "TIME", "a new table this often", option_seconds, IN_SPEC(interval) },
	{ 0, "events", nullptr, "record every event, even where the kernel could count",
	  option_flag, IN_SPEC(from_events) },
	{ 0, "table-size", "N", "how many keys the kernel's table holds (8192)", option_count,
	  IN_SPEC(table_size) },
	{ 'e', "event", "EVENT", nullptr, set_event, 0 },
	{ 0, "kprobe", "PROBE", "count a probe, as for record; also --kretprobe", set_kprobe, 0 },
	{ 0, "kretprobe", "PROBE", nullptr, set_kretprobe, 0 },
	{ 0, "uprobe", "PROBE", "the same in a program; also --uretprobe and --usdt", set_uprobe,
	  0 },
	{ 0, "uretprobe", "PROBE", nullptr, set_uretprobe, 0 },
	{ 0, "usdt", "PROBE", nullptr, set_usdt, 0 },
	{},
};

/* Sets spec.event, to the plain name if the target is a probe. */
static int name_event(struct count_settings *settings, struct probe_spec *probes, bool live,
		      struct error *err)
{
	const char *target = settings->spec.event = settings->target;

	for (enum probe_kind kind = PROBE_KPROBE; kind <= PROBE_USDT; kind++) {
		size_t len = strlen(probe_kind_name(kind));

		if (strncmp(target, probe_kind_name(kind), len) != 0 || target[len] != ':')
			continue;

		const char *name = probe_spec_add(probes, kind, target + len + 1, err);

		/* In a file it can be the plain name already, or a pattern. */
		if (name)
			settings->spec.event = name;
		else if (live)
			return -1;
	}
	return 0;
}

static int check_keys(const struct strings *by, struct error *err)
{
	if (by->len > COUNT_KEY_LIMIT)
		return fail_usage(err, "--by takes %d fields at most", COUNT_KEY_LIMIT);
	for (size_t i = 1; i < by->len; i++)
		if (strings_contain(&(struct strings){ by->items, i, i }, by->items[i]))
			return fail_usage(err, "--by names %s twice", by->items[i]);
	return 0;
}

static int check(void *data, const struct view_request *request, struct error *err)
{
	struct count_settings *settings = data;
	struct count_spec *spec = &settings->spec;

	if (request->operands.len && set_event(settings, request->operands.items[0], err))
		return -1;
	if (!settings->target)
		return fail_usage(err, "name the event to count, such as sched:sched_switch "
				       "('ktrace list' shows them)");
	if (spec->table_size && (spec->table_size < 128 || spec->table_size > 131072))
		return fail_usage(err, "--table-size is from 128 to 131072");
	if (spec->table_size && spec->from_events)
		return fail_usage(err,
				  "--table-size is for the kernel's table, and --events uses none");
	if (request->live && spec->interval && spec->interval < LEAST_INTERVAL)
		return fail_usage(err, "a live --interval is at least 100ms");
	spec->by = settings->by.items;
	spec->by_count = settings->by.len;
	spec->filter = settings->filter;
	/* Live, the kernel filters. */
	if (spec->filter && !request->live &&
	    !(settings->parsed_filter = filter_parse(spec->filter, err)))
		return -1;
	if (check_keys(&settings->by, err))
		return -1;
	return name_event(settings, &settings->probes, request->live, err);
}

static int plan(void *data, const struct view_request *, struct capture_spec *spec,
		struct error *err)
{
	struct count_settings *settings = data;
	struct strings names = {};

	if (name_event(settings, &spec->probes, true, err) ||
	    (!spec->probes.list.len && count_find_events(&names, settings->spec.event, err)))
		return -1;
	spec->counts = settings->spec;
	spec->kernel_stacks = strings_contain(&settings->by, "stack");
	spec->user_stacks = strings_contain(&settings->by, "user_stack");
	/* Either markers, which are always recorded, or a mistake that the capture explains. */
	if (!names.len && !spec->probes.list.len)
		spec_add_events(spec, settings->spec.event);
	if (!names.len && !spec->probes.list.len && settings->filter &&
	    !(settings->parsed_filter = filter_parse(settings->filter, err)))
		return -1;
	strings_free(&names);
	return 0;
}

static int write_table(struct counting *counting, uint64_t until, struct error *err)
{
	const struct view_request *request = counting->request;
	struct count_facts *facts = &counting->facts;
	bool is_text = request->format == FORMAT_TEXT;

	facts->to = until;
	if (is_text && facts->is_interval && request->live && isatty(STDOUT_FILENO))
		buf_puts(&counting->out, CLEAR_SCREEN);
	else if (is_text && facts->continues)
		buf_putc(&counting->out, '\n');
	count_table_put(&counting->out, &counting->counter.table, facts,
			row_limit(request->top, request->format, USUAL_TOP), request->format);
	count_table_clear(&counting->counter.table);
	facts->loss = (struct loss){};
	facts->from = until;
	facts->dropped = 0;
	facts->continues = true;
	return result_flush(&counting->out, err);
}

/* Intervals in which nothing at all happened are written as one. */
static int end_interval(struct counting *counting, uint64_t now, struct error *err)
{
	uint64_t due = counting->due, idle = (now - due) / counting->interval * counting->interval;

	if (ckd_add(&counting->due, due + idle, counting->interval))
		counting->due = UINT64_MAX;
	if (counting->facts.in_kernel)
		return write_table(counting, now, err);
	if (write_table(counting, due, err))
		return -1;
	return idle ? write_table(counting, due + idle, err) : 0;
}

static bool is_due(const struct counting *counting, uint64_t now)
{
	return now >= counting->due && counting->due != UINT64_MAX;
}

static int take_reading(struct counting *counting, const struct event *event, struct error *err)
{
	const struct field *dropped = event_type_field_of(event->type, "dropped", FIELD_NUMBER);

	counting->facts.dropped += dropped ? field_number(dropped, event) : 0;
	return is_due(counting, event->ts) ? end_interval(counting, event->ts, err) : 0;
}

static int take_batch(void *context, const struct batch *batch, struct error *err)
{
	struct counting *counting = context;
	bool in_kernel = counting->facts.in_kernel;

	batch_for_each(event, batch) {
		if (unlikely(is_due(counting, event->ts)) && !in_kernel &&
		    end_interval(counting, event->ts, err))
			return -1;
		family_follow(&counting->family, event);
		if (counter_take(&counting->counter, event,
				 family_has(&counting->family, event->task->pid), err))
			return -1;
		if (unlikely(event_is_gap(event)) &&
		    (!in_kernel || gap_from_record(event->data).damage))
			loss_add(&counting->facts.loss, event);
		if (in_kernel && !strcmp(event->type->full_name, "ktrace:counts_read") &&
		    take_reading(counting, event, err))
			return -1;
		counting->last_ts = event->ts;
	}

	uint64_t settled = MIN(counting->source->settled, counting->source->hints.to);

	if (in_kernel)
		return 0;
	counting->last_ts = MAX(counting->last_ts, settled);
	return is_due(counting, settled) ? end_interval(counting, settled, err) : 0;
}

static int check_needs(const struct counting *counting, const struct count_settings *settings,
		       struct error *err)
{
	const struct counter *counter = &counting->counter;
	const char *const needed[] = { settings->spec.event, nullptr };
	const struct probe_request *probe = settings->probes.list.items;
	bool lacks_stacks = counter->wants_stacks && counter->table.rows.len &&
			    !counter->has_stacks && !counting->facts.continues;

	if (counting->request->live || counting->facts.in_kernel ||
	    (counter->has_events && !lacks_stacks))
		return 0;

	char *line = mem_printf(
		"-%s%s '%s'%s%s", probe ? "-" : "e", probe ? probe_kind_name(probe->kind) : "",
		probe ? strchr(settings->target, ':') + 1 : settings->target,
		strings_contain(&settings->by, "stack") ? " --stack" : "",
		strings_contain(&settings->by, "user_stack") ? " --user-stack" : "");
	int result = lacks_stacks
			     ? fail(err,
				    "these events have no stacks; record them with\n"
				    "  ktrace record %s",
				    line)
			     : needs_check(&(struct needs){}, counting->source, needed, line, err);

	free(line);
	return result;
}

static bool is_of_one_machine(const char *word)
{
	const char *last = strrchr(word, '_') ? strrchr(word, '_') + 1 : word;

	return !strcmp(last, "cpu") || !strcmp(last, "pid") || !strcmp(last, "tgid");
}

/* CPU 1 of one host is not CPU 1 of another, so in a merge such keys come after the host. */
static int separate_hosts(struct count_settings *settings, const struct source *source,
			  struct error *err)
{
	struct strings *by = &settings->by;
	bool needs_host = false;

	vec_for_each(word, by)
		needs_host |= is_of_one_machine(*word);
	if (!needs_host || instances_of_one_recording(source) || strings_contain(by, COUNT_BY_HOST))
		return 0;
	strings_add(by, COUNT_BY_HOST);

	char *host = by->items[by->len - 1];

	memmove(by->items + 1, by->items, (by->len - 1) * sizeof(host));
	by->items[0] = host;
	settings->spec.by = by->items;
	settings->spec.by_count = by->len;
	return by->len > COUNT_KEY_LIMIT
		       ? fail_usage(err,
				    "--by takes %d fields at most, and in a merge the host is one",
				    COUNT_KEY_LIMIT)
		       : 0;
}

static void begin(struct counting *counting, const struct count_settings *settings)
{
	const struct scope_spec *scope = counting->request->scope;
	struct source *source = counting->source;
	uint64_t start = MAX(source->start, source->hints.from);

	counting->counter.table.spec = &settings->spec;
	counting->counter.filter = settings->parsed_filter;
	/* Live, the kernel picks the tasks. */
	counting->family.everyone = counting->request->live || !scope->pids.len;
	if (!counting->family.everyone)
		family_init(&counting->family, &scope->pids, !scope->no_children,
			    source->traces.items[0]);
	counting->narrowed_by = !counting->family.everyone ? "-p"
				: source->hints.cpus	   ? "--cpu"
							   : nullptr;
	vec_for_each(trace, &source->traces)
		counting->facts.in_kernel |= counter_finds_tables(&counting->counter, *trace);
	counting->interval = settings->spec.interval;
	counting->facts.is_interval = counting->interval;
	counting->facts.from = counting->last_ts = start;
	if (!counting->interval || ckd_add(&counting->due, start, counting->interval))
		counting->due = UINT64_MAX;
}

static int run(void *data, const struct view_request *request, struct source *source,
	       struct error *err)
{
	struct counting counting = { .request = request, .source = source };

	if (separate_hosts(data, source, err))
		return -1;
	begin(&counting, data);

	int result = counting.facts.in_kernel && counting.narrowed_by
			     ? counter_refuse(counting.narrowed_by, "", err)
			     : source_each(source, take_batch, &counting, err);

	counter_settle(&counting.counter);
	if (!result)
		result = check_needs(&counting, data, err);
	if (!result && (!counting.facts.continues || counting.last_ts > counting.facts.from ||
			counting.counter.table.rows.len))
		result = write_table(&counting, counting.last_ts, err);
	counter_free(&counting.counter);
	family_free(&counting.family);
	buf_free(&counting.out);
	return result;
}

static void release(void *data)
{
	struct count_settings *settings = data;

	strings_free(&settings->by);
	free(settings->filter);
	free(settings->target);
	probe_spec_free(&settings->probes);
	if (settings->parsed_filter)
		filter_free(settings->parsed_filter);
}

const struct view count_view = {
	.name = "count",
	.usage = "EVENT [options] [-- COMMAND]",
	.summary = "counts, sums and histograms of an event, kept in the kernel",
	.examples = "ktrace count raw_syscalls:sys_enter --by pid,id --interval 1s\n"
		    "ktrace count sys_exit_read --hist ret -f 'ret > 0' -F -- make\n"
		    "ktrace count kmem:kmalloc --by stack --sum bytes_alloc --duration 5s\n"
		    "ktrace count --kprobe 'vfs_read size=$arg3:u64' --hist size",
	.options = options,
	.settings_size = sizeof(struct count_settings),
	.most_operands = 1,
	.check = check,
	.plan = plan,
	.run = run,
	.release = release,
};

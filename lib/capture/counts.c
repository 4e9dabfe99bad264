/* The part of a capture that counts events: in the kernel if it can, or else by recording them. */
#include "lib/base/json.h"
#include "lib/base/units.h"
#include "lib/capture/hist_trigger.h"
#include "lib/capture/kernel.h"
#include "lib/capture/probes.h"

/* Adding and removing a trigger takes the kernel milliseconds. */
#define TRIGGER_LIMIT 16
/* The command starts tracing with a write, just before its exec. A table ignores that switch. */
#define STARTING_EVENT "syscalls:sys_exit_write"

struct counts {
	struct strings names;
	VEC(struct hist_trigger) triggers;
	bool in_kernel;
	bool has_starter;
	uint64_t next_reading;
	struct own_records records;
};

/* Follows the rows of each reading. */
struct reading_record {
	struct own_header header;
	uint64_t dropped;
};

int count_find_events(struct strings *names, const char *pattern, struct error *err)
{
	struct strings available = {}, others_probes = {};
	int result = kernel_events(&available, err);

	/* Counting someone's probe would keep them from removing it. */
	if (strpbrk(pattern, "*?[") || !strcasecmp(pattern, "all"))
		kernel_dynamic_events(&others_probes);
	vec_for_each(name, &available)
		if (event_full_name_matches(pattern, *name) &&
		    !strings_contain(&others_probes, *name))
			strings_add(names, *name);
	strings_free(&others_probes);
	strings_free(&available);
	return result;
}

static int check(struct capture *capture, void *state, struct error *err)
{
	const char *event = capture->spec->counts.event;
	struct counts *counts = state;

	if (event && probe_spec_find(&capture->spec->probes, event))
		strings_add(&counts->names, event);
	else if (event)
		return count_find_events(&counts->names, event, err);
	return 0;
}

/* The recorder's own system calls and probe hits would feed it. */
static char *filter_for(const struct capture *capture, const char *name, const char *kernel_name)
{
	const char *asked = capture->spec->counts.filter;
	bool feeds = strcmp(name, kernel_name) != 0 || strstr(name, "syscalls:");
	char *own = feeds ? capture_own_filter(capture) : nullptr;

	if (!asked)
		return own;

	char *filter = own ? mem_printf("(%s) && %s", asked, own) : mem_strdup(asked);

	free(own);
	return filter;
}

/* As the event's own filter it does nothing until the event is enabled. */
static int write_filter(const struct capture *capture, const struct hist_trigger *trigger,
			const char *filter, struct error *err)
{
	return filter ? capture_write_filter(capture, trigger->name, filter, err) : 0;
}

static int add_event(struct capture *capture, struct counts *counts, const char *name,
		     struct error *err)
{
	const struct count_spec *spec = &capture->spec->counts;
	char *kernel_name = capture_kernel_event(capture, name);

	vec_push(&counts->triggers,
		 (struct hist_trigger){ .name = name,
					.kernel_name = kernel_name,
					.filter = filter_for(capture, name, kernel_name) });

	struct hist_trigger *trigger = &counts->triggers.items[counts->triggers.len - 1];

	if (capture_declare_plain(capture, name, err) ||
	    count_fields_find(&trigger->fields, spec, trace_type_named(capture->trace, name), err))
		return -1;
	/* Alone first, so that a mistake is shown in the text as it was typed. */
	return write_filter(capture, trigger, spec->filter, err);
}

static bool kernel_can_count(const struct capture *capture, const struct counts *counts)
{
	const struct capture_spec *spec = capture->spec;

	/* A table ignores tracing_cpumask. */
	if (spec->counts.from_events || counts->triggers.len > TRIGGER_LIMIT ||
	    cpus_count(&spec->cpus))
		return false;
	vec_for_each(trigger, &counts->triggers)
		if (!instance_has(capture->instance,
				  event_file(trigger->kernel_name, "hist").path) ||
		    !hist_trigger_suits(trigger, capture))
			return false;
	return true;
}

static int add_starter(const struct capture *capture, const struct hist_trigger *trigger,
		       struct error *err)
{
	char *text = mem_printf("enable_hist:%s if common_pid == %d", trigger->kernel_name,
				capture->scope.command_pid);
	int result = instance_append(capture->instance, event_file(STARTING_EVENT, "trigger").path,
				     text, err);

	free(text);
	return result;
}

/* While it is there, every system call on the machine takes the slow path. */
static int remove_starters(const struct capture *capture, struct counts *counts, struct error *err)
{
	int result = 0;

	for (size_t i = 0; i < counts->triggers.len && counts->has_starter && !result; i++) {
		char *text = mem_printf("!enable_hist:%s", counts->triggers.items[i].kernel_name);

		result = instance_append(capture->instance,
					 event_file(STARTING_EVENT, "trigger").path, text, err);
		free(text);
	}
	counts->has_starter = false;
	return result;
}

/* False, with no table left, if this kernel refuses some key or has no room. */
static bool add_triggers(const struct capture *capture, struct counts *counts)
{
	struct error ignored;
	bool refused = false;

	counts->has_starter = capture->spec->scope.command;
	vec_for_each(trigger, &counts->triggers)
		refused = refused ||
			  hist_trigger_add(trigger, capture, counts->has_starter, &ignored) ||
			  (counts->has_starter && add_starter(capture, trigger, &ignored));
	if (!refused)
		return true;
	remove_starters(capture, counts, &ignored);
	vec_for_each(trigger, &counts->triggers)
		instance_write(capture->instance, event_file(trigger->kernel_name, "trigger").path,
			       "", &ignored);
	return false;
}

static int declare_tables(struct capture *capture, struct counts *counts, struct error *err)
{
	static const struct own_field reading[] = {
		OWN_FIELD("u64 dropped", struct reading_record, dropped, false),
		{},
	};
	const struct count_spec *spec = &capture->spec->counts;
	json_t *events = json_array();

	json_object_set_new(capture->trace->meta, "counts", json_pack("{so}", "events", events));
	if (spec->filter)
		json_object_set_new(capture->trace->meta, "counts_filter", json_text(spec->filter));
	vec_for_each(trigger, &counts->triggers) {
		if (hist_trigger_declare(trigger, capture, json_array_size(events), err))
			return -1;
		json_array_append_new(events, json_text(trigger->name));
	}
	return own_declare(capture->trace, OWN_COUNTS_READ, "counts_read", reading,
			   "\"dropped=%llu\", REC->dropped", err);
}

static int enable_events(struct capture *capture, const struct counts *counts, struct error *err)
{
	vec_for_each(trigger, &counts->triggers) {
		if (write_filter(capture, trigger, trigger->filter, err) ||
		    instance_write(capture->instance,
				   event_file(trigger->kernel_name, "enable").path, "1", err))
			return -1;
		json_array_append_new(json_object_get(capture->trace->meta, "events_enabled"),
				      json_text(trigger->name));
	}
	return 0;
}

static uint64_t period_of(const struct capture *capture)
{
	return capture->spec->counts.interval ? capture->spec->counts.interval : NS_PER_S;
}

static int enable(struct capture *capture, void *state, struct error *err)
{
	struct counts *counts = state;

	if (!counts->names.len)
		return 0;
	vec_for_each(name, &counts->names)
		if (add_event(capture, counts, *name, err))
			return -1;
	counts->in_kernel = kernel_can_count(capture, counts) && add_triggers(capture, counts);
	counts->next_reading = period_of(capture);
	return counts->in_kernel ? declare_tables(capture, counts, err)
				 : enable_events(capture, counts, err);
}

static int store_tables(struct capture *capture, struct counts *counts, struct error *err)
{
	struct reading_record reading = { .header.type = OWN_COUNTS_READ };
	uint64_t now = trace_clock_now(&capture->clock);

	vec_for_each(trigger, &counts->triggers)
		if (hist_trigger_store(trigger, capture, &counts->records, now, &reading.dropped,
				       err))
			return -1;
	if (own_records_add(&counts->records, capture->writer, (struct lane_id){ 0, TRACK_COUNTS },
			    now, &reading, sizeof(reading), err))
		return -1;
	return own_records_flush(&counts->records, capture->writer, err);
}

static int tick(struct capture *capture, void *state, struct error *err)
{
	uint64_t elapsed = capture->result.totals.elapsed, period = period_of(capture);
	struct counts *counts = state;

	if (remove_starters(capture, counts, err))
		return -1;
	if (!counts->in_kernel || elapsed < counts->next_reading)
		return 0;
	counts->next_reading = (elapsed / period + 1) * period;
	return store_tables(capture, counts, err);
}

static int finish(struct capture *capture, void *state, struct error *err)
{
	struct counts *counts = state;
	int result = counts->in_kernel ? store_tables(capture, counts, err) : 0;

	capture->result.totals.kept += counts->records.count;
	if (counts->in_kernel)
		vec_push(&capture->result.remarks,
			 mem_strdup("those events are readings of the kernel's tables, not the "
				    "ones it counted"));
	return result;
}

static void release(struct capture *, void *state)
{
	struct counts *counts = state;

	vec_for_each(trigger, &counts->triggers)
		hist_trigger_free(trigger);
	vec_free(&counts->triggers);
	strings_free(&counts->names);
	own_records_free(&counts->records);
}

const struct capture_part counts_part = {
	.state_size = sizeof(struct counts),
	.check = check,
	.enable = enable,
	.tick = tick,
	.finish = finish,
	.release = release,
};

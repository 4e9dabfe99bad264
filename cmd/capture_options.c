#include "cmd/capture_options.h"

#include <ctype.h>

#include "lib/base/units.h"

#define IN_SPEC(field) offsetof(struct capture_options, spec.field)
#define LEAST_BUFFER_KB 4

static int add_events(void *target, const char *text, struct error *err)
{
	struct capture_options *options = target;
	struct strings patterns = {};

	if (option_list(&patterns, text, err))
		return -1;
	options->last_events = options->spec.events.len;
	vec_for_each(pattern, &patterns)
		spec_add_events(&options->spec, *pattern)->excludes = options->excluding;
	strings_free(&patterns);
	return 0;
}

static int need_events_before(const struct capture_options *options, const char *text,
			      struct error *err)
{
	if (!options->spec.events.len || options->spec.events.items[options->last_events].excludes)
		return fail_usage(
			err, "it applies to the event before it, so put an -e or a probe first");
	if (options->spec.events.items[options->last_events].saves_flight)
		return fail_usage(err,
				  "it does not apply to --trigger; write 'EVENT if FILTER' there");
	return text[strspn(text, " \t\r\n")] ? 0 : fail_usage(err, "the value is empty");
}

static int add_filter(void *target, const char *text, struct error *err)
{
	struct capture_options *options = target;

	if (need_events_before(options, text, err))
		return -1;
	for (size_t i = options->last_events; i < options->spec.events.len; i++)
		if (option_filter(&options->spec.events.items[i].filter, text, err))
			return -1;
	return 0;
}

static int add_trigger(void *target, const char *text, struct error *err)
{
	struct capture_options *options = target;

	if (need_events_before(options, text, err))
		return -1;
	if (strchr(text, '\n'))
		return fail_usage(err, "a trigger is one line");
	for (size_t i = options->last_events; i < options->spec.events.len; i++) {
		if (options->spec.events.items[i].trigger)
			return fail_usage(err, "repeat the -e for a second trigger");
		options->spec.events.items[i].trigger = mem_strdup(text);
	}
	return 0;
}

static int set_pids_or_tracer(void *target, const char *text, struct error *err)
{
	struct capture_spec *spec = target;

	if (!isalpha((unsigned char)*text))
		return option_pids(&spec->scope.pids, text, err);
	if (spec->tracer && strcmp(spec->tracer, text) != 0)
		return fail_usage(err, "one run has one tracer, and %s came first", spec->tracer);
	spec->tracer = strcmp(text, "nop") ? text : nullptr;
	return 0;
}

static int set_cpu_mask(void *target, const char *text, struct error *err)
{
	/* trace-cmd's way to say every CPU. */
	return strcmp(text, "-1") ? cpus_parse_mask(target, text, err) : 0;
}

static int set_buffer(void *target, const char *text, struct error *err)
{
	if (parse_size(text, 1024, target, err))
		return -1;
	if (*(uint64_t *)target < LEAST_BUFFER_KB << 10)
		return fail_usage(err, "a buffer is at least %d KB", LEAST_BUFFER_KB);
	return 0;
}

int option_instance_name(void *target, const char *text, struct error *err)
{
	if (*(const char **)target)
		return fail_usage(err, "one run has one instance; run ktrace twice for two");
	for (const char *c = text; *c; c++)
		if (!isalnum((unsigned char)*c) && !(c > text && strchr("_-.", *c)))
			return fail_usage(err, "a name has only letters, digits, '_', '-' and '.'");
	return strlen(text) > 48 ? fail_usage(err, "the name is too long")
				 : option_text(target, text, err);
}

const struct option_row event_options[] = {
	{ 'e', "event", "EVENT", "system:event, an event, a system, a glob or 'all'", add_events,
	  0 },
	{ 'f', "filter", "FILTER", "filter the event before it, in the kernel", add_filter, 0 },
	{ 'R', "kernel-trigger", "TRIGGER", "a kernel trigger on the event before it", add_trigger,
	  0 },
	{ 'v', "exclude", nullptr, "leave out the events that follow", option_flag,
	  offsetof(struct capture_options, excluding) },
	{ 'T', "stack", nullptr, "a kernel stack after each event", option_flag,
	  IN_SPEC(kernel_stacks) },
	{ 0, "user-stack", nullptr, "a user stack after each event", option_flag,
	  IN_SPEC(user_stacks) },
	{},
};

const struct option_row scope_options[] = {
	{ 'p', nullptr, "PID,...", "these processes, with their threads and later children",
	  set_pids_or_tracer, 0 },
	{ 'P', "pid", "PID,...", "the same", option_pids, IN_SPEC(scope.pids) },
	{ 'F', "follow", nullptr, "only the command, from its exec", option_flag,
	  IN_SPEC(scope.command) },
	{ 0, "comm", "NAME", "the processes of that name", option_strings, IN_SPEC(scope.comms) },
	{ 0, "cgroup", "PATH", "the processes of that cgroup, or container", option_strings,
	  IN_SPEC(scope.cgroups) },
	{ 0, "no-children", nullptr, "not threads and children that start later", option_flag,
	  IN_SPEC(scope.no_children) },
	{ 'c', nullptr, nullptr, nullptr, option_ignored, 0 },
	{ 0, "cpu", "LIST", "only these CPUs, such as 0,2-3", option_cpu_list, IN_SPEC(cpus) },
	{ 'M', nullptr, "MASK", "the same, as a hexadecimal mask", set_cpu_mask, IN_SPEC(cpus) },
	{},
};

const struct option_row buffer_options[] = {
	{ 'o', "output", "FILE", "where to save the trace; - is standard output", option_text,
	  IN_SPEC(output) },
	{ 0, "duration", "TIME", "stop after this long: 10s, 500ms, 2m", option_seconds,
	  IN_SPEC(duration) },
	{ 0, "max-size", "SIZE", "stop once the trace has grown to this size", option_size,
	  IN_SPEC(max_size) },
	{ 'b', "buffer", "SIZE", "the kernel's buffer for each CPU, in KB or with a unit",
	  set_buffer, IN_SPEC(buffer_bytes) },
	{ 'C', "clock", "CLOCK", "the trace clock (mono)", option_text, IN_SPEC(clock) },
	{ 0, "fail-on-loss", nullptr, "exit 3 if any event was lost", option_flag,
	  offsetof(struct capture_options, fail_on_loss) },
	{ 0, "user", "USER", "run the command as this user", option_text, IN_SPEC(user) },
	{ 'B', "instance", "NAME", "a name for the private instance", option_instance_name,
	  IN_SPEC(instance_name) },
	{ 'O', "option", "OPTION", "set a trace option in the instance", option_list,
	  IN_SPEC(trace_options) },
	{ 'r', "priority", "N", "drain the buffers at this real-time priority", option_count,
	  IN_SPEC(realtime_priority) },
	{ 'q', "quiet", nullptr, "no progress, and no summary unless events were lost", option_flag,
	  offsetof(struct capture_options, quiet) },
	{},
};

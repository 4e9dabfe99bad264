#include "cmd/recording.h"
#include "cmd/rewrite.h"
#include "lib/base/outfile.h"
#include "lib/capture/kept.h"
#include "plugins/output.h"

struct record_settings {
	struct capture_options capture;
	struct trace_cmd_flags flags;
};

static const struct option_group groups[] = {
	{ "Events", event_options, 0 },
	{ "Functions", function_options, 0 },
	{ "Probes", probe_options, 0 },
	{ "Tasks and CPUs (the default is the whole machine)", scope_options, 0 },
	{ "Recording", buffer_options, 0 },
	{ nullptr, trace_cmd_record_options, offsetof(struct record_settings, flags) },
	{ "Flight recorder", flight_options, 0 },
	{},
};

static const struct option_group start_groups[] = {
	{ "Events", event_options, 0 },
	{ "Functions", function_options, 0 },
	{ "Probes", probe_options, 0 },
	{ "Tasks and CPUs (the default is the whole machine)", scope_options, 0 },
	{ "Recording (no file is written, so -o, --duration and --max-size are refused)",
	  buffer_options, 0 },
	{ nullptr, trace_cmd_record_options, offsetof(struct record_settings, flags) },
	{},
};

static int check_events(struct record_settings *settings, struct error *err)
{
	struct capture_spec *spec = &settings->capture.spec;

	trace_cmd_apply(&settings->flags, spec);
	if (spec->events.len || spec->tracer)
		return 0;
	return fail_usage(err,
			  "nothing to record; name events with -e, such as -e sched:sched_switch "
			  "('ktrace list' shows them)");
}

static int check_flight(const struct capture_spec *spec, struct error *err)
{
	if (!spec->flight.on)
		return spec->flight.keep ? fail_usage(err, "--keep is for --flight") : 0;
	if (outfile_is_stdout(spec->output) ||
	    strcmp(output_for_path(spec->output, "ktr")->name, "ktr") != 0)
		return fail_usage(
			err,
			"--flight writes numbered .ktr files; give -o a name such as stall.ktr");
	return spec->max_size
		       ? fail_usage(err, "with --flight, -b sets the size of each file's events")
		       : 0;
}

static int run(const struct subcommand *, void *settings, const struct arguments *arguments,
	       struct error *err)
{
	const struct trace_cmd_flags *flags = &((struct record_settings *)settings)->flags;
	struct capture_options *options = settings;
	struct capture_spec *spec = &options->spec;

	if (check_events(settings, err) || rewrite_check(&spec->output, flags, err) ||
	    check_flight(spec, err) || recording_check(options, arguments, err))
		return -1;

	struct capture *capture = recording_start(options, err);

	if (!capture)
		return -1;
	return rewrite_finish(recording_finish(options, capture, err), spec->output, flags,
			      options->quiet, err);
}

static int run_start(const struct subcommand *, void *settings, const struct arguments *arguments,
		     struct error *err)
{
	struct capture_options *options = settings;
	struct capture_spec *spec = &options->spec;

	if (spec->output || spec->duration || spec->max_size)
		return fail_usage(err, "start writes no file and runs until 'ktrace stop'; give -o "
				       "to extract or stop");
	spec->flight.on = true;
	spec->flight.stays = spec->instance_name ? spec->instance_name : KEPT_DEFAULT_NAME;
	if (check_events(settings, err) || recording_check(options, arguments, err))
		return -1;

	struct capture *capture = recording_start(options, err);

	return capture ? recording_finish(options, capture, err) : -1;
}

static void release(const struct subcommand *, void *settings)
{
	spec_free(&((struct capture_options *)settings)->spec);
}

const struct subcommand record_command = {
	.name = "record",
	.usage = "[options] [-- COMMAND]",
	.summary = "record events into a file (trace.ktr)",
	.examples = "ktrace record -p 1234 -e sched:sched_switch\n"
		    "ktrace record -e sched -e irq --duration 10s\n"
		    "ktrace record -e 'sys_exit_*' -f 'ret < 0' -F -- make",
	.groups = groups,
	.settings_size = sizeof(struct record_settings),
	.takes_command = true,
	.run = run,
	.release = release,
};

const struct subcommand start_command = {
	.name = "start",
	.usage = "[options] [-- COMMAND]",
	.summary = "leave a flight recorder running in the kernel",
	.examples = "ktrace start -e sched -e irq\nktrace start -B night -b 64M -e block",
	.groups = start_groups,
	.settings_size = sizeof(struct record_settings),
	.takes_command = true,
	.run = run_start,
	.release = release,
};

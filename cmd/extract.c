/* extract and stop: the two ways to take events from a recorder that start left in the kernel. */
#include <unistd.h>

#include "cmd/output_options.h"
#include "cmd/rewrite.h"
#include "lib/capture/kept.h"

struct extract_settings {
	struct kept_request request; /* first, for the options' offsets */
	struct trace_cmd_flags flags;
};

static const struct option_row options[] = {
	{ 'o', "output", "FILE", "where to save the trace; - is standard output", option_text,
	  offsetof(struct kept_request, path) },
	{ 'B', "instance", "NAME", "the recorder that 'start -B NAME' started",
	  option_instance_name, offsetof(struct kept_request, name) },
	{ 'q', "quiet", nullptr, "no summary", option_flag, offsetof(struct kept_request, quiet) },
	/* trace-cmd's, for a trace.dat. */
	{ 0, "date", nullptr, nullptr, option_flag,
	  offsetof(struct extract_settings, flags.with_date) },
	{},
};

static const struct option_group groups[] = {
	{ "Options", options, 0 },
	{},
};

static int take_from_kernel(struct kept_request *request, struct error *err)
{
	const struct trace_cmd_flags flags =
		container_of(request, struct extract_settings, request)->flags;

	if (request->path && rewrite_check(&request->path, &flags, err))
		return -1;
	if (kept_extract(request, err))
		return -1;
	return request->path ? rewrite_finish(0, request->path, &flags, request->quiet, err) : 0;
}

static int take_from_aside(const struct kept_request *request, const char *aside, struct error *err)
{
	struct output_settings settings = { .output = output_for_path(request->path, "ktr"),
					    .path = request->path };

	if (container_of(request, struct extract_settings, request)->flags.with_date)
		settings.options.time = TIME_WALL;
	strings_add(&settings.reading.files, aside);

	int result = output_run(&settings, &(struct arguments){}, err);

	output_settings_release(nullptr, &settings);
	if (result)
		return -1;
	unlink(aside);
	if (!request->quiet)
		note("saved what the stopped recorder held to %s", request->path);
	return 0;
}

static int run_extract(const struct subcommand *, void *settings, const struct arguments *,
		       struct error *err)
{
	struct kept_request *request = settings;

	request->name = request->name ? request->name : KEPT_DEFAULT_NAME;
	request->path = request->path ? request->path : DEFAULT_TRACE;

	char *aside = kept_aside(request->name);
	int result = aside ? take_from_aside(request, aside, err) : take_from_kernel(request, err);

	free(aside);
	return result;
}

static int run_stop(const struct subcommand *, void *settings, const struct arguments *,
		    struct error *err)
{
	struct kept_request *request = settings;

	request->name = request->name ? request->name : KEPT_DEFAULT_NAME;
	request->stops = true;
	if (take_from_kernel(request, err))
		return -1;
	if (!request->path && !request->quiet)
		note("stopped; 'ktrace extract' gives those events until the next start");
	return 0;
}

const struct subcommand extract_command = {
	.name = "extract",
	.usage = "[options]",
	.summary = "save what a flight recorder has caught since the last extract",
	.examples = "ktrace extract\nktrace extract -B night -o stall.ktr",
	.groups = groups,
	.settings_size = sizeof(struct extract_settings),
	.run = run_extract,
};

const struct subcommand stop_command = {
	.name = "stop",
	.usage = "[options]",
	.summary = "end a flight recorder, and keep its last events",
	.examples = "ktrace stop && ktrace extract\nktrace stop -B night -o last.ktr",
	.groups = groups,
	.settings_size = sizeof(struct extract_settings),
	.run = run_stop,
};

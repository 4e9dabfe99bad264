#include "cmd/output_options.h"

static const struct option_group groups[] = {
	{ "Output", output_option_rows, 0 },
	{ "Which events", input_options, 0 },
	{ nullptr, selection_options, 0 },
	{ nullptr, time_range_options, 0 },
	{},
};

static int run(const struct subcommand *, void *data, const struct arguments *arguments,
	       struct error *err)
{
	struct output_settings *settings = data;

	if (!settings->path)
		return fail_usage(
			err, "name the file to write with -o; its extension chooses the format");
	if (!settings->output && output_check_extension(settings->path, err))
		return -1;
	if (!settings->output)
		settings->output = output_for_path(settings->path, "ktr");
	if (output_check_options(&settings->options, settings->output->name, err))
		return -1;
	return output_run(settings, arguments, err);
}

const struct subcommand convert_command = {
	.name = "convert",
	.usage = "[options] [FILE] -o OUTPUT",
	.summary = "write a trace, or a part of it, in another format",
	.examples = "ktrace convert trace.ktr -o trace.pftrace\n"
		    "ktrace convert trace.ktr --redact -o shared.ktr\n"
		    "ktrace convert big.ktr --from +60s --to +61s -o second.ktr",
	.groups = groups,
	.settings_size = sizeof(struct output_settings),
	.most_operands = ANY_NUMBER,
	.run = run,
	.release = output_settings_release,
};

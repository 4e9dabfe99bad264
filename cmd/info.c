#include "plugins/info.h"
#include "cmd/format_options.h"
#include "cmd/reading.h"

struct info_settings {
	struct reading_options reading;
	enum result_format format;
};

static const struct option_group groups[] = {
	{ "Options", input_options, offsetof(struct info_settings, reading) },
	{ nullptr, format_options, offsetof(struct info_settings, format) },
	{},
};

static int run(const struct subcommand *, void *data, const struct arguments *arguments,
	       struct error *err)
{
	struct info_settings *settings = data;

	if (format_check(settings->format, 0, err))
		return -1;

	struct source *source = reading_open(&settings->reading, &arguments->operands,
					     &(struct source_options){ .verify = true }, err);

	return source ? reading_finish(source, info_write(source, settings->format, err), err) : -1;
}

static void release(const struct subcommand *, void *settings)
{
	reading_free(&((struct info_settings *)settings)->reading);
}

const struct subcommand info_command = {
	.name = "info",
	.usage = "[options] [FILE]",
	.summary = "where a trace came from, what it holds and lost, and whether it is whole",
	.examples = "ktrace info\nktrace info --json app.ktr",
	.groups = groups,
	.settings_size = sizeof(struct info_settings),
	.most_operands = 1,
	.run = run,
	.release = release,
};

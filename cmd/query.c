#include "cmd/format_options.h"
#include "cmd/reading.h"
#include "plugins/sqlite_query.h"

struct query_settings {
	struct reading_options reading;
	enum result_format format;
};

static const struct option_group groups[] = {
	{ "Which events", input_options, offsetof(struct query_settings, reading) },
	{ nullptr, selection_options, offsetof(struct query_settings, reading) },
	{ nullptr, time_range_options, offsetof(struct query_settings, reading) },
	{ "Output", format_options, offsetof(struct query_settings, format) },
	{},
};

static int run(const struct subcommand *, void *data, const struct arguments *arguments,
	       struct error *err)
{
	struct query_settings *settings = data;
	const struct strings *operands = &arguments->operands;

	if (!operands->len)
		return fail_usage(err,
				  "give a query; 'SELECT * FROM event_types' lists the tables");
	if (format_check(settings->format, 0, err))
		return -1;

	struct strings files = { operands->items + 1, operands->len - 1, 0 };
	struct source *source =
		reading_open(&settings->reading, &files, &(struct source_options){}, err);

	if (!source)
		return -1;
	return reading_finish(source, sql_query(source, operands->items[0], settings->format, err),
			      err);
}

static void release(const struct subcommand *, void *settings)
{
	reading_free(&((struct query_settings *)settings)->reading);
}

const struct subcommand query_command = {
	.name = "query",
	.usage = "[options] SQL [FILE...]",
	.summary = "run SQL on a trace, with a table for each event",
	.examples = "ktrace query 'SELECT * FROM event_types'\n"
		    "ktrace query 'SELECT prev_comm, count(*) FROM sched_switch GROUP BY 1' -i "
		    "app.ktr\n"
		    "ktrace query 'SELECT * FROM tasks ORDER BY events DESC LIMIT 5' --format csv",
	.groups = groups,
	.settings_size = sizeof(struct query_settings),
	.most_operands = ANY_NUMBER,
	.run = run,
	.release = release,
};

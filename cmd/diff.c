#include "plugins/diff.h"
#include "cmd/format_options.h"
#include "cmd/reading.h"

struct diff_settings {
	struct reading_options reading;
	struct diff_request request;
};

static const struct option_row options[] = {
	{ 'p', "pid", "PID,...", "only these processes, in either trace", option_pids,
	  offsetof(struct diff_request, scope.pids) },
	{ 0, "top", "N", "how many to show in each section", option_count,
	  offsetof(struct diff_request, top) },
	{},
};

static const struct option_group groups[] = {
	{ "Options", options, offsetof(struct diff_settings, request) },
	{ nullptr, time_range_options, offsetof(struct diff_settings, reading) },
	{ nullptr, format_options, offsetof(struct diff_settings, request.format) },
	{},
};

static struct source *open_side(const struct diff_settings *settings, const char *path,
				struct error *err)
{
	struct source *source = source_open(path, &(struct source_options){}, err);

	if (!source)
		return nullptr;
	reading_prepare(source);
	return selection_apply(&settings->reading.selection, source, err);
}

static int run(const struct subcommand *, void *data, const struct arguments *arguments,
	       struct error *err)
{
	struct diff_settings *settings = data;

	if (format_check(settings->request.format, 0, err))
		return -1;
	if (arguments->operands.len != 2)
		return fail_usage(err, "name two traces: the one from before, then the one after");

	struct source *before = open_side(settings, arguments->operands.items[0], err);
	struct source *after =
		before ? open_side(settings, arguments->operands.items[1], err) : nullptr;

	if (!after) {
		source_close(before);
		return -1;
	}

	int result = diff_write(before, after, &settings->request, err);

	return reading_finish(after, reading_finish(before, result, err), err);
}

static void release(const struct subcommand *, void *data)
{
	struct diff_settings *settings = data;

	vec_free(&settings->request.scope.pids);
	reading_free(&settings->reading);
}

const struct subcommand diff_command = {
	.name = "diff",
	.usage = "[options] BEFORE AFTER",
	.summary = "what changed between two traces, largest change first",
	.examples =
		"ktrace diff before.ktr after.ktr\nktrace diff --from +2s --top 5 old.dat new.ktr",
	.groups = groups,
	.settings_size = sizeof(struct diff_settings),
	.most_operands = 2,
	.run = run,
	.release = release,
};

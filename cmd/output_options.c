#include "cmd/output_options.h"

#include <signal.h>

#include "lib/base/outfile.h"
#include "lib/trace/instances.h"
#include "lib/trace/redact.h"

#define IN_OPTIONS(field) offsetof(struct output_settings, options.field)

static int set_format(void *target, const char *text, struct error *err)
{
	return (*(const struct output **)target = output_named(text, err)) ? 0 : -1;
}

static int set_jsonl(void *target, const char *, struct error *err)
{
	return set_format(target, "jsonl", err);
}

static int set_time(void *target, const char *text, struct error *err)
{
	static const char *const styles[] = { "trace", "wall", "relative", "delta", nullptr };
	int style = option_choose(styles, text, err);

	*(enum time_style *)target = MAX(style, 0);
	return MIN(style, 0);
}

int option_dat_version(void *target, const char *text, struct error *err)
{
	static const char *const versions[] = { "6", "7", nullptr };
	int chosen = option_choose(versions, text, err);

	*(unsigned *)target = chosen == 1 ? 7 : 6;
	return MIN(chosen, 0);
}

const struct option_row output_option_rows[] = {
	{ 'o', "output", "FILE", "where to write; - is standard output", option_text,
	  offsetof(struct output_settings, path) },
	{ 0, "format", "FORMAT", "text, trace-cmd, jsonl, csv, ktr, dat, pftrace or db", set_format,
	  offsetof(struct output_settings, output) },
	{ 0, "json", nullptr, "short for --format jsonl", set_jsonl,
	  offsetof(struct output_settings, output) },
	{ 0, "time", "STYLE", "trace, wall, relative (to the start) or delta (to the line before)",
	  set_time, IN_OPTIONS(time) },
	{ 't', "nanoseconds", nullptr, "times in text to the nanosecond", option_flag,
	  IN_OPTIONS(nanoseconds) },
	{ 'l', "latency-flags", nullptr, "show interrupt, reschedule and preemption state",
	  option_flag, IN_OPTIONS(latency_flags) },
	{ 'R', "raw", nullptr, "each field by name, rather than the kernel's text", option_flag,
	  IN_OPTIONS(raw_fields) },
	{ 0, "columns", "FIELD,...", "give these fields CSV columns of their own", option_list,
	  IN_OPTIONS(columns) },
	{ 0, "file-version", "N", "of a trace.dat: 6 (the default), or 7 with zstd",
	  option_dat_version, IN_OPTIONS(dat_version) },
	{ 0, "host", nullptr, "add the host and the wall time to JSON and CSV rows", option_flag,
	  IN_OPTIONS(with_host) },
	{ 0, "redact", nullptr, "replace addresses, host, paths and markers, for sharing",
	  option_flag, offsetof(struct output_settings, redact) },
	{},
};

int output_check_options(const struct output_options *options, const char *form, struct error *err)
{
	/* Every format but text has nanoseconds, and rows have their fields by name, unasked. */
	const struct {
		bool is_given;
		const char *name, *forms;
	} uses[] = {
		{ options->time == TIME_WALL, "--time wall", "text, trace-cmd, jsonl, csv, dat" },
		{ options->time > TIME_WALL, "--time", "text, trace-cmd, jsonl, csv" },
		{ options->nanoseconds, "-t",
		  "text, trace-cmd, jsonl, csv, ktr, dat, pftrace, db" },
		{ options->raw_fields, "-R", "text, trace-cmd, jsonl, csv, db" },
		{ options->latency_flags, "-l", "text, trace-cmd" },
		{ options->time_differences, "--ts-diff", "text, trace-cmd" },
		{ options->with_host, "--host", "jsonl, csv, db" },
		{ options->columns.len, "--columns", "csv" },
		{ options->dat_version, "--file-version", "dat" },
	};
	int result = 0;

	for (size_t i = 0; i < COUNT_OF(uses) && !result; i++) {
		struct strings forms = {};

		if (!uses[i].is_given)
			continue;
		strings_split(&forms, uses[i].forms, ", ");
		if (!strings_contain(&forms, form))
			result = fail_usage(err, "%s has no effect on %s; it is for events as %s",
					    uses[i].name, form, uses[i].forms);
		strings_free(&forms);
	}
	return result;
}

struct source *output_open(struct output_settings *settings, const struct arguments *arguments,
			   struct error *err)
{
	struct source *source = reading_open(&settings->reading, &arguments->operands,
					     &(struct source_options){}, err);

	if (source && settings->redact)
		source = redact_apply(source, err);
	if (source && !strcmp(settings->output->name, "ktr"))
		source = instances_join(source);
	return source;
}

int output_run(struct output_settings *settings, const struct arguments *arguments,
	       struct error *err)
{
	struct outfile file;

	if (outfile_prepare(&file, settings->path, settings->output->is_binary, err))
		return -1;
	signal(SIGXFSZ, SIG_IGN);

	struct source *source = output_open(settings, arguments, err);
	int result = source ? 0 : -1;

	for (size_t i = 0; !result && i < settings->reading.files.len; i++)
		result = outfile_check_input(&file, settings->reading.files.items[i], err);
	if (!result)
		result = outfile_create(&file, err);

	settings->options.fd = file.fd;
	settings->options.path = file.path;
	if (result || settings->output->write(source, &settings->options, err)) {
		outfile_discard(&file);
		return reading_finish(source, -1, err);
	}
	return reading_finish(source, outfile_close(&file, err), err);
}

void output_settings_release(const struct subcommand *, void *settings)
{
	struct output_settings *output = settings;

	reading_free(&output->reading);
	strings_free(&output->options.columns);
}

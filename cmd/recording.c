#include "cmd/recording.h"

#include "cmd/progress.h"
#include "lib/base/outfile.h"
#include "lib/base/units.h"

int recording_check(struct capture_options *options, const struct arguments *arguments,
		    struct error *err)
{
	struct capture_spec *spec = &options->spec;

	spec->command = arguments->command;
	spec->flight.quiet = options->quiet;
	spec->command_line = arguments->command_line;
	spec->command_to_stderr |= outfile_is_stdout(spec->output);
	if (!spec->command && (spec->scope.command || spec->user))
		return fail_usage(err, "%s needs a command, such as: -- make all",
				  spec->user ? "--user" : "-F");
	return 0;
}

struct capture *recording_start(const struct capture_options *options, struct error *err)
{
	struct capture_calls calls = progress_begin(options);
	struct capture *capture = capture_start(&options->spec, &calls, err);

	if (!capture)
		progress_end();
	return capture;
}

static void print_summary(const struct capture_options *options,
			  const struct capture_result *result, bool failed)
{
	const struct capture_progress *totals = &result->totals;
	const char *output = options->spec.output;
	struct buf line = {};

	buf_printf(&line, "%s event%s, %s lost%s, in %s", human_count(totals->kept).text,
		   plural(totals->kept), human_count(totals->lost).text,
		   result->lost_uncounted ? " and more that cannot be counted" : "",
		   human_duration(totals->elapsed).text);
	if (output)
		buf_printf(&line, "; %s to %s", human_size(totals->bytes).text,
			   outfile_is_stdout(output) ? "standard output" : output);
	if (result->moved_old_file)
		buf_printf(&line, " (the one before is %s.old)", output);
	note("%s", buf_string(&line));
	buf_free(&line);
	vec_for_each(remark, &result->remarks)
		note("%s", *remark);
	/* The error gives the cause, which is not the buffer. */
	if (failed)
		return;
	if (totals->lost)
		note("%.1f%% of the events were lost. Try a larger buffer (-b %lluM; it was %s),\n"
		     "        or trace less: fewer events, a filter (-f) or one process (-p).",
		     100.0 * (double)totals->lost / (double)(totals->lost + totals->kept),
		     (unsigned long long)MAX(result->buffer_bytes * 4 >> 20, 4),
		     human_size(result->buffer_bytes).text);
	else if (!totals->kept && !result->lost_uncounted && !options->spec.live)
		note("nothing that was asked for happened%s",
		     scope_is_narrowed(&options->spec.scope) ? " in the traced processes" : "");
}

int recording_finish(const struct capture_options *options, struct capture *capture,
		     struct error *err)
{
	struct capture_result result;
	int failed = capture_close(capture, &result, err);
	bool lost = result.totals.lost || result.lost_uncounted;

	progress_end();
	if (options->spec.flight.stays && !options->quiet && !failed)
		note("recording in the kernel, in %s for each CPU; 'ktrace extract' saves it, "
		     "'ktrace stop' ends it",
		     human_size(result.buffer_bytes).text);
	else if (!options->spec.flight.on && (!options->quiet || lost))
		print_summary(options, &result, failed);
	strings_free(&result.remarks);
	if (failed)
		return -1;
	return options->fail_on_loss && lost ? EXIT_LOSS : result.command_status;
}

#include "cmd/recording.h"

#include <stdio.h>
#include <unistd.h>

#include "cmd/messages.h"
#include "lib/base/units.h"

int recording_check(struct capture_options *options, const struct arguments *arguments,
		    struct error *err)
{
	struct capture_spec *spec = &options->spec;

	spec->command = arguments->command;
	spec->flight.quiet = options->quiet;
	spec->command_line = arguments->command_line;
	spec->command_to_stderr |= spec->output && !strcmp(spec->output, "-");
	if (!spec->command && (spec->scope.command || spec->user))
		return fail_usage(err, "%s needs a command, such as: -- make all",
				  spec->user ? "--user" : "-F");
	return 0;
}

static void on_start(void *context)
{
	const struct capture_options *options = context;

	if (options->quiet || options->spec.command || options->spec.flight.stays)
		return;
	if (options->spec.flight.on)
		note("recording in the kernel; 'kill -USR1 %d' saves the last stretch",
		     (int)getpid());
	else
		note(options->spec.duration ? "recording for %s" : "recording; Ctrl-C stops",
		     human_duration(options->spec.duration).text);
}

static void on_progress(void *context, const struct capture_progress *now)
{
	const struct capture_options *options = context;
	char line[256];

	/* It would be mixed with what a view writes to the same terminal. */
	if (options->quiet || (options->spec.live && isatty(STDOUT_FILENO)))
		return;
	if (now)
		snprintf(line, sizeof(line), "%.1f s  %s events  %s/s  %s  %s lost",
			 (double)now->elapsed / NS_PER_S, human_count(now->kept).text,
			 human_count((uint64_t)((double)now->kept * NS_PER_S /
						(double)MAX(now->elapsed, 1)))
				 .text,
			 human_size(now->bytes).text, human_count(now->lost).text);
	message_progress(now ? line : NULL);
}

struct capture *recording_start(const struct capture_options *options, struct error *err)
{
	struct capture_calls calls = { on_start, on_progress, (void *)options };

	return capture_start(&options->spec, &calls, err);
}

static void print_summary(const struct capture_options *options,
			  const struct capture_result *result, bool failed)
{
	const struct capture_progress *totals = &result->totals;
	const char *output = options->spec.output;
	struct buf line = { 0 };

	buf_printf(&line, "%s event%s, %s lost, in %s", human_count(totals->kept).text,
		   plural(totals->kept), human_count(totals->lost).text,
		   human_duration(totals->elapsed).text);
	if (output)
		buf_printf(&line, "; %s to %s", human_size(totals->bytes).text,
			   strcmp(output, "-") ? output : "standard output");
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
	else if (!totals->kept && !options->spec.live)
		note("nothing that was asked for happened%s",
		     scope_is_narrowed(&options->spec.scope) ? " in the traced processes" : "");
}

int recording_finish(const struct capture_options *options, struct capture *capture,
		     struct error *err)
{
	struct capture_result result;
	int failed = capture_close(capture, &result, err);

	if (options->spec.flight.stays && !options->quiet && !failed)
		note("recording in the kernel, in %s for each CPU; 'ktrace extract' saves it, "
		     "'ktrace stop' ends it",
		     human_size(result.buffer_bytes).text);
	else if (!options->spec.flight.on && (!options->quiet || result.totals.lost))
		print_summary(options, &result, failed);
	strings_free(&result.remarks);
	if (failed)
		return -1;
	return options->fail_on_loss && result.totals.lost ? EXIT_LOSS : result.command_status;
}

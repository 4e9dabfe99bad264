#include "cmd/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "cmd/messages.h"
#include "lib/base/units.h"

static void on_start(void *context)
{
	const struct capture_options *options = context;
	const struct capture_spec *spec = &options->spec;

	message_progress(nullptr);
	if (options->quiet || spec->flight.stays)
		return;
	if (spec->command) {
		if (isatty(STDERR_FILENO))
			note("recording while %s runs; Ctrl-C stops", spec->command[0]);
	} else if (spec->flight.on) {
		note("recording in the kernel; 'kill -USR1 %d' saves the last stretch",
		     (int)getpid());
	} else {
		note(spec->duration ? "recording for %s" : "recording; Ctrl-C stops",
		     human_duration(spec->duration).text);
	}
}

static void on_progress(void *context, const struct capture_progress *now)
{
	const struct capture_options *options = context;
	char line[256];

	/* A command shares the terminal, and its output would land in the middle of the line. */
	if (options->quiet || (now && options->spec.command))
		return;
	if (!now) {
		message_progress("finishing, and putting the kernel back as it was...");
		return;
	}

	double seconds = (double)MAX(now->elapsed, 1) / NS_PER_S;

	snprintf(line, sizeof(line), "%.1f s  %s events  %s/s  %s  %s lost", seconds,
		 human_count(now->kept).text,
		 human_count((uint64_t)((double)now->kept / seconds)).text,
		 human_size(now->bytes).text, human_count(now->lost).text);
	message_progress(line);
}

struct capture_calls progress_begin(const struct capture_options *options)
{
	if (!options->quiet)
		message_progress("setting the kernel up...");
	return (struct capture_calls){ on_start, on_progress, (void *)options };
}

void progress_end(void)
{
	message_progress(nullptr);
}

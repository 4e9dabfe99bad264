/* A flight recorder: the rings are left to fill, and become a file only when that is asked for. */
#include <glob.h>

#include "lib/base/io.h"
#include "lib/base/units.h"
#include "lib/capture/session.h"

static void remark_on_file(const struct capture *capture, const char *path,
			   const struct drain_totals *saved)
{
	uint64_t whole_from = MAX(saved->last_gap_end, capture->start.ts);
	struct buf line = {};

	buf_printf(&line, "saved %s event%s%s%s", human_count(saved->kept).text,
		   plural(saved->kept), path ? " to " : "", path ? path : "");
	if (saved->lost)
		buf_printf(&line, "; %s older ones had been overwritten",
			   human_count(saved->lost).text);
	if (capture->clock.counts_ns)
		buf_printf(&line, "; every CPU is complete for the last %s, from %s",
			   human_duration(saved->settled - MIN(whole_from, saved->settled)).text,
			   human_seconds(whole_from).text);
	note("%s", buf_string(&line));
	buf_free(&line);
}

static int write_file(struct capture *capture, bool rearm, struct drain_totals *saved,
		      struct error *err)
{
	uint64_t oldest = drain_oldest(capture->drain);

	user_names_clear(&capture->trace->user_names);
	if (capture_begin_file(capture, err) ||
	    drain_once(capture->drain, capture->writer, capture->start.ts, saved, err))
		return -1;

	int emptied = emptied_check(capture, oldest, err);

	if (emptied < 0)
		return -1;
	if (emptied)
		saved->last_gap_end = MAX(saved->last_gap_end, oldest);
	/* Not before the rings are empty, so that no file spans the time that tracing was off. */
	if (rearm && io_write(capture->switch_fd, "1", 1))
		return fail_errno(err, "cannot start tracing again");
	return capture_finish_file(capture, saved->settled, err);
}

int flight_save(struct capture *capture, const struct flight_file *file, struct error *err)
{
	struct drain_totals saved = {};
	struct error later;

	outfile_close(&capture->output, &later);
	if (outfile_prepare(&capture->output, file->path, true, err))
		return -1;
	capture_describe_end(capture, file->reason);

	int result = write_file(capture, file->rearm, &saved, err);

	if (!capture->writer)
		outfile_discard(&capture->output);
	result |= outfile_close(&capture->output, result ? &later : err);
	if (!result && !capture->spec->flight.quiet)
		remark_on_file(capture,
			       file->is_hidden		       ? nullptr
			       : outfile_is_stdout(file->path) ? "standard output"
							       : file->path,
			       &saved);
	ktr_writer_free(capture->writer);
	capture->writer = nullptr;
	capture->result.totals.kept += saved.kept;
	capture->result.totals.lost += saved.lost;
	if (saved.settled) {
		capture->start = trace_clock_pair(&capture->clock);
		capture->start.wall -=
			capture->clock.counts_ns ? (int64_t)(capture->start.ts - saved.settled) : 0;
		capture->start.ts = saved.settled;
	}
	return result;
}

/* trace.ktr gives trace.1.ktr, trace.2.ktr and so on, past those of earlier runs. */
static char *next_path(struct capture *capture)
{
	const char *output = capture->spec->output;
	size_t len = strlen(output);
	int stem = (int)(len > 4 && !strcasecmp(output + len - 4, ".ktr") ? len - 4 : len);
	char *pattern = mem_printf("%.*s.[0-9]*.ktr", stem, output);
	glob_t earlier = {};

	glob(pattern, GLOB_NOSORT, nullptr, &earlier);
	for (size_t i = 0; i < earlier.gl_pathc; i++)
		if (!strncmp(earlier.gl_pathv[i], output, stem))
			capture->last_file_number =
				MAX(capture->last_file_number,
				    strtoul(earlier.gl_pathv[i] + stem + 1, nullptr, 10));
	globfree(&earlier);
	free(pattern);
	return mem_printf("%.*s.%u.ktr", stem, output, ++capture->last_file_number);
}

static int save_numbered(struct capture *capture, const char *reason, bool rearm, struct error *err)
{
	struct strings *files = &capture->saved_files;
	unsigned keep = capture->spec->flight.keep;

	vec_push(files, next_path(capture));
	if (flight_save(capture,
			&(struct flight_file){ files->items[files->len - 1], reason, rearm, false },
			err))
		return -1;
	if (keep && files->len > keep) {
		outfile_remove(files->items[0]);
		free(files->items[0]);
		memmove(files->items, files->items + 1, --files->len * sizeof(*files->items));
	}
	return 0;
}

static bool has_fired(const struct capture *capture)
{
	char *on = capture->spec->flight.has_trigger
			   ? instance_read(capture->instance, "tracing_on")
			   : nullptr;
	bool fired = on && *on == '0';

	free(on);
	return fired;
}

int flight_follow(struct capture *capture, bool asked, struct error *err)
{
	if (capture->spec->flight.stays)
		return 0;
	if (has_fired(capture))
		return save_numbered(capture, "trigger", true, err);
	return asked ? save_numbered(capture, "SIGUSR1", false, err) : 0;
}

int flight_finish(struct capture *capture, bool asked, struct error *err)
{
	bool fired = has_fired(capture);

	if (io_write(capture->switch_fd, "0", 1))
		return fail_errno(err, "cannot stop tracing");
	/* What follows the last trigger is not what was being looked for. */
	if (!fired && !asked && capture->spec->flight.has_trigger && capture->saved_files.len)
		return 0;
	return save_numbered(capture, fired ? "trigger" : "the end", false, err);
}

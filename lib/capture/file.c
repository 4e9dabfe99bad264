/* What a capture's file needs besides events: its start, task names, symbols and marks. */
#include "lib/capture/kallsyms.h"
#include "lib/capture/session.h"

void capture_load_symbols(void *context)
{
	struct capture *capture = context;
	struct error hidden;

	if (capture->symbols_loaded)
		return;
	capture->symbols_loaded = true;
	if (kallsyms_load(&capture->trace->symbols, &hidden))
		note("%s", hidden.text);
}

static void load_strings(void *context)
{
	struct capture *capture = context;
	char *text = capture->strings_loaded ? nullptr : instance_read(nullptr, "printk_formats");

	if (text)
		trace_add_printk_formats(capture->trace, bytes_of(text));
	capture->strings_loaded = true;
	free(text);
}

int capture_mark(struct capture *capture, uint64_t settled, struct error *err)
{
	int result = 0;

	capture_follow_modules(capture);
	vec_push(&capture->wall_steps, trace_clock_pair(&capture->clock));
	vec_for_each(pair, &capture->wall_steps)
		result = ktr_writer_mark(capture->writer, settled, pair, err);
	capture->wall_steps.len = 0;
	capture->last_mark = settled;
	return result;
}

int capture_finish_file(struct capture *capture, uint64_t end, struct error *err)
{
	return capture_mark(capture, end, err)
		       ? -1
		       : ktr_writer_finish(capture->writer, capture->closing_meta, err);
}

static void name_tasks(void *context, struct encoder *encoder, const int32_t *pids, size_t count,
		       uint64_t last_ts)
{
	tasks_name(((struct capture *)context)->tasks, encoder, pids, count, last_ts);
}

int capture_begin_file(struct capture *capture, struct error *err)
{
	struct ktr_writer_calls calls = { name_tasks, capture_load_symbols, load_strings, capture };

	if ((capture->spec->output || capture->spec->flight.on) &&
	    outfile_create(&capture->output, err))
		return -1;
	capture->writer = ktr_writer_open(capture->trace, capture->output.fd, capture->live_pipe[1],
					  &calls, err);
	if (!capture->writer)
		return -1;
	/* Only extract has no ending of its own. */
	ktr_writer_give_up_at(capture->writer, capture->ending.tid ? capture->ending.give_up_fd
								   : capture->signal_fd);
	if (!capture->spec->flight.on) {
		if (ktr_writer_hold_room(capture->writer, err))
			return -1;
		/* Creating a file can be slow, and tracing has yet to start. */
		capture->start = trace_clock_pair(&capture->clock);
	}
	capture->last_mark = capture->start.ts;
	return ktr_writer_mark(capture->writer, capture->start.ts, &capture->start, err);
}

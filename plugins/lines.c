#include "plugins/lines.h"

#include <fcntl.h>

#include "lib/base/io.h"
#include "lib/base/turns.h"
#include "lib/trace/print/print.h"

/* Reading and writing take turns, so more threads than this only wait. */
#define THREAD_LIMIT 6
#define PIPE_SIZE (1 << 20)

struct shared {
	struct source *source;
	const struct output_options *options;
	const struct lines_format *format;
	struct leaves *leaves; /* or NULL */
	uint64_t last_ts;
};

struct worker {
	struct shared *shared;
	struct leafy_batch *leafy;
	struct lines lines;
};

static void *new_worker(void *context)
{
	struct shared *shared = context;
	struct worker *worker = mem_new(struct worker);

	worker->shared = shared;
	worker->leafy = leafy_batch_new();
	worker->lines.options = shared->options;
	worker->lines.source = shared->source;
	worker->lines.context = shared->format->context;
	worker->lines.printer = printer_new();
	return worker;
}

static void free_worker(void *data)
{
	struct worker *worker = data;
	struct lines *lines = &worker->lines;

	leafy_batch_free(worker->leafy);
	vec_for_each(text, &lines->type_text)
		buf_free(text);
	vec_free(&lines->type_text);
	buf_free(&lines->out);
	buf_free(&lines->scratch);
	json_writer_free(&lines->json);
	printer_free(lines->printer);
	vec_free(&lines->graph_layouts);
	function_names_free(&lines->functions);
	free(worker);
}

static int read_batch(void *data, struct error *err)
{
	struct worker *worker = data;
	struct shared *shared = worker->shared;
	int more = shared->leaves ? leaves_read(shared->leaves, &worker->leafy, err)
				  : source_read(shared->source, worker->leafy->batch, err);
	struct batch *batch = worker->leafy->batch;

	if (more <= 0)
		batch_clear(batch);

	size_t shown = batch->len;

	while (shown && worker->leafy->parts[shown - 1] == LEAF_EXIT)
		shown--;
	worker->lines.previous_ts = shared->last_ts;
	if (shown)
		shared->last_ts = batch->events[shown - 1].ts;
	return more;
}

static void put_batch(void *data)
{
	struct worker *worker = data;
	struct lines *lines = &worker->lines;

	lines->out.len = 0;
	lines->leafy = worker->leafy;
	memset(lines->memos, 0, sizeof(lines->memos));
	worker->shared->format->put_batch(lines, lines->leafy->batch);
}

static int write_text(void *data, struct error *err)
{
	const struct lines *lines = &((struct worker *)data)->lines;

	return io_write(lines->options->fd, lines->out.data, lines->out.len)
		       ? fail_errno(err, "cannot write the output")
		       : 0;
}

static int check_time_style(const struct source *source, enum time_style style, struct error *err)
{
	int64_t wall;

	vec_for_each(trace, &source->traces)
		if (style == TIME_WALL && !trace_wall_time(*trace, 0, &wall))
			return fail(err, "the trace has no wall clock%s; try --time relative",
				    (*trace)->counts_ns ? ""
							: ", as its own clock does not count time");
	return 0;
}

int lines_write(struct source *source, const struct output_options *options,
		const struct lines_format *format, struct error *err)
{
	struct shared shared = { .source = source, .options = options, .format = format };
	const struct turns_job job = { .context = &shared,
				       .most_threads = source->streaming ? 1 : THREAD_LIMIT,
				       .new_worker = new_worker,
				       .free_worker = free_worker,
				       .read = read_batch,
				       .prepare = put_batch,
				       .finish = write_text };

	if (check_time_style(source, options->time, err))
		return -1;
	if (io_write(options->fd, format->heading.data, format->heading.len))
		return fail_errno(err, "cannot write the output");
	fcntl(options->fd, F_SETPIPE_SZ, PIPE_SIZE);
	if (format->finds_leaves)
		shared.leaves = leaves_new(source);

	int result = turns_run(&job, err);

	leaves_free(shared.leaves);
	return result;
}

#include "plugins/lines.h"

#include <fcntl.h>
#include <pthread.h>

#include "lib/base/io.h"
#include "lib/base/threads.h"
#include "lib/trace/print/print.h"

/* Reading and writing take turns, so more threads than this only wait. */
#define THREAD_LIMIT 6
#define PIPE_SIZE (1 << 20)

struct shared {
	struct source *source;
	const struct output_options *options;
	const struct lines_format *format;

	pthread_mutex_t reading;
	struct leaves *leaves; /* or NULL */
	bool ended;
	uint64_t next_ticket;
	uint64_t last_ts;
	unsigned spare_threads;
	VEC(pthread_t) threads;

	pthread_mutex_t writing;
	pthread_cond_t turn_changed;
	uint64_t turn;
	bool failed;
	struct error *err;
};

static void *work(void *context);

/* Threads start only once there is a second batch: most small traces have none. */
static void add_thread(struct shared *shared)
{
	pthread_t thread;

	shared->spare_threads--;
	if (!pthread_create(&thread, NULL, work, shared))
		vec_push(&shared->threads, thread);
}

static int take_batch(struct shared *shared, struct lines *lines, struct leafy_batch **leafy,
		      uint64_t *ticket, struct error *err)
{
	batch_clear((*leafy)->batch);
	pthread_mutex_lock(&shared->reading);

	int more = shared->ended    ? 0
		   : shared->leaves ? leaves_read(shared->leaves, leafy, err)
				    : source_read(shared->source, (*leafy)->batch, err);
	size_t shown = (*leafy)->batch->len;

	shared->ended = more <= 0;
	*ticket = shared->next_ticket++;
	lines->previous_ts = shared->last_ts;
	while (shown && (*leafy)->parts[shown - 1] == LEAF_EXIT)
		shown--;
	if (shown)
		shared->last_ts = (*leafy)->batch->events[shown - 1].ts;
	if (more > 0 && shared->spare_threads && *ticket)
		add_thread(shared);
	pthread_mutex_unlock(&shared->reading);
	return more;
}

/* failure: of the read. It is reported in its turn, after the lines before it. */
static bool write_in_turn(struct shared *shared, const struct buf *out, uint64_t ticket,
			  const struct error *failure)
{
	pthread_mutex_lock(&shared->writing);
	while (shared->turn != ticket)
		pthread_cond_wait(&shared->turn_changed, &shared->writing);
	if (!shared->failed && failure) {
		*shared->err = *failure;
		shared->failed = true;
	} else if (!shared->failed && io_write(shared->options->fd, out->data, out->len)) {
		error_format_errno(shared->err, "cannot write the output");
		shared->failed = true;
	}

	bool failed = shared->failed;

	shared->turn++;
	pthread_cond_broadcast(&shared->turn_changed);
	pthread_mutex_unlock(&shared->writing);
	return !failed;
}

static void *work(void *context)
{
	struct shared *shared = context;
	struct lines *lines = mem_new(struct lines);
	struct leafy_batch *leafy = leafy_batch_new();
	struct error err;
	uint64_t ticket;
	int more;

	lines->options = shared->options;
	lines->source = shared->source;
	lines->context = shared->format->context;
	lines->printer = printer_new();
	do {
		more = take_batch(shared, lines, &leafy, &ticket, &err);
		lines->leafy = leafy;
		lines->out.len = 0;
		memset(lines->memos, 0, sizeof(lines->memos));
		if (more > 0)
			shared->format->put_batch(lines, leafy->batch);
	} while (write_in_turn(shared, &lines->out, ticket, more < 0 ? &err : NULL) && more > 0);

	vec_for_each(text, &lines->type_text)
		buf_free(text);
	vec_free(&lines->type_text);
	buf_free(&lines->out);
	buf_free(&lines->scratch);
	json_writer_free(&lines->json);
	printer_free(lines->printer);
	vec_free(&lines->graph_layouts);
	function_names_free(&lines->functions);
	free(lines);
	leafy_batch_free(leafy);
	return NULL;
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

int lines_write_format(struct source *source, const struct output_options *options,
		       const struct lines_format *format, struct error *err)
{
	struct shared shared = {
		.source = source,
		.options = options,
		.format = format,
		.reading = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
		.writing = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
		.turn_changed = PTHREAD_COND_INITIALIZER,
		.err = err,
	};

	if (check_time_style(source, options->time, err))
		return -1;
	if (io_write(options->fd, format->heading.data, format->heading.len))
		return fail_errno(err, "cannot write the output");
	fcntl(options->fd, F_SETPIPE_SZ, PIPE_SIZE);
	if (!source->streaming)
		shared.spare_threads = MIN(usable_cpus(), THREAD_LIMIT) - 1;
	if (format->finds_leaves)
		shared.leaves = leaves_new(source);
	work(&shared);

	pthread_mutex_lock(&shared.reading);
	shared.ended = true;
	pthread_mutex_unlock(&shared.reading);
	vec_for_each(thread, &shared.threads)
		pthread_join(*thread, NULL);
	vec_free(&shared.threads);
	leaves_free(shared.leaves);
	return shared.failed ? -1 : 0;
}

#include "lib/trace/ahead.h"

#include <pthread.h>

#include "lib/base/turns.h"

enum answer {
	NOT_ASKED,
	UNWANTED,
	WANTED,
};

struct ahead {
	struct source *source;
	take_batch_fn *take;
	void *context;
	struct source_hints hints; /* the caller's */
	VEC(uint8_t) answers;	   /* of hints.wants, by serial */
	pthread_mutex_t taking;
};

struct worker {
	struct ahead *ahead;
	struct batch *batches[TURN_BATCHES];
	size_t filled;
};

static bool wants_between_takes(void *context, const struct event_type *type)
{
	struct ahead *ahead = context;
	uint8_t *answer = vec_at(&ahead->answers, type->serial);

	if (*answer == NOT_ASKED) {
		pthread_mutex_lock(&ahead->taking);
		*answer = ahead->hints.wants(ahead->hints.context, type) ? WANTED : UNWANTED;
		pthread_mutex_unlock(&ahead->taking);
	}
	return *answer == WANTED;
}

static void *new_worker(void *ahead)
{
	return mem_dup(&(struct worker){ .ahead = ahead }, sizeof(struct worker));
}

static void free_worker(void *data)
{
	struct worker *worker = data;

	for (size_t i = 0; i < COUNT_OF(worker->batches); i++)
		free(worker->batches[i]);
	free(worker);
}

static int read_batches(void *data, struct error *err)
{
	struct worker *worker = data;

	for (worker->filled = 0; worker->filled < TURN_BATCHES; worker->filled++) {
		struct batch **batch = &worker->batches[worker->filled];

		if (!*batch)
			*batch = batch_new();

		int more = source_read(worker->ahead->source, *batch, err);

		if (more <= 0)
			return more;
	}
	return 1;
}

static int take_batches(void *data, struct error *err)
{
	struct worker *worker = data;
	struct ahead *ahead = worker->ahead;
	int result = 0;

	pthread_mutex_lock(&ahead->taking);
	for (size_t i = 0; i < worker->filled && !result; i++)
		result = ahead->take(ahead->context, worker->batches[i], err);
	pthread_mutex_unlock(&ahead->taking);
	return result;
}

int source_each_ahead(struct source *source, take_batch_fn *take, void *context, struct error *err)
{
	if (source->streaming)
		return source_each(source, take, context, err);

	struct ahead ahead = { source, take, context, source->hints,
			       .taking = PTHREAD_MUTEX_INITIALIZER };
	const struct turns_job job = { .context = &ahead,
				       .most_threads = 2,
				       .new_worker = new_worker,
				       .free_worker = free_worker,
				       .read = read_batches,
				       .finish = take_batches };

	if (ahead.hints.wants) {
		source->hints.wants = wants_between_takes;
		source->hints.context = &ahead;
	}

	int result = turns_run(&job, err);

	source->hints.wants = ahead.hints.wants;
	source->hints.context = ahead.hints.context;
	vec_free(&ahead.answers);
	return result;
}

#include "lib/trace/ahead.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "lib/base/threads.h"

#define SLOTS 6

enum answer {
	NOT_ASKED,
	UNWANTED,
	WANTED,
};

struct slot {
	struct batch *batch;
	int more;
};

struct ahead {
	struct source *source;
	struct source_hints hints; /* the caller's */
	VEC(uint8_t) answers;	   /* of hints.wants, by serial */
	pthread_mutex_t taking;

	struct slot slots[SLOTS];
	sem_t empty, filled;
	atomic_bool stopping;
	struct error failure;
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

static void wait_for(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		continue;
}

static void *read_all(void *context)
{
	struct ahead *ahead = context;
	int more = 1;

	for (size_t turn = 0; more > 0; turn++) {
		struct slot *slot = &ahead->slots[turn % SLOTS];

		wait_for(&ahead->empty);
		if (ahead->stopping)
			break;
		if (!slot->batch)
			slot->batch = batch_new();
		more = slot->more = source_read(ahead->source, slot->batch, &ahead->failure);
		sem_post(&ahead->filled);
	}
	return NULL;
}

static int take_all(struct ahead *ahead, take_batch_fn *take, void *context, struct error *err)
{
	for (size_t turn = 0;; turn++) {
		const struct slot *slot = &ahead->slots[turn % SLOTS];

		wait_for(&ahead->filled);
		if (slot->more < 0)
			*err = ahead->failure;
		if (slot->more <= 0)
			return slot->more;
		pthread_mutex_lock(&ahead->taking);

		int result = take(context, slot->batch, err);

		pthread_mutex_unlock(&ahead->taking);
		ahead->stopping = result;
		sem_post(&ahead->empty);
		if (result)
			return result;
	}
}

int source_each_ahead(struct source *source, take_batch_fn *take, void *context, struct error *err)
{
	if (source->streaming || usable_cpus() < 2)
		return source_each(source, take, context, err);

	struct ahead ahead = { .source = source,
			       .hints = source->hints,
			       .taking = PTHREAD_MUTEX_INITIALIZER };

	sem_init(&ahead.empty, 0, SLOTS);
	sem_init(&ahead.filled, 0, 0);
	if (ahead.hints.wants) {
		source->hints.wants = wants_between_takes;
		source->hints.context = &ahead;
	}

	pthread_t reader;
	int result;

	if (pthread_create(&reader, NULL, read_all, &ahead)) {
		result = source_each(source, take, context, err);
	} else {
		result = take_all(&ahead, take, context, err);
		pthread_join(reader, NULL);
	}
	source->hints.wants = ahead.hints.wants;
	source->hints.context = ahead.hints.context;
	for (size_t i = 0; i < SLOTS; i++)
		free(ahead.slots[i].batch);
	vec_free(&ahead.answers);
	sem_destroy(&ahead.empty);
	sem_destroy(&ahead.filled);
	return result;
}

#include "lib/base/turns.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "lib/base/mem.h"

struct turns {
	const struct turns_job *job;

	pthread_mutex_t reading;
	atomic_bool ended;
	unsigned long next_ticket;
	unsigned spare_threads;
	VEC(pthread_t) threads;

	pthread_mutex_t finishing;
	pthread_cond_t turn_changed;
	unsigned long turn;
	int result;
	struct error *err;
};

static void *work(void *context);

unsigned usable_cpus(void)
{
	cpu_set_t cpus;

	/* It fails only on a machine with more CPUs than the set holds. */
	return sched_getaffinity(0, sizeof(cpus), &cpus) ? CPU_SETSIZE : CPU_COUNT(&cpus);
}

/* False if nothing was left to read. Each piece after the first adds a thread. */
static bool read_piece(struct turns *turns, void *worker, unsigned long *ticket, int *more,
		       struct error *err)
{
	pthread_t thread;

	pthread_mutex_lock(&turns->reading);

	bool reads = !turns->ended;

	if (reads) {
		*ticket = turns->next_ticket++;
		*more = turns->job->read(worker, err);
		if (*more <= 0)
			turns->ended = true;
	}
	if (!turns->ended && turns->next_ticket > 1 && turns->spare_threads) {
		turns->spare_threads--;
		if (!pthread_create(&thread, nullptr, work, turns))
			vec_push(&turns->threads, thread);
	}
	pthread_mutex_unlock(&turns->reading);
	return reads;
}

static void finish_piece(struct turns *turns, void *worker, unsigned long ticket,
			 const struct error *read_failure)
{
	pthread_mutex_lock(&turns->finishing);
	while (turns->turn != ticket)
		pthread_cond_wait(&turns->turn_changed, &turns->finishing);
	if (!turns->result)
		turns->result = turns->job->finish(worker, turns->err);
	if (!turns->result && read_failure) {
		*turns->err = *read_failure;
		turns->result = -1;
	}
	if (turns->result)
		turns->ended = true;
	turns->turn++;
	pthread_cond_broadcast(&turns->turn_changed);
	pthread_mutex_unlock(&turns->finishing);
}

static void *work(void *context)
{
	struct turns *turns = context;
	const struct turns_job *job = turns->job;
	void *worker = job->new_worker(job->context);
	unsigned long ticket;
	struct error err;
	int more;

	while (read_piece(turns, worker, &ticket, &more, &err)) {
		job->prepare(worker);
		finish_piece(turns, worker, ticket, more < 0 ? &err : nullptr);
	}
	job->free_worker(worker);
	return nullptr;
}

int turns_run(const struct turns_job *job, struct error *err)
{
	struct turns turns = {
		.job = job,
		.reading = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
		.spare_threads = MIN(usable_cpus(), job->most_threads) - 1,
		.finishing = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
		.turn_changed = PTHREAD_COND_INITIALIZER,
		.err = err,
	};

	/* It returns only once it has seen the end, after which no thread is added. */
	work(&turns);
	vec_for_each(thread, &turns.threads)
		pthread_join(*thread, nullptr);
	vec_free(&turns.threads);
	return turns.result;
}

/*
 * Threads that each read a piece of a stream, prepare it, and finish it in the order of the reads.
 * A piece stays with one thread, since moving it to another core can cost more than the work on it.
 */
#pragma once

#include "lib/base/error.h"

struct turns_job {
	void *context;
	unsigned most_threads;

	void *(*new_worker)(void *context);
	void (*free_worker)(void *worker);
	/* One at a time. Returns 1 if there is more, 0 or -1; what it did read is finished first.
	 */
	int (*read)(void *worker, struct error *err);
	void (*prepare)(void *worker);
	/* One at a time, but beside a read. Anything but 0 ends the job with that result. */
	int (*finish)(void *worker, struct error *err);
};

/* How many CPUs this process may run on. */
unsigned usable_cpus(void);

int turns_run(const struct turns_job *job, struct error *err);

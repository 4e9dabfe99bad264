/*
 * The thread that ends a capture at a signal, the command's exit or the duration. It does nothing
 * that can block, so tracing stops on time even while the output is stalled.
 */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>

#include "lib/base/error.h"

struct capture;

struct ending {
	pthread_t thread;
	int tid; /* 0 if there is no thread */
	sem_t ready, go;
	int done_fd;
	int give_up_fd;		/* becomes readable when a stalled reader has had its time */
	atomic_bool save_asked; /* of a flight recorder */

	pthread_mutex_t lock;
	const char *_Atomic reason; /* NULL while it runs; the rest is set before it */
	uint64_t ts;		    /* by the trace's clock */
	uint64_t elapsed;
	int switch_errno;
};

/* Makes the thread, which waits for ending_start. */
int ending_open(struct capture *capture, struct error *err);
void ending_start(struct ending *ending);
/* Stops tracing, unless a flight recorder must look first. The first call counts; any thread. */
void ending_now(struct capture *capture, const char *reason);
void ending_close(struct ending *ending);

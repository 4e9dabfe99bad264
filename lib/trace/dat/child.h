/*
 * libtracecmd can crash or hang on a stranger's file, so it runs in a child process, which hands
 * over its results in blocks of shared memory.
 */
#pragma once

#include <sys/types.h>

#include "lib/base/buf.h"

#define CHILD_BLOCK_SIZE (256 << 10)

/* The child's end. */
struct child_output {
	uint8_t *at;
	uint8_t *end;
	uint8_t *blocks;
	uint64_t sent;
	int socket;
};

/* The parent's end. All zeroes is none. */
struct child {
	pid_t pid;
	int socket;
	uint8_t *blocks;
	uint64_t received;
	bool ended;
};

int child_start(struct child *child, void (*run)(void *context, struct child_output *output),
		void *context, struct error *err);
/* The next block, valid until the next call. False once the child has ended, well or not. */
bool child_receive(struct child *child, struct bytes *block);
void child_stop(struct child *child);

/* Hands over the block so far and starts another. The child dies if it is too long about one. */
void child_send(struct child_output *output);
/* A child that sends nothing for long is taken to hang, unless it calls this as it gets on. */
void child_renew_time(void);

/* size is a multiple of 8, and no more than a block. */
static inline void *child_alloc(struct child_output *output, size_t size)
{
	if (unlikely(size > (size_t)(output->end - output->at)))
		child_send(output);
	output->at += size;
	return output->at - size;
}

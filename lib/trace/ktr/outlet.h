/* Where a writer's bytes go: a file that may run out of room, or a pipe that may stall. */
#pragma once

#include <sys/types.h>

#include "lib/base/buf.h"

struct outlet {
	int fd; /* negative: none */
	bool is_regular;
	bool holds_room;
	int give_up_fd; /* once it is readable, a stalled reader is not waited for; or negative */
};

struct outlet outlet_of(int fd);
/* These return -1 with errno set, which is ECANCELED if a reader was given up on. */
int outlet_write(const struct outlet *outlet, struct bytes bytes);
/* Makes sure that size bytes can be written, and then spare more, where the system can tell. */
int outlet_hold_room(struct outlet *outlet, size_t size, size_t spare);
/* Gives back what was held and not written. */
int outlet_release_room(struct outlet *outlet);

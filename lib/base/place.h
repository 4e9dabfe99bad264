/* Where a path leads, found one step at a time so that no other user can redirect it. */
#pragma once

#include <sys/stat.h>

#include "lib/base/error.h"

/* All zeroes is nowhere. Reach the file with openat and the like, and never by its path again. */
struct place {
	int folder;
	char *name;
	bool exists;
	bool is_descriptor; /* name is one of the links in /proc/PID/fd, which has to be followed */
	bool through_link;  /* the path's own last part was a link */
	struct stat status;
};

/* Follows only the links that place_trusts. The last part of the path need not exist. */
int place_find(struct place *place, const char *path, struct error *err);
void place_free(struct place *place);

/* True of root, this user, and the one who ran sudo. */
bool place_trusts(uid_t owner);
/* SUDO_UID or SUDO_GID; -1 unless this is root under sudo. */
long place_sudo_id(const char *variable);

/* Flight recorders that stay in the kernel, by name, with no process attached. */
#pragma once

#include "lib/base/mem.h"

#define KEPT_DEFAULT_NAME "default"

struct kept_request {
	const char *name;
	const char *path; /* of the file to write; with stops it may be NULL */
	bool stops;	  /* also remove the recorder from the kernel */
	bool quiet;
};

/*
 * Saves the events that have come since the last call. A stop without a path puts them aside, where
 * kept_aside finds them.
 */
int kept_extract(const struct kept_request *request, struct error *err);
/* The file that a stop put aside, to free and then to remove; or NULL. */
char *kept_aside(const char *name);
/* Removes every such recorder, and what was put aside, and adds their names. */
int kept_remove_all(struct strings *names, struct error *err);

/* What runs have left whose undo logs are out of reach: in a container, or with another user. */
#pragma once

#include "lib/base/mem.h"

/* Adds the names of the runs that have instances and no log here, whether dead or alive. */
void orphans_find(struct strings *runs);
/* Removes a run's instances and probes. 1 if it did, 0 if some process is using them, or -1. */
int orphan_remove(const char *run, struct error *err);

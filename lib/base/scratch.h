/* Where a stream waits, if its format cannot be read or written from front to back. */
#pragma once

#include "lib/base/error.h"

/* A private file with no name, in the folder of beside, or in $TMPDIR if that is NULL. */
int scratch_open(const char *beside, struct error *err);

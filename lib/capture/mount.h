/* Finds the mount of tracefs to use. */
#pragma once

#include "lib/base/error.h"

/*
 * The first that can be opened with the flags, to free. It mounts one if there is none, and
 * otherwise fails with the cause and the remedy.
 */
char *mount_find_tracefs(int flags, struct error *err);

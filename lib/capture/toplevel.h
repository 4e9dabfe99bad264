/* Settings that exist only at the top level of tracefs, and so are everyone's. */
#pragma once

#include <errno.h>

#include "lib/capture/undo.h"

/* Marks a failure as someone else being in the way. */
static inline int error_busy(struct error *err)
{
	err->code = EBUSY;
	return -1;
}

/*
 * Takes a lock that ktrace runs share, such as "top-level" or "graph", until the log has been
 * replayed. Fails with code EBUSY, naming the holder, if another run has it.
 */
int toplevel_lock(struct undo *undo, const char *name, struct error *err);
/* Fails with code EBUSY, saying by what, if someone is tracing in the top-level buffer. */
int toplevel_check_idle(struct error *err);
/* For EBUSY from a change of its tracer: says who is likely to be in the way. */
void toplevel_explain_busy(struct error *err);
/* Replaces the content of a top-level file unless it is that already, and logs how to restore it.
 */
int toplevel_set(struct undo *undo, const char *file, const char *text, struct error *err);
/* What a setting holds, in the form that it is written in; to free, or NULL. */
char *toplevel_get(const char *file);

/* Logs how to take back each change to the top level while a run uses it as its instance. */
#pragma once

#include "lib/capture/undo.h"

struct borrowed {
	struct undo *undo;
	struct strings logged; /* files whose first value is in the log */
};

/* Call it before text is written or appended to the file. */
int borrowed_log(struct borrowed *borrowed, const char *file, const char *text, struct error *err);
/* Call it if that write fails. */
void borrowed_retract(struct borrowed *borrowed, const char *file);
/* Call it after the last change, before tracing starts. */
int borrowed_settle(const struct borrowed *borrowed, struct error *err);

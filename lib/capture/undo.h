/*
 * The log of what a run has changed, written before each change and replayed last first. Its
 * owner holds a lock on it, so a log that can be locked is a dead run's.
 */
#pragma once

#include "lib/capture/undo_entries.h"

/* Also starts the guardian, which replays the log if this process dies. Call it before threads. */
struct undo *undo_open(struct error *err);
/* Unique on this machine, and fit to name an instance: ktrace-PID-RANDOM. */
const char *undo_name(const struct undo *undo);
int undo_add(struct undo *undo, enum undo_action action, const char *target, const char *text,
	     struct error *err);
/* For a change that was logged but did not happen. */
void undo_cancel_last(struct undo *undo);
/* Call it once a top-level file has its last value. If someone changes it then, theirs stays. */
int undo_hold(struct undo *undo, const char *file, struct error *err);
/*
 * Replays and frees the log. The guardian stays for what someone's open file keeps from being
 * undone; after any other failure the rest is for 'ktrace clean'.
 */
int undo_close(struct undo *undo, struct error *err);

/* Frees the log and leaves its changes in place, until undo_take_back. */
int undo_leave(struct undo *undo, struct error *err);
/* Replays the log that the run of that name left. NULL: all such logs. Call it with no threads. */
int undo_take_back(const char *name, struct error *err);
/* Adds the marker files of all runs, as paths under the top level. */
int undo_find_markers(struct strings *files, struct error *err);

/* Replays the logs of dead runs, and adds their names to cleaned. */
int undo_sweep(struct strings *cleaned, struct error *err);
/* The same on the way to other work: it tells in notes what it did, or could not do. */
void undo_sweep_aloud(void);
/* Whether the run of that name still has changes to undo. */
bool undo_log_exists(const char *name);

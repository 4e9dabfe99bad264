/* The lines of an undo log: how each is written, and how it is carried out. */
#pragma once

#include "lib/base/mem.h"

enum undo_action {
	UNDO_INSTANCE, /* remove the instance named by target */
	UNDO_WRITE,    /* replace the content of a top-level file */
	UNDO_MARKER,   /* nothing to undo: tells 'ktrace mark' of the run's marker file */
	UNDO_APPEND,   /* append to a top-level file */
	UNDO_FILE,     /* remove a file of the run folder */
	UNDO_HELD,     /* drop the writes to a top-level file, if it has a line that text lacks */
};

int undo_entry_write(int log, enum undo_action action, const char *target, const char *text,
		     struct error *err);
/* When a module is unloaded its functions leave a list, or turn into addresses: those are not new.
 */
bool setting_has_new_line(const char *now, const char *before);
/* Adds the targets of the entries with that action that are still to be done. */
void undo_entries_find(int log, enum undo_action action, struct strings *targets);
/*
 * Carries out the entries, last first. Those that fail stay in the log; the code is EBUSY if
 * someone has a file open that is in the way.
 */
int undo_entries_replay(int log, struct error *err);

/* The lines of an undo log: how each is written, and how it is carried out. */
#pragma once

#include "lib/base/mem.h"

enum undo_action {
	UNDO_INSTANCE, /* remove the instance named by target */
	UNDO_WRITE,    /* replace the content of a top-level file */
	UNDO_MARKER,   /* nothing to undo: tells 'ktrace mark' of the run's marker file */
	UNDO_APPEND,   /* append to a top-level file */
	UNDO_FILE,     /* remove a file of the run folder */
	UNDO_HELD,     /* drop the writes to a top-level file, unless text is still its digest */
};

int undo_entry_write(int log, enum undo_action action, const char *target, const char *text,
		     struct error *err);
/* Of what a top-level file holds now; to free. */
char *undo_entry_digest(const char *file);
/* Adds the targets of the entries with that action that are still to be done. */
void undo_entries_find(int log, enum undo_action action, struct strings *targets);
/*
 * Carries out the entries, last first. Those that fail stay in the log; the code is EBUSY if
 * someone has a file open that is in the way.
 */
int undo_entries_replay(int log, struct error *err);

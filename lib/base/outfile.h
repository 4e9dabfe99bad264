/* An output file that cannot cost its predecessors, nor be redirected by another user. */
#pragma once

#include "lib/base/place.h"

struct outfile {
	char *path; /* NULL for standard output */
	struct place place;
	int fd;
	bool is_regular;
	bool moved_old;	  /* PATH.old holds what was there */
	bool moved_older; /* and PATH.old~ what PATH.old held, until outfile_keep */
};

/* "-" and "/dev/stdout". The path may be NULL. */
bool outfile_is_stdout(const char *path);
/* Checks all that can be checked without touching anything. */
int outfile_prepare(struct outfile *file, const char *path, bool is_binary, struct error *err);
/* Refuses an input that is PATH.old, which outfile_create would replace. */
int outfile_check_input(const struct outfile *file, const char *input, struct error *err);
/*
 * Moves an existing file to PATH.old and creates the new one, private to the invoking user. For a
 * FIFO it waits for a reader, or for a signal that asks for an end, even a blocked one.
 */
int outfile_create(struct outfile *file, struct error *err);
/* Says that the file will not be discarded, and so frees the room of the earlier PATH.old. */
void outfile_keep(struct outfile *file);
/* Whether writing more would take the last of the disk. */
bool outfile_disk_is_low(const struct outfile *file);
int outfile_close(struct outfile *file, struct error *err);
/* Removes an earlier output, unless the path has been redirected since. */
void outfile_remove(const char *path);
/* Closes and removes the new file, and puts the old ones back. */
void outfile_discard(struct outfile *file);

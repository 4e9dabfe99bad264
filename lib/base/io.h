/* Whole reads and writes. Each returns -1 with errno set on failure. */
#pragma once

#include <poll.h>
#include <sys/types.h>

#include "lib/base/buf.h"

int io_write(int fd, const void *data, size_t len);
/* Returns fewer than len bytes only at the end of the file. offset -1: the current position. */
ssize_t io_read(int fd, void *data, size_t len, off_t offset);
/* Appends all that is left of a file. */
int io_slurp(int fd, struct buf *out);
/* Copies all that is left of a file. */
int io_copy(int from, int to);
/* A whole file as a string to free, or NULL. */
PRINTF_LIKE(1) char *io_read_text(const char *path_format, ...);
/* poll, with a timeout in nanoseconds, of which UINT64_MAX is none. A signal is no failure. */
int io_poll(struct pollfd *polls, size_t count, uint64_t timeout);
/* Closes *fd unless it is negative, and sets it to -1. */
void io_close(int *fd);

#include "lib/base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/base/units.h"

int io_poll(struct pollfd *polls, size_t count, uint64_t timeout)
{
	struct timespec span = { (time_t)MIN(timeout / NS_PER_S, INT32_MAX),
				 (long)(timeout % NS_PER_S) };
	int ready = ppoll(polls, count, timeout == UINT64_MAX ? nullptr : &span, nullptr);

	return ready < 0 && errno == EINTR ? 0 : ready;
}

/* Another program can leave a shared pipe or terminal non-blocking. */
static bool can_retry(int fd, short events)
{
	if (errno == EAGAIN)
		return io_poll(&(struct pollfd){ fd, events, 0 }, 1, UINT64_MAX) >= 0;
	return errno == EINTR;
}

int io_write(int fd, const void *data, size_t len)
{
	for (size_t done = 0; done < len;) {
		ssize_t wrote = write(fd, (const char *)data + done, len - done);

		if (wrote < 0 && !can_retry(fd, POLLOUT))
			return -1;
		done += MAX(wrote, 0);
	}
	return 0;
}

ssize_t io_read(int fd, void *data, size_t len, off_t offset)
{
	size_t done = 0;

	while (done < len) {
		char *at = (char *)data + done;
		ssize_t got = offset < 0 ? read(fd, at, len - done)
					 : pread(fd, at, len - done, offset + done);

		if (got == 0)
			break;
		if (got < 0 && !can_retry(fd, POLLIN))
			return -1;
		done += MAX(got, 0);
	}
	return done;
}

int io_slurp(int fd, struct buf *out)
{
	const size_t step = 16384;
	ssize_t got;

	do {
		got = io_read(fd, buf_reserve(out, step), step, -1);
		if (got < 0)
			return -1;
		out->len += got;
	} while ((size_t)got == step);
	return 0;
}

int io_copy(int from, int to)
{
	char block[1 << 16];
	ssize_t got;

	while ((got = io_read(from, block, sizeof(block), -1)) > 0)
		if (io_write(to, block, got))
			return -1;
	return got ? -1 : 0;
}

char *io_read_text(const char *path_format, ...)
{
	struct buf contents = {};
	char path[PATH_MAX], *text = nullptr;
	va_list args;

	va_start(args, path_format);
	vsnprintf(path, sizeof(path), path_format, args);
	va_end(args);

	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd >= 0 && !io_slurp(fd, &contents))
		text = mem_dup(contents.data, contents.len);
	io_close(&fd);
	buf_free(&contents);
	return text;
}

void io_close(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

#include "lib/trace/ktr/outlet.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/io.h"

struct outlet outlet_of(int fd)
{
	struct stat status;

	return (struct outlet){ fd, !fstat(fd, &status) && S_ISREG(status.st_mode), false, -1 };
}

/* Others may share the pipe, so it stays blocking; one that polls as writable takes PIPE_BUF. */
static int write_until_given_up(const struct outlet *outlet, struct bytes bytes)
{
	for (size_t done = 0; done < bytes.len;) {
		struct pollfd polls[] = { { outlet->fd, POLLOUT, 0 },
					  { outlet->give_up_fd, POLLIN, 0 } };
		size_t part = MIN(bytes.len - done, PIPE_BUF);

		if (io_poll(polls, COUNT_OF(polls), UINT64_MAX) < 0)
			return -1;
		if (polls[0].revents) {
			if (io_write(outlet->fd, bytes.data + done, part))
				return -1;
			done += part;
		} else if (polls[1].revents) {
			errno = ECANCELED;
			return -1;
		}
	}
	return 0;
}

int outlet_write(const struct outlet *outlet, struct bytes bytes)
{
	if (outlet->fd < 0)
		return 0;
	return outlet->is_regular || outlet->give_up_fd < 0
		       ? io_write(outlet->fd, bytes.data, bytes.len)
		       : write_until_given_up(outlet, bytes);
}

int outlet_hold_room(struct outlet *outlet, size_t size, size_t spare)
{
	struct rlimit limit;
	struct stat status;

	if (!outlet->is_regular || fstat(outlet->fd, &status) || getrlimit(RLIMIT_FSIZE, &limit))
		return 0;
	if (status.st_size + size + MIN(spare, limit.rlim_cur / 4) > limit.rlim_cur) {
		errno = EFBIG;
		return -1;
	}
	outlet->holds_room = true;
	if (!fallocate(outlet->fd, FALLOC_FL_KEEP_SIZE, status.st_size, (off_t)(size + spare)))
		return 0;
	return errno == ENOSPC || errno == EDQUOT || errno == EFBIG ? -1 : 0;
}

int outlet_release_room(struct outlet *outlet)
{
	struct stat status;

	if (!outlet->holds_room)
		return 0;
	outlet->holds_room = false;
	return fstat(outlet->fd, &status) ? -1 : ftruncate(outlet->fd, status.st_size);
}

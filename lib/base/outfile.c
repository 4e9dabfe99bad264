#include "lib/base/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "lib/base/io.h"

/* Left free on a disk: a fiftieth of it, within these bounds. */
#define LEAST_RESERVE (256ULL << 10)
#define MOST_RESERVE (256ULL << 20)
#define OLD ".old"
#define OLDER ".old~"
#define PAUSE_US 20000
#define PAUSES_BEFORE_NOTE 50
#define PAUSES_FOR_TURN 50

static bool is_low(int fd)
{
	struct statvfs disk;
	uint64_t total = fstatvfs(fd, &disk) ? 0 : (uint64_t)disk.f_blocks * disk.f_frsize;

	return total && (uint64_t)disk.f_bavail * disk.f_frsize <
				CLAMP(total / 50, LEAST_RESERVE, MOST_RESERVE);
}

static int check_kind(const char *path, const struct stat *status, struct error *err)
{
	if (S_ISDIR(status->st_mode) || S_ISBLK(status->st_mode))
		return fail(err, "%s is a %s", path, S_ISDIR(status->st_mode) ? "folder" : "disk");
	if (!S_ISREG(status->st_mode) && !place_trusts(status->st_uid))
		return fail(err, "%s is a pipe or device of user %u", path,
			    (unsigned)status->st_uid);
	return 0;
}

static int check_unused(const struct outfile *file, struct error *err)
{
	const struct place *place = &file->place;
	int fd = openat(place->folder, place->name, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	bool locked = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;

	io_close(&fd);
	return locked ? fail(err, "another ktrace is writing %s", file->path) : 0;
}

static int check_place(struct outfile *file, struct error *err)
{
	const struct place *place = &file->place;

	if (place->exists && check_kind(file->path, &place->status, err))
		return -1;
	file->is_regular = !place->exists || S_ISREG(place->status.st_mode);
	if (!file->is_regular)
		return 0;

	char *target = place->through_link ? realpath(file->path, nullptr) : nullptr;

	if (target) {
		free(file->path);
		file->path = target;
	}
	if (check_unused(file, err))
		return -1;
	if (faccessat(place->folder, ".", W_OK | X_OK, AT_EACCESS))
		return fail_errno(err, "cannot write %s", file->path);
	return is_low(place->folder) ? fail(err, "cannot write %s: its disk is full", file->path)
				     : 0;
}

bool outfile_is_stdout(const char *path)
{
	return path && (!strcmp(path, "-") || !strcmp(path, "/dev/stdout"));
}

int outfile_prepare(struct outfile *file, const char *path, bool is_binary, struct error *err)
{
	*file = (struct outfile){ .fd = -1 };
	if (outfile_is_stdout(path)) {
		if (is_binary && isatty(STDOUT_FILENO))
			return fail_usage(err, "standard output is a terminal; redirect it, or "
					       "name a file with -o");
		return 0;
	}
	file->path = mem_strdup(path);
	if (!place_find(&file->place, path, err) && !check_place(file, err))
		return 0;
	error_append(err, "; choose another place with -o");
	outfile_discard(file);
	return -1;
}

static bool stat_beside(const struct outfile *file, const char *suffix, struct stat *status)
{
	char *name = mem_printf("%s%s", file->place.name, suffix);
	bool exists = !fstatat(file->place.folder, name, status, AT_SYMLINK_NOFOLLOW);

	free(name);
	return exists;
}

int outfile_check_input(const struct outfile *file, const char *input, struct error *err)
{
	struct stat old, given;

	if (!file->is_regular || !file->place.exists || !stat_beside(file, OLD, &old) ||
	    stat(input, &given) || old.st_dev != given.st_dev || old.st_ino != given.st_ino)
		return 0;
	return fail(err, "writing %s would move it over the input, %s; choose another name with -o",
		    file->path, input);
}

/* to_suffix NULL removes it. */
static bool move(const struct outfile *file, const char *from_suffix, const char *to_suffix)
{
	const struct place *place = &file->place;
	char *from = mem_printf("%s%s", place->name, from_suffix);
	char *to = to_suffix ? mem_printf("%s%s", place->name, to_suffix) : nullptr;
	int result = to ? renameat(place->folder, from, place->folder, to)
			: unlinkat(place->folder, from, 0);
	int cause = errno;

	free(from);
	free(to);
	errno = cause;
	return !result;
}

static bool end_is_asked(void)
{
	sigset_t pending;

	return !sigpending(&pending) &&
	       (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
		sigismember(&pending, SIGHUP));
}

static int open_pipe_or_device(struct outfile *file, struct error *err)
{
	const struct place *place = &file->place;
	int flags = O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC |
		    (place->is_descriptor ? 0 : O_NOFOLLOW);
	struct stat status;

	for (unsigned pauses = 0; (file->fd = openat(place->folder, place->name, flags)) < 0;) {
		if (errno != ENXIO || !S_ISFIFO(place->status.st_mode))
			return fail_errno(err, "cannot write %s", file->path);
		if (end_is_asked())
			return fail(err, "stopped while waiting for a reader of %s", file->path);
		if (++pauses == PAUSES_BEFORE_NOTE)
			note("waiting for a reader of %s", file->path);
		usleep(PAUSE_US);
	}
	if (fstat(file->fd, &status) || fcntl(file->fd, F_SETFL, 0))
		return fail_errno(err, "cannot write %s", file->path);
	return S_ISREG(status.st_mode) ? fail(err, "%s was replaced; try again", file->path)
				       : check_kind(file->path, &status, err);
}

static int create_regular(struct outfile *file, struct error *err)
{
	long user = place_sudo_id("SUDO_UID");
	struct stat status;

	/* One that was started at the same time has passed outfile_prepare too. */
	if (check_unused(file, err))
		return -1;
	if (stat_beside(file, "", &status)) {
		file->moved_older = stat_beside(file, OLD, &status) && !S_ISDIR(status.st_mode) &&
				    move(file, OLD, OLDER);
		file->moved_old = move(file, "", OLD);
		if (!file->moved_old)
			return fail_errno(err, "cannot move %s to %s" OLD, file->path, file->path);
	}
	file->fd = openat(file->place.folder, file->place.name,
			  O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (file->fd < 0)
		return fail_errno(err, "cannot create %s", file->path);
	flock(file->fd, LOCK_EX | LOCK_NB);
	if (user > 0 && fchown(file->fd, user, place_sudo_id("SUDO_GID")))
		note("%s stays root's: %s", file->path, strerror(errno));
	return 0;
}

/* Any user can lock a folder, so the wait for a turn is short. */
static int create_in_turn(struct outfile *file, struct error *err)
{
	int folder = openat(file->place.folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	for (unsigned pauses = 0;
	     pauses < PAUSES_FOR_TURN && flock(folder, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK;
	     pauses++)
		usleep(PAUSE_US);

	int result = create_regular(file, err);

	io_close(&folder);
	return result;
}

int outfile_create(struct outfile *file, struct error *err)
{
	if (file->path)
		return file->is_regular ? create_in_turn(file, err)
					: open_pipe_or_device(file, err);
	file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
	return file->fd < 0 ? fail_errno(err, "cannot write to standard output") : 0;
}

void outfile_keep(struct outfile *file)
{
	if (file->moved_older)
		move(file, OLDER, nullptr);
	file->moved_older = false;
}

bool outfile_disk_is_low(const struct outfile *file)
{
	struct stat status;

	return !fstat(file->fd, &status) && S_ISREG(status.st_mode) && is_low(file->fd);
}

int outfile_close(struct outfile *file, struct error *err)
{
	int result = 0;

	if (file->fd >= 0 && close(file->fd))
		result = fail_errno(err, "cannot write %s", file->path ? file->path : "the output");
	outfile_keep(file);
	place_free(&file->place);
	free(file->path);
	*file = (struct outfile){ .fd = -1 };
	return result;
}

void outfile_remove(const char *path)
{
	struct place place = {};
	struct error ignored;

	if (!place_find(&place, path, &ignored) && !place.through_link)
		unlinkat(place.folder, place.name, 0);
	place_free(&place);
}

void outfile_discard(struct outfile *file)
{
	struct error ignored;

	if (file->is_regular && file->fd >= 0)
		move(file, "", nullptr);
	if ((!file->moved_old || move(file, OLD, "")) && file->moved_older)
		move(file, OLDER, OLD);
	file->moved_older = false;
	outfile_close(file, &ignored);
}

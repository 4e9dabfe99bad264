/*
 * libtracefs takes the first line of /proc/mounts, even if that mount is hidden, read-only or only
 * a part of tracefs. It misreads a path with a space, and mounts debugfs when all else fails.
 */
#include "lib/capture/mount.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "lib/base/io.h"

#define USUAL_PATH "/sys/kernel/tracing"

static bool file_holds(const char *path, const char *word)
{
	char *text = io_read_text("%s", path);
	bool holds = text && strstr(text, word);

	free(text);
	return holds;
}

static void add_mounts(struct strings *paths, const char *type, const char *under)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");

	for (const struct mntent *mount; mounts && (mount = getmntent(mounts));)
		if (!strcmp(mount->mnt_type, type))
			vec_push(paths, mem_printf("%s%s", mount->mnt_dir, under));
	if (mounts)
		endmntent(mounts);
}

static int open_in(const char *path, const char *file, int flags)
{
	char *full = mem_printf("%s/%s", path, file);
	int fd = open(full, flags | O_CLOEXEC), cause = fd < 0 ? errno : 0;

	io_close(&fd);
	free(full);
	return cause;
}

/* 0 if it will do, -1 if tracefs is not there, or an errno. Lockdown shows only at an open. */
static int try_path(const char *path, int flags)
{
	struct statfs status;

	if (statfs(path, &status))
		return errno == EACCES ? EACCES : -1;
	if (status.f_type != TRACEFS_MAGIC)
		return -1;

	int cause = open_in(path, "tracing_on", flags);

	return !cause && open_in(path, "instances", O_PATH) ? ENOTDIR : cause;
}

static void explain_refusal(const char *path, int cause, int flags, struct error *err)
{
	bool locked = file_holds("/sys/kernel/security/lockdown", "[confidentiality]");

	if (locked || (cause == EPERM && geteuid() == 0))
		error_format(err,
			     "the kernel %s in lockdown, which bars tracing even for root; boot "
			     "with lockdown=integrity, or without Secure Boot",
			     locked ? "is" : "seems to be");
	else if (cause == EROFS)
		error_format(err, "%s is mounted read-only; run 'mount -o remount,rw %s'", path,
			     path);
	else if (cause == EACCES)
		error_format(err, "tracing needs privilege: this user may not %s %s; %s",
			     flags == O_RDONLY ? "read" : "write to", path,
			     geteuid()
				     ? "run it with sudo"
				     : "a user namespace or a security module confines this root");
	else if (cause == ENOTDIR || cause == ENOENT)
		error_format(err, "%s is only a part of tracefs; mount or bind the whole of it",
			     path);
	else if (cause == ENODEV)
		error_format(err,
			     "the kernel has switched tracing off until the next boot, after a "
			     "fault; 'dmesg' tells which");
	else
		error_format(err, "cannot use tracefs at %s: %s", path, strerror(cause));
}

static int mount_tracefs(struct error *err)
{
	if (!file_holds("/proc/filesystems", "tracefs"))
		return fail(err, "this kernel has no tracefs; it needs CONFIG_FTRACE");
	if (geteuid() != 0)
		return fail(err, "tracing needs privilege: tracefs is not mounted, and only root "
				 "can mount it; run it with sudo");
	if (mount("tracefs", USUAL_PATH, "tracefs", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr))
		return fail(err,
			    "tracefs is not mounted and cannot be mounted here (%s); in a "
			    "container, add CAP_SYS_ADMIN or bind " USUAL_PATH " from the host",
			    strerror(errno));
	note("mounted tracefs at " USUAL_PATH);
	return 0;
}

/* NULL, with *refused set if err tells why the first mount will not do. */
static char *search(int flags, bool *refused, struct error *err)
{
	struct strings paths = {};
	char *found = nullptr;

	strings_add(&paths, USUAL_PATH);
	add_mounts(&paths, "tracefs", "");
	add_mounts(&paths, "debugfs", "/tracing");
	for (size_t i = 0; i < paths.len && !found; i++) {
		int cause = try_path(paths.items[i], flags);

		if (!cause)
			found = mem_strdup(paths.items[i]);
		else if (cause > 0 && !*refused)
			explain_refusal(paths.items[i], cause, flags, err);
		*refused |= cause > 0;
	}
	strings_free(&paths);
	return found;
}

char *mount_find_tracefs(int flags, struct error *err)
{
	bool refused = false;
	char *path = search(flags, &refused, err);

	if (path || refused || mount_tracefs(err))
		return path;
	error_format(err, "cannot find tracefs at " USUAL_PATH);
	return search(flags, &refused, err);
}

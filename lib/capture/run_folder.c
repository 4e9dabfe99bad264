#include "lib/capture/run_folder.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/io.h"

static int folder = -1;
static char folder_path[64] = "/run/ktrace";

int run_folder_open(struct error *err)
{
	const char *path = folder_path;
	struct stat status;

	if (folder >= 0)
		return folder;
	/* Both places are emptied at boot, as tracefs is. */
	if (geteuid() != 0 || access("/run", W_OK))
		snprintf(folder_path, sizeof(folder_path), "/dev/shm/ktrace-%u",
			 (unsigned)geteuid());
	if (mkdir(path, 0700) && errno != EEXIST)
		return fail_errno(err, "cannot make %s, where ktrace notes what to undo", path);
	folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (folder < 0 && errno != ENOTDIR && errno != ELOOP && errno != EACCES)
		return fail_errno(err, "cannot use %s, where ktrace notes what to undo", path);
	if (folder >= 0 && !fstat(folder, &status) && status.st_uid == geteuid() &&
	    !(status.st_mode & 022))
		return folder;
	io_close(&folder);
	return fail(err,
		    "%s, where ktrace notes what to undo, is a link or is open to another user; "
		    "remove it",
		    path);
}

char *run_folder_path(const char *name, const char *suffix)
{
	return mem_printf("%s/%s%s", folder_path, name, suffix);
}

int run_folder_list(const char *suffix, struct strings *names, struct error *err)
{
	struct dirent **entries;

	if (run_folder_open(err) < 0)
		return -1;

	int count = scandirat(folder, ".", &entries, nullptr, alphasort);

	if (count < 0)
		return fail_errno(err, "cannot list %s", folder_path);
	for (int i = 0; i < count; i++) {
		const char *file = entries[i]->d_name, *dot = strrchr(file, '.');

		if (dot && !strcmp(dot, suffix))
			vec_push(names, mem_strndup(file, dot - file));
		free(entries[i]);
	}
	free((void *)entries);
	return 0;
}

int run_folder_lock(const char *name, struct error *err)
{
	if (run_folder_open(err) < 0)
		return -1;

	char *path = run_folder_path(name, ".lock");
	int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

	if (fd < 0 || flock(fd, LOCK_EX)) {
		error_format_errno(err, "cannot take the lock %s", path);
		io_close(&fd);
	}
	free(path);
	return fd;
}

void run_folder_close_others(void)
{
	folder = dup2(folder, STDOUT_FILENO);
	closefrom(STDERR_FILENO);
}

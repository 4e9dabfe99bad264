#include "lib/capture/undo.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/base/units.h"
#include "lib/capture/instance.h"
#include "lib/capture/run_folder.h"

#define LOG_SUFFIX ".undo"
#define LEFT_SUFFIX ".left"
/* Held while a dead run's log is replayed, so that no run begins with that half done. */
#define REPLAY_LOCK "replay"
#define LONGEST_PAUSE_SECONDS 16

struct undo {
	char *name;
	char *path;
	int fd;
	off_t last_entry;
	int guardian_channel;
	pid_t guardian;
};

static int replay(int fd, const char *path, struct error *err)
{
	if (undo_entries_replay(fd, err))
		return -1;
	unlink(path);
	return 0;
}

/* 1 if the log was a dead run's and is replayed, 0 if its owner lives or it is gone. */
static int replay_if_dead(const char *path, int lock_flags, struct error *err)
{
	int fd = open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC), result = 0;
	struct stat status;

	if (fd >= 0 && !flock(fd, LOCK_EX | lock_flags) && !fstat(fd, &status) && status.st_nlink)
		result = replay(fd, path, err) ? -1 : 1;
	io_close(&fd);
	return result;
}

[[noreturn]] static void guard(const struct undo *undo, int channel)
{
	struct error err;
	sigset_t all;
	char byte = 0;

	/* Out of reach of a signal to the process group, and of 'pkill ktrace'. */
	setsid();
	prctl(PR_SET_NAME, "kt-guardian");
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, nullptr);
	dup2(channel, STDIN_FILENO);
	run_folder_close_others();
	if (chdir("/") || io_write(STDIN_FILENO, &byte, 1))
		_exit(1);
	io_read(STDIN_FILENO, &byte, 1, -1);
	for (unsigned pause = 1;; pause = MIN(pause * 2, LONGEST_PAUSE_SECONDS)) {
		int lock = run_folder_lock(REPLAY_LOCK, &err);

		if (replay_if_dead(undo->path, 0, &err) >= 0 || err.code != EBUSY)
			_exit(0);
		io_close(&lock);
		sleep(pause);
	}
}

static int start_guardian(struct undo *undo, struct error *err)
{
	int ends[2];
	char ready;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return fail_errno(err, "cannot start the guardian");
	undo->guardian = fork();
	if (undo->guardian == 0)
		guard(undo, ends[0]);
	undo->guardian_channel = ends[1];
	io_close(&ends[0]);
	/* Until it has left the process group, one signal could end both. */
	return undo->guardian < 0 || io_read(ends[1], &ready, 1, -1) != 1
		       ? fail_errno(err, "cannot start the guardian")
		       : 0;
}

static void dismiss_guardian(const struct undo *undo)
{
	if (undo->guardian <= 0)
		return;
	kill(undo->guardian, SIGKILL);
	waitpid(undo->guardian, nullptr, 0);
}

/* Takes over name. */
static struct undo *undo_new(char *name)
{
	struct undo *undo = mem_new(struct undo);

	*undo = (struct undo){ .name = name,
			       .path = run_folder_path(name, LOG_SUFFIX),
			       .fd = -1,
			       .guardian_channel = -1 };
	return undo;
}

static int create_log(struct undo *undo, struct error *err)
{
	struct stat status = {};

	/* A sweep can take the new file before it is locked. */
	while (!status.st_nlink) {
		io_close(&undo->fd);
		undo->fd = open(undo->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
		if (undo->fd < 0 || flock(undo->fd, LOCK_EX) || fstat(undo->fd, &status))
			return fail_errno(err, "cannot create the undo log %s", undo->path);
	}
	return 0;
}

struct undo *undo_open(struct error *err)
{
	if (run_folder_open(err) < 0)
		return nullptr;

	/* The pid alone repeats across pid namespaces. */
	struct undo *undo = undo_new(mem_printf("ktrace-%d-%06x", (int)getpid(),
						(unsigned)clock_ns(CLOCK_MONOTONIC) & 0xffffff));
	struct error ignored;

	if (!start_guardian(undo, err) && !create_log(undo, err))
		return undo;
	undo_close(undo, &ignored);
	return nullptr;
}

const char *undo_name(const struct undo *undo)
{
	return undo->name;
}

int undo_add(struct undo *undo, enum undo_action action, const char *target, const char *text,
	     struct error *err)
{
	undo->last_entry = lseek(undo->fd, 0, SEEK_END);
	if (!undo_entry_write(undo->fd, action, target, text, err))
		return 0;
	error_append(err, " (%s)", undo->path);
	return -1;
}

void undo_cancel_last(struct undo *undo)
{
	if (ftruncate(undo->fd, undo->last_entry))
		note("cannot shorten the undo log %s: %s", undo->path, strerror(errno));
}

int undo_hold(struct undo *undo, const char *file, struct error *err)
{
	/* These change by themselves, or through triggers. */
	if (!strcmp(file, "tracing_on") || strstr(file, "_pid") || !strncmp(file, "events/", 7))
		return 0;

	char *text = instance_read(nullptr, file);
	int result = undo_add(undo, UNDO_HELD, file, text ? text : "", err);

	free(text);
	return result;
}

int undo_close(struct undo *undo, struct error *err)
{
	if (!undo)
		return 0;

	int result = undo->fd >= 0 ? replay(undo->fd, undo->path, err) : 0;
	bool must_wait = result && err->code == EBUSY;

	if (must_wait)
		note("%s\nTracing has stopped, and the rest goes as soon as it is free.",
		     err->text);
	else
		dismiss_guardian(undo);
	io_close(&undo->fd);
	io_close(&undo->guardian_channel);
	free(undo->name);
	free(undo->path);
	free(undo);
	return must_wait ? 0 : result;
}

int undo_leave(struct undo *undo, struct error *err)
{
	char *left = run_folder_path(undo->name, LEFT_SUFFIX);
	int result = rename(undo->path, left) ? fail_errno(err, "cannot rename %s", undo->path) : 0;
	struct error ignored;

	if (!result)
		io_close(&undo->fd);
	undo_close(undo, &ignored);
	free(left);
	return result;
}

static int take_back(const char *name, struct error *err)
{
	struct undo *undo = undo_new(mem_strdup(name));
	char *left = run_folder_path(name, LEFT_SUFFIX);
	int result = start_guardian(undo, err);
	struct error later;

	if (!result)
		undo->fd = open(left, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
	if (!result && (undo->fd < 0 || flock(undo->fd, LOCK_EX) || rename(left, undo->path))) {
		/* Someone else may have been faster. */
		result = errno == ENOENT ? 0 : fail_errno(err, "cannot take up %s", left);
		io_close(&undo->fd);
	}
	free(left);
	return undo_close(undo, result ? &later : err) ? -1 : result;
}

int undo_take_back(const char *name, struct error *err)
{
	struct strings names = {};
	int result = run_folder_list(LEFT_SUFFIX, &names, err);

	vec_for_each(left, &names)
		if ((!name || !strcmp(*left, name)) && take_back(*left, err))
			result = -1;
	strings_free(&names);
	return result;
}

int undo_sweep(struct strings *cleaned, struct error *err)
{
	struct strings names = {};
	int lock = run_folder_lock(REPLAY_LOCK, err);
	int result = lock < 0 ? -1 : run_folder_list(LOG_SUFFIX, &names, err);
	struct error later;

	vec_for_each(name, &names) {
		char *path = run_folder_path(*name, LOG_SUFFIX);
		int replayed = replay_if_dead(path, LOCK_NB, result ? &later : err);

		if (replayed > 0)
			strings_add(cleaned, *name);
		result = MIN(result, replayed);
		free(path);
	}
	strings_free(&names);
	io_close(&lock);
	return result;
}

void undo_sweep_aloud(void)
{
	struct strings cleaned = {};
	struct error err;

	if (undo_sweep(&cleaned, &err))
		note("%s", err.text);
	vec_for_each(name, &cleaned)
		note("removed what a dead run left: %s", *name);
	strings_free(&cleaned);
}

static int list_runs(struct strings *names, struct error *err)
{
	return run_folder_list(LOG_SUFFIX, names, err) ? -1
						       : run_folder_list(LEFT_SUFFIX, names, err);
}

bool undo_log_exists(const char *name)
{
	struct strings names = {};
	struct error ignored;
	bool exists = !list_runs(&names, &ignored) && strings_contain(&names, name);

	strings_free(&names);
	return exists;
}

static void find_markers(const char *name, const char *suffix, struct strings *files)
{
	char *path = run_folder_path(name, suffix);
	int fd = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);

	if (fd >= 0)
		undo_entries_find(fd, UNDO_MARKER, files);
	io_close(&fd);
	free(path);
}

int undo_find_markers(struct strings *files, struct error *err)
{
	struct strings names = {};
	int result = list_runs(&names, err);

	vec_for_each(name, &names) {
		find_markers(*name, LOG_SUFFIX, files);
		find_markers(*name, LEFT_SUFFIX, files);
	}
	strings_free(&names);
	return result;
}

#include "lib/capture/command.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/io.h"

#define EXIT_WAIT_STEPS 200
#define EXIT_WAIT_US 10000

static bool is_program(const char *path)
{
	struct stat status;

	if (stat(path, &status) || access(path, X_OK))
		return false;
	errno = EISDIR;
	return !S_ISDIR(status.st_mode);
}

int command_find(struct command *command, const struct capture_spec *spec, struct error *err)
{
	const char *name = spec->command[0], *path = getenv("PATH");
	struct strings folders = {};

	if (spec->user && !getpwnam(spec->user))
		return fail(err, "there is no user '%s'", spec->user);
	if (strchr(name, '/')) {
		command->path = mem_strdup(name);
		return is_program(name) ? 0 : fail_errno(err, "cannot run %s", name);
	}
	/* Searching here keeps a row of failed execs out of the trace. */
	strings_split(&folders, path ? path : "/usr/local/bin:/usr/bin:/bin", ":");
	for (size_t i = 0; i < folders.len && !command->path; i++) {
		char *candidate = mem_printf("%s/%s", folders.items[i], name);

		if (is_program(candidate))
			command->path = candidate;
		else
			free(candidate);
	}
	strings_free(&folders);
	return command->path ? 0
			     : fail(err, "cannot run '%s': there is no such command in PATH", name);
}

static int become_user(const char *name)
{
	const struct passwd *user = getpwnam(name);

	if (!user || initgroups(name, user->pw_gid) || setgid(user->pw_gid) || setuid(user->pw_uid))
		return -1;
	setenv("HOME", user->pw_dir, 1);
	setenv("USER", name, 1);
	setenv("LOGNAME", name, 1);
	return 0;
}

[[noreturn]] static void run_child(const struct command *command, const struct capture_spec *spec,
				   const struct command_setting *setting, int channel)
{
	int cause = spec->user && become_user(spec->user) ? errno : 0;
	char go;

	setrlimit(RLIMIT_NOFILE, &setting->file_limit);
	setenv("KTRACE_MARKER", setting->marker_path, 1);
	if (spec->command_to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	tasks_introduce_self(setting->tasks);
	if (io_write(channel, &cause, sizeof(cause)) || io_read(channel, &go, 1, -1) != 1)
		_exit(1);
	sigprocmask(SIG_SETMASK, &setting->signal_mask, nullptr);
	if (setting->switch_fd < 0 || !io_write(setting->switch_fd, "1", 1))
		execvp(command->path, spec->command);
	cause = errno;
	io_write(channel, &cause, sizeof(cause));
	_exit(127);
}

/* The child's errno; 0 if all is well or its exec has closed the channel. */
static int hear_child(const struct command *command)
{
	int cause = 0;

	io_read(command->channel, &cause, sizeof(cause), -1);
	return errno = cause;
}

int command_fork(struct command *command, const struct capture_spec *spec,
		 const struct command_setting *setting, struct error *err)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return fail_errno(err, "cannot start %s", command->path);

	pid_t pid = fork();

	if (pid == 0) {
		close(ends[0]);
		run_child(command, spec, setting, ends[1]);
	}
	command->channel = ends[0];
	io_close(&ends[1]);
	if (pid < 0)
		return fail_errno(err, "cannot start %s", command->path);
	command->pid = pid;
	return hear_child(command) ? fail_errno(err, "cannot become user %s", spec->user) : 0;
}

int command_release(struct command *command, struct error *err)
{
	int result = io_write(command->channel, "", 1) || hear_child(command)
			     ? fail_errno(err, "cannot run %s", command->path)
			     : 0;

	io_close(&command->channel);
	return result;
}

bool command_has_exited(struct command *command)
{
	int status;

	if (command->pid && waitpid(command->pid, &status, WNOHANG) == command->pid) {
		command->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
		command->pid = 0;
	}
	return !command->pid;
}

void command_end(struct command *command)
{
	io_close(&command->channel);
	if (command->pid) {
		kill(command->pid, SIGTERM);
		for (int step = 0; !command_has_exited(command) && step < EXIT_WAIT_STEPS; step++)
			usleep(EXIT_WAIT_US);
		if (command->pid)
			note("%s (pid %d) was sent SIGTERM and is still running", command->path,
			     (int)command->pid);
		command->pid = command->status = 0;
	}
	free(command->path);
	command->path = nullptr;
}

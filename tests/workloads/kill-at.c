/*
 * kill-at STEP alone|group|all COMMAND...: sends SIGKILL as the command's threads begin their
 * STEP-th system call that changes something: to the process, to its group, or to its group and its
 * children. The last line of standard output is the number of steps that it came to. The status is
 * 137 after the kill, and otherwise the command's.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHILD_LIMIT 16
#define CALL_STOP (SIGTRAP | 0x80)

struct victim {
	pid_t pid;
	const char *reach;
	pid_t children[CHILD_LIMIT];
	int child_count;
	bool is_killed;
};

static bool begins_a_change(pid_t thread)
{
	static const unsigned long long changes[] = {
		SYS_write, SYS_writev, SYS_pwrite64, SYS_ftruncate, SYS_flock,
		SYS_clone, SYS_kill,   SYS_mkdirat,  SYS_unlinkat,  SYS_renameat2,
#ifdef SYS_mkdir
		SYS_mkdir, SYS_rmdir,  SYS_unlink,   SYS_rename,    SYS_renameat,
#endif
	};
	struct __ptrace_syscall_info call = {};

	ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof(call), &call);
	for (size_t i = 0; i < sizeof(changes) / sizeof(*changes); i++)
		if (call.op == PTRACE_SYSCALL_INFO_ENTRY && call.entry.nr == changes[i])
			return true;
	return false;
}

static void strike(struct victim *victim)
{
	for (int i = 0; i < victim->child_count && !strcmp(victim->reach, "all"); i++)
		kill(victim->children[i], SIGKILL);
	kill(strcmp(victim->reach, "alone") ? -victim->pid : victim->pid, SIGKILL);
	victim->is_killed = true;
}

static void let_child_go(struct victim *victim, pid_t child)
{
	if (victim->child_count < CHILD_LIMIT)
		victim->children[victim->child_count++] = child;
	ptrace(PTRACE_DETACH, child, 0L, 0L);
}

static pid_t start(char **command)
{
	pid_t pid = fork();

	if (pid == 0) {
		setpgid(0, 0);
		ptrace(PTRACE_TRACEME, 0, 0L, 0L);
		execvp(*command, command);
		_exit(127);
	}
	waitpid(pid, nullptr, 0);
	ptrace(PTRACE_SETOPTIONS, pid, 0L,
	       (long)(PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK));
	ptrace(PTRACE_SYSCALL, pid, 0L, 0L);
	return pid;
}

int main(int argc, char **argv)
{
	if (argc < 4)
		return 2;

	struct victim victim = { .pid = start(argv + 3), .reach = argv[2] };
	long last = strtol(argv[1], nullptr, 10), steps = 0;
	int status, result = 2;

	for (pid_t task; (task = waitpid(-1, &status, __WALL)) > 0;) {
		long signal = WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
		bool is_ours = signal == CALL_STOP || signal == SIGTRAP || signal == SIGSTOP;

		if (!signal && task == victim.pid)
			result = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
		else if (signal == SIGSTOP && tgkill(victim.pid, task, 0))
			let_child_go(&victim, task);
		else if (signal == CALL_STOP && !victim.is_killed && begins_a_change(task) &&
			 ++steps == last)
			strike(&victim);
		else if (signal)
			ptrace(PTRACE_SYSCALL, task, 0L, is_ours ? 0L : signal);
	}
	printf("%ld\n", steps);
	return result;
}

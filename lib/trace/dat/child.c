#include "lib/trace/dat/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/io.h"

#define BLOCK_COUNT 16UL
#define SHARED_SIZE (BLOCK_COUNT * CHILD_BLOCK_SIZE)
/* The child sleeps until this many blocks are free, so that it is woken less often. */
#define BLOCKS_FREED_AT_ONCE 4
/* Processor time, so that neither a slow disk nor a pager counts. A block takes a millisecond. */
#define SECONDS_PER_BLOCK 10

void child_renew_time(void)
{
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_sec = SECONDS_PER_BLOCK },
		  nullptr);
}

static void begin_block(struct child_output *output)
{
	output->at = output->blocks + output->sent % BLOCK_COUNT * CHILD_BLOCK_SIZE;
	output->end = output->at + CHILD_BLOCK_SIZE;
	child_renew_time();
}

void child_send(struct child_output *output)
{
	uint32_t size = CHILD_BLOCK_SIZE - (output->end - output->at);
	char freed;

	if (io_write(output->socket, &size, sizeof(size)))
		_exit(1);
	if (++output->sent >= BLOCK_COUNT && output->sent % BLOCKS_FREED_AT_ONCE == 0 &&
	    io_read(output->socket, &freed, 1, -1) != 1)
		_exit(1);
	begin_block(output);
}

/* The library prints its complaints, some to standard output. */
static void confine(void)
{
	int nowhere = open("/dev/null", O_RDWR);
	sigset_t none;

	for (int fd = STDOUT_FILENO; nowhere >= 0 && fd <= STDERR_FILENO; fd++)
		dup2(nowhere, fd);
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	signal(SIGVTALRM, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, nullptr);
}

int child_start(struct child *child, void (*run)(void *context, struct child_output *output),
		void *context, struct error *err)
{
	void *blocks = mmap(nullptr, SHARED_SIZE, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int ends[2];

	if (blocks == MAP_FAILED)
		return fail_errno(err, "cannot be read, for lack of memory");
	*child = (struct child){ .blocks = blocks, .socket = -1 };
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return fail_errno(err, "cannot be read, for lack of a socket");
	child->socket = ends[0];
	child->pid = fork();
	if (!child->pid) {
		struct child_output output = { .blocks = blocks, .socket = ends[1] };

		close(ends[0]);
		confine();
		begin_block(&output);
		run(context, &output);
		child_send(&output);
		_exit(0);
	}
	io_close(&ends[1]);
	return child->pid < 0 ? fail_errno(err, "cannot be read, for lack of a process") : 0;
}

bool child_receive(struct child *child, struct bytes *block)
{
	uint32_t size;

	if (child->ended)
		return false;
	/* This fails when the child has sent its last block, which is no matter. */
	if (child->received && child->received % BLOCKS_FREED_AT_ONCE == 0)
		while (send(child->socket, "", 1, MSG_NOSIGNAL) < 0 && errno == EINTR)
			;
	child->ended = io_read(child->socket, &size, sizeof(size), -1) != sizeof(size) ||
		       size > CHILD_BLOCK_SIZE;
	if (!child->ended)
		*block = (struct bytes){
			child->blocks + child->received++ % BLOCK_COUNT * CHILD_BLOCK_SIZE, size
		};
	return !child->ended;
}

void child_stop(struct child *child)
{
	if (!child->blocks)
		return;
	/* With SIGCHLD ignored, one that has ended is gone, and its pid may be another's. */
	if (child->pid > 0 && !waitpid(child->pid, nullptr, WNOHANG)) {
		kill(child->pid, SIGKILL);
		waitpid(child->pid, nullptr, 0);
	}
	io_close(&child->socket);
	munmap(child->blocks, SHARED_SIZE);
	*child = (struct child){};
}

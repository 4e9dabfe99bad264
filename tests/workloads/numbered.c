/*
 * numbered COUNT LENGTH BURST [stop]: on each CPU in turn, writes markers "0", "1", ... of LENGTH
 * bytes, pausing after each BURST. With stop, the parent is held stopped during each burst.
 */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int write_markers(int fd, long count, long length, long burst, int stops)
{
	static char text[8192];

	for (long number = 0; number < count; number++) {
		if (stops && number % burst == 0)
			kill(getppid(), SIGSTOP);
		memset(text, 'x', length);
		text[sprintf(text, "%ld", number)] = ' ';
		text[length - 1] = '\n';
		/* EBADF: a full buffer refused it, which counts as loss. */
		if (write(fd, text, length) <= 0 && errno != EBADF)
			return -1;
		if ((number + 1) % burst == 0 || number + 1 == count) {
			if (stops)
				kill(getppid(), SIGCONT);
			usleep(20000);
		}
	}
	return 0;
}

int main(int argc, char **argv)
{
	const char *path = getenv("KTRACE_MARKER");
	int fd = path ? open(path, O_WRONLY) : -1;
	cpu_set_t allowed, one;

	if (argc < 4 || fd < 0 || sched_getaffinity(0, sizeof(allowed), &allowed))
		return 2;
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (!CPU_ISSET(cpu, &allowed))
			continue;
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		if (sched_setaffinity(0, sizeof(one), &one) ||
		    write_markers(fd, strtol(argv[1], nullptr, 10), strtol(argv[2], nullptr, 10),
				  strtol(argv[3], nullptr, 10), argc > 4))
			return 1;
	}
	return 0;
}

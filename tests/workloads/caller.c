/*
 * caller ACTION COUNT [THREADS]: each thread makes one kind of system call, COUNT times. It is
 * linked statically, so that nothing else opens a file. With WAIT set, it first stops itself. open
 * opens /dev/null        miss  opens a file that is not there sleep  sleeps 10 ms, then 20, 30, ...
 * hop  moves to the other of CPUs 0 and 1
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define THREAD_LIMIT 16

static const char *action;
static long count;

static int act(long round)
{
	cpu_set_t cpus;

	if (!strcmp(action, "open"))
		return close(open("/dev/null", O_RDONLY));
	if (!strcmp(action, "miss"))
		return open("/no-such-file", O_RDONLY) >= 0;
	if (!strcmp(action, "sleep"))
		return usleep(10000 * (round + 1));
	CPU_ZERO(&cpus);
	CPU_SET(!sched_getcpu(), &cpus);
	return strcmp(action, "hop") != 0 || sched_setaffinity(0, sizeof(cpus), &cpus);
}

static void *repeat(void *unused)
{
	for (long round = 0; round < count; round++)
		if (act(round))
			_exit(1);
	return unused;
}

int main(int argc, char **argv)
{
	long others = argc > 3 ? strtol(argv[3], nullptr, 10) - 1 : 0;
	pthread_t threads[THREAD_LIMIT];

	if (argc < 3 || others >= THREAD_LIMIT || (getenv("WAIT") && raise(SIGSTOP)))
		return 2;
	action = argv[1];
	count = strtol(argv[2], nullptr, 10);
	for (long i = 0; i < others; i++)
		if (pthread_create(&threads[i], nullptr, repeat, nullptr))
			return 1;
	repeat(nullptr);
	for (long i = 0; i < others; i++)
		pthread_join(threads[i], nullptr);
	return 0;
}

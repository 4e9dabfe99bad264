/*
 * blocker MODE [NAME]: tasks whose time is known. The task is called NAME, or else MODE.
 *
 * blocker napper: sleeps 20 times 50 ms, spins for 500 ms of CPU time, prints /proc/self/schedstat.
 * blocker mutex:  two threads take one mutex in turn, 5 times each, and hold it for 100 ms.
 */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define IN_STACKS [[gnu::noinline]]
#define TURNS 10

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_int turns_taken;

IN_STACKS static void nap(long ms)
{
	nanosleep(&(struct timespec){ .tv_nsec = ms * 1000000 }, nullptr);
}

static long cpu_ms(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * 1000 + used.tv_nsec / 1000000;
}

static int napper(void)
{
	char line[128];

	for (int i = 0; i < 20; i++)
		nap(50);
	for (long until = cpu_ms() + 500; cpu_ms() < until;)
		for (volatile int i = 0; i < 10000; i++)
			continue;

	FILE *counters = fopen("/proc/self/schedstat", "r");

	if (!counters)
		return 1;
	if (fgets(line, sizeof(line), counters))
		printf("%d %s", getpid(), line);
	return fclose(counters);
}

static void *contend(void *name)
{
	prctl(PR_SET_NAME, name);
	for (int i = 0; i < TURNS / 2; i++) {
		pthread_mutex_lock(&mutex);

		int turn = ++turns_taken;

		nap(100);
		pthread_mutex_unlock(&mutex);
		/* A mutex is not fair: let the other thread have it first. */
		while (turn < TURNS && turns_taken == turn)
			sched_yield();
	}
	return nullptr;
}

static int contenders(void)
{
	pthread_t left, right;

	return pthread_create(&left, nullptr, contend, "left") ||
	       pthread_create(&right, nullptr, contend, "right") || pthread_join(left, nullptr) ||
	       pthread_join(right, nullptr);
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	prctl(PR_SET_NAME, argv[argc - 1]);
	return strcmp(argv[1], "mutex") ? napper() : contenders();
}

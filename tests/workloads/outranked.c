/*
 * outranked MS: from CPU 1, wakes a real-time "waiter" on CPU 0, where a "spinner" of higher
 * priority then keeps running for MS milliseconds.
 */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

static atomic_bool waits, spins, woken;
static int ends[2];
static long spin_ms;

static void settle(const char *name, int cpu, int priority)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	if (prctl(PR_SET_NAME, name) || sched_setaffinity(0, sizeof(cpus), &cpus) ||
	    (priority && sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ priority })))
		_exit(1);
}

static long now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void *wait_for_byte(void *unused)
{
	char byte;

	settle("waiter", 0, 10);
	waits = 1;
	if (read(ends[0], &byte, 1) != 1)
		_exit(1);
	return unused;
}

static void *spin(void *unused)
{
	settle("spinner", 0, 20);
	spins = 1;
	while (!woken)
		continue;
	for (long end = now_us() + spin_ms * 1000; now_us() < end;)
		continue;
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t waiter, spinner;

	if (argc != 2 || pipe(ends))
		return 2;
	spin_ms = strtol(argv[1], nullptr, 10);
	settle("outranked", 1, 0);
	pthread_create(&waiter, nullptr, wait_for_byte, nullptr);
	do
		usleep(100000);
	while (!waits);
	pthread_create(&spinner, nullptr, spin, nullptr);
	while (!spins)
		usleep(1000);
	if (write(ends[1], "", 1) != 1)
		return 1;
	woken = 1;
	return pthread_join(waiter, nullptr) || pthread_join(spinner, nullptr);
}

/* delays MODE: waits whose number and length are known. Each mode is a function below. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_MS 1000000LL

static sem_t gate;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static long long woken_at, ran_at;

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000 * NS_PER_MS + time.tv_nsec;
}

static void nap(long ms)
{
	nanosleep(&(struct timespec){ .tv_nsec = ms * NS_PER_MS }, nullptr);
}

static void need(int works, const char *what)
{
	if (!works) {
		perror(what);
		exit(1);
	}
}

static void become(const char *name, int priority)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(0, &cpus);
	prctl(PR_SET_NAME, name);
	need(!sched_setaffinity(0, sizeof(cpus), &cpus), "sched_setaffinity");
	need(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ priority }), "SCHED_FIFO");
}

static void *be_victim(void *unused)
{
	become("victim", 10);
	sem_wait(&gate);
	ran_at = now();
	return unused;
}

/* Wakes a real-time thread, keeps its CPU for 200 ms, and prints the wait as the two saw it. */
static void spinner(void)
{
	pthread_t victim;

	pthread_create(&victim, nullptr, be_victim, nullptr);
	nap(300);
	become("spinner", 50);
	woken_at = now();
	sem_post(&gate);
	for (long long end = now() + 200 * NS_PER_MS; now() < end;)
		continue;
	pthread_join(victim, nullptr);
	printf("%lld\n", ran_at - woken_at);
}

/* 1,000 calls of getpgid, of which 300 fail, and one sleep of 100 ms. */
static void syscalls(void)
{
	for (int i = 0; i < 1000; i++)
		getpgid(i < 300 ? -7 : 0);
	nap(100);
}

static void *contend(void *unused)
{
	prctl(PR_SET_NAME, "contender");
	for (int i = 0; i < 3; i++) {
		while (sem_trywait(&gate))
			nap(1);
		pthread_mutex_lock(&mutex);
		pthread_mutex_unlock(&mutex);
	}
	return unused;
}

/* A thread waits for a mutex three times, for 100 ms each. Prints the mutex's address. */
static void futex(void)
{
	pthread_t other;
	int value;

	pthread_create(&other, nullptr, contend, nullptr);
	for (int i = 0; i < 3; i++) {
		pthread_mutex_lock(&mutex);
		sem_post(&gate);
		while (!sem_getvalue(&gate, &value) && value)
			nap(1);
		nap(100);
		pthread_mutex_unlock(&mutex);
		nap(100);
	}
	pthread_join(other, nullptr);
	printf("%p\n", (void *)&mutex);
}

/* Each level sleeps 20 ms. The indirect call keeps the compiler from making a loop of it. */
[[gnu::noinline]] int descend(int levels);
static int (*volatile descend_again)(int levels) = descend;

int descend(int levels)
{
	nap(20);
	return levels > 1 ? descend_again(levels - 1) + 1 : 1;
}

/* Five calls of descend, one inside the other, and five sleeps. */
static void calls(void)
{
	descend_again(5);
}

/* Request 1 takes 150 ms, and request 2, which lies inside it, 50 ms. */
static void markers(void)
{
	static const char *const lines[] = { "begin id=1", "begin id=2", "end id=2", "end id=1" };
	const char *path = getenv("KTRACE_MARKER");
	int fd = path ? open(path, O_WRONLY) : -1;

	for (size_t i = 0; i < sizeof(lines) / sizeof(*lines); i++) {
		need(write(fd, lines[i], strlen(lines[i])) > 0, "KTRACE_MARKER");
		nap(50);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {
		{ "spinner", spinner }, { "syscalls", syscalls }, { "futex", futex },
		{ "calls", calls },	{ "markers", markers },
	};

	sem_init(&gate, 0, 0);
	for (size_t i = 0; argc == 2 && i < sizeof(modes) / sizeof(*modes); i++) {
		if (!strcmp(argv[1], modes[i].name)) {
			modes[i].run();
			return 0;
		}
	}
	return 2;
}

/*
 * family: keeps 4 threads waiting and a chain of threads that each start the next. At SIGUSR1 each
 * of these, a new thread and a child that outlives the process call getpriority 10 times: 70 calls.
 */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#define WAITERS 4

static atomic_int go, done;

static void *call(void *unused)
{
	for (int i = 0; i < 10; i++)
		getpriority(PRIO_PROCESS, 0);
	done++;
	return unused;
}

static void start(void *(*body)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, nullptr, body, nullptr) || pthread_detach(thread))
		_exit(1);
}

static void *wait_then_call(void *unused)
{
	while (!go)
		usleep(20000);
	return call(unused);
}

static void *pass_on(void *unused)
{
	if (go)
		return call(unused);
	usleep(200);
	start(pass_on);
	return unused;
}

int main(void)
{
	sigset_t wanted;
	int signal;

	sigemptyset(&wanted);
	sigaddset(&wanted, SIGUSR1);
	sigprocmask(SIG_BLOCK, &wanted, nullptr);
	for (int i = 0; i < WAITERS; i++)
		start(wait_then_call);
	start(pass_on);
	puts("ready");
	fflush(stdout);
	sigwait(&wanted, &signal);
	go = 1;
	start(call);
	while (done < WAITERS + 2)
		usleep(10000);
	if (fork() == 0) {
		usleep(400000);
		call(nullptr);
	}
	return 0;
}

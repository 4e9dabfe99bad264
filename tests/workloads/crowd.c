/*
 * crowd COUNT: starts COUNT threads, says "ready", and at SIGUSR1 lets them go. Thread N is named
 * "task-N" and calls getpriority(1, N).
 */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>

static sem_t named, go, done;

static void *run(void *number)
{
	char name[32];

	snprintf(name, sizeof(name), "task-%ld", (long)number);
	prctl(PR_SET_NAME, name);
	sem_post(&named);
	sem_wait(&go);
	getpriority(PRIO_PGRP, (long)number);
	sem_post(&done);
	return nullptr;
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], nullptr, 10) : 0;
	pthread_attr_t small;
	pthread_t thread;
	sigset_t wanted;
	int signal;

	sigemptyset(&wanted);
	sigaddset(&wanted, SIGUSR1);
	sigprocmask(SIG_BLOCK, &wanted, nullptr);
	sem_init(&named, 0, 0);
	sem_init(&go, 0, 0);
	sem_init(&done, 0, 0);
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 128 << 10);
	pthread_attr_setguardsize(&small, 0);
	for (long number = 1; number <= count; number++) {
		if (pthread_create(&thread, &small, run, (void *)number))
			return 1;
		sem_wait(&named);
	}
	puts("ready");
	fflush(stdout);
	sigwait(&wanted, &signal);
	for (long i = 0; i < count; i++)
		sem_post(&go);
	for (long i = 0; i < count; i++)
		sem_wait(&done);
	return 0;
}

/*
 * renamer COUNT: forks COUNT short-lived children. Child N calls getpriority(0, 0) under its
 * parent's name, takes the name "task-N", and calls getpriority(1, N).
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	for (long number = argc > 1 ? strtol(argv[1], nullptr, 10) : 0; number > 0; number--) {
		char name[32];

		if (fork() == 0) {
			getpriority(PRIO_PROCESS, 0);
			snprintf(name, sizeof(name), "task-%ld", number);
			prctl(PR_SET_NAME, argc > 2 ? argv[2] : name);
			getpriority(PRIO_PGRP, number);
			_exit(0);
		}
		wait(nullptr);
	}
	return 0;
}

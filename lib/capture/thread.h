/* What the recorder's threads have in common. */
#pragma once

#include <semaphore.h>

/* A stop and a SIGCONT can interrupt the wait. */
static inline void thread_wait(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		continue;
}

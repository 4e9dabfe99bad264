/* How many threads are worth starting. */
#pragma once

#include <sched.h>

static inline unsigned usable_cpus(void)
{
	cpu_set_t cpus;

	/* It fails only on a machine with more CPUs than the set holds. */
	return sched_getaffinity(0, sizeof(cpus), &cpus) ? CPU_SETSIZE : CPU_COUNT(&cpus);
}

/* Sets of CPUs, and the two ways to write one. */
#pragma once

#include "lib/base/buf.h"

#define CPU_LIMIT 8192

struct cpus {
	uint32_t words[CPU_LIMIT / 32];
};

static inline bool cpus_has(const struct cpus *cpus, unsigned cpu)
{
	return cpu < CPU_LIMIT && cpus->words[cpu / 32] >> cpu % 32 & 1;
}

static inline void cpus_add(struct cpus *cpus, unsigned cpu)
{
	cpus->words[cpu / 32] |= 1U << cpu % 32;
}

#define cpus_for_each(cpu, cpus)                                    \
	for (unsigned(cpu) = cpus_next(cpus, 0); (cpu) < CPU_LIMIT; \
	     (cpu) = cpus_next(cpus, (cpu) + 1))

/* The first of them from that number on, or CPU_LIMIT. */
unsigned cpus_next(const struct cpus *cpus, unsigned from);
unsigned cpus_count(const struct cpus *cpus);
/* Adds "0,2-3". */
int cpus_parse_list(struct cpus *cpus, const char *text, struct error *err);
/* Adds a hexadecimal mask, such as "d", "0xd" or "1,0000000d". */
int cpus_parse_mask(struct cpus *cpus, const char *text, struct error *err);
void cpus_put_list(struct buf *out, const struct cpus *cpus);
void cpus_put_mask(struct buf *out, const struct cpus *cpus);

/* What has lately run on a CPU, kept so that a wait for that CPU can be explained. */
#pragma once

#include "latency/pairing.h"

enum runner_kind : uint8_t {
	RUNNER_UNKNOWN,
	RUNNER_TASK, /* the idle task too */
	RUNNER_IRQ,
	RUNNER_SOFTIRQ,
};

struct runner {
	char comm[COMM_SIZE];
	uint32_t id; /* a pid, or the name of a handler */
	int16_t prio;
	enum runner_kind kind;
};

/* It began where the one before it ended. */
struct run {
	uint64_t until;
	struct runner runner;
};

/* All zeroes is empty. */
struct runs {
	VEC(struct run) list;
	uint64_t since;
	size_t compact_at;
};

struct times {
	uint64_t *items;
	size_t len;
	size_t cap;
};

/* For each runner, its time in the until member. */
struct shares {
	struct run *items;
	size_t len;
	size_t cap;
};

static inline bool runs_want_compacting(const struct runs *runs)
{
	return runs->list.len >= runs->compact_at;
}

/*
 * Forgets all before the first cut, and between two cuts the order of what ran. Sums from one cut
 * to another, or to any later time, stay exact. The cuts are in rising order.
 */
void runs_compact(struct runs *runs, const struct times *cuts);
/* Adds what ran from one time to another. After the last run, it is current. */
void runs_share(const struct runs *runs, uint64_t from, uint64_t to, const struct runner *current,
		struct shares *shares);
/* An entry for each runner, the longest first. Empties the shares. */
json_t *shares_json(const struct pairing *pairing, struct shares *shares);

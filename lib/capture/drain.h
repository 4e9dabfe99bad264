/* The threads that move events from the CPUs' rings into the file. */
#pragma once

#include "lib/capture/clock.h"
#include "lib/capture/spec.h"
#include "lib/capture/tasks.h"
#include "lib/trace/ktr/writer.h"

struct drain_totals {
	uint64_t kept;
	uint64_t lost;
	uint64_t last_gap_end;
	uint64_t settled; /* every event up to this time has been written; 0 at first */
};

/* How often every CPU's events are written. live: a view is waiting for them. */
uint64_t drain_period(bool live);

/* Opens the rings, gives the clock one, and makes the threads, which wait for drain_start. */
struct drain *drain_open(const struct instance *instance, const struct capture_spec *spec,
			 struct trace_clock *clock, const struct tasks *tasks, struct error *err);
void drain_add_thread_ids(const struct drain *drain, struct pids *ids);
/* notify_fd is an eventfd that is told of each flush, and of a failure. */
void drain_start(struct drain *drain, struct ktr_writer *writer, uint64_t start, int notify_fd);
/* Fails if a thread has. */
int drain_totals(struct drain *drain, struct drain_totals *totals, struct error *err);
/* Whether the kernel has zeroed some ring's counters since the last call. */
bool drain_take_reset(struct drain *drain);
const struct cpus *drain_cpus(const struct drain *drain);
/* Once tracing is off: writes the rest, and waits for the threads. */
void drain_stop(struct drain *drain);
/* After that and a failure: counts what is not in the file as lost, there too if it can be. */
void drain_write_off(struct drain *drain, uint64_t end);

/* A flight recorder has no threads and no drain_start. This writes what its rings hold now. */
int drain_once(struct drain *drain, struct ktr_writer *writer, uint64_t start,
	       struct drain_totals *totals, struct error *err);
/* The time of the oldest event that is still in a ring, or else now. */
uint64_t drain_oldest(struct drain *drain);
/* What a later process must know to go on counting loss, and how it takes that up. */
json_t *drain_save_counts(const struct drain *drain);
void drain_load_counts(struct drain *drain, const json_t *counts);

void drain_close(struct drain *drain);

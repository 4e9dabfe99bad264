/* Reads one CPU's ring buffer into a lane, with a gap and its count wherever events were lost. */
#pragma once

#include "lib/base/cpus.h"
#include "lib/capture/instance.h"
#include "lib/trace/ktr/lane.h"

#define RING_BATCH_PAGES 16

struct ring_layout {
	unsigned long_size;
	size_t page_size;
};

struct ring_stats {
	uint64_t entries;
	uint64_t overrun;
	uint64_t refused; /* dropped events and commit overruns */
	uint64_t read;
	uint64_t oldest; /* the time of the first record in the ring */
	uint64_t now;	 /* the trace clock */
};

struct ring {
	struct ring_layout layout;
	int fd;
	int stats_fd;
	bool offline; /* it has had no buffer since the instance was made */
	struct lane lane;

	uint64_t kept;
	uint64_t lost;
	uint64_t overwritten; /* the part of the overrun counter that gaps account for */
	uint64_t refused;
	uint64_t read;		 /* the part of the counter of reads that is accounted for */
	uint64_t forgotten;	 /* kept or lost before the counters were last zeroed */
	uint64_t complete_until; /* no gap can begin before this */
	uint64_t filed_until;	 /* likewise, for the events that are in no chunk yet */
	uint64_t last_gap_end;
	uint64_t read_stamp; /* the kernel's time for the rest of a page that was read in part */
	uint64_t discarded_time; /* and what that lacks */
	unsigned careful_reads;	 /* left before whole pages are read again */
	bool last_gap_unproven;
};

/* The CPUs that have a folder in per_cpu, whether online or not. */
int ring_possible_cpus(const struct instance *instance, struct cpus *cpus, struct error *err);
/* Those, and what ring_open needs. */
int ring_survey(const struct instance *instance, struct cpus *possible, struct ring_layout *layout,
		struct error *err);
int ring_open(struct ring *ring, const struct instance *instance, unsigned cpu,
	      struct ring_layout layout, struct error *err);
void ring_close(struct ring *ring);
int ring_stats(const struct ring *ring, struct ring_stats *stats, struct error *err);

/*
 * Adds a few pages to the lane. Returns 0 once it has caught up with the time until, 1 if there may
 * be more, or -1. after_pause: the ring may have overflowed.
 */
int ring_take(struct ring *ring, uint64_t until, bool after_pause, struct error *err);
/* Returns 1 if the kernel has zeroed the counters, from which it then counts on. Or 0, or -1. */
int ring_notice_reset(struct ring *ring, struct error *err);
/* Before a flight recorder reads again: adds a gap for what was read and is in no whole file. */
int ring_resume(struct ring *ring, uint64_t now, struct error *err);
/* Adds a gap for the events that the kernel refused, which no page tells of. */
int ring_count_refused(struct ring *ring, struct error *err);
/*
 * When tracing is off and the ring is empty: holds the totals to the kernel's counters, adding a
 * gap for any difference. Returns 1 if a late writer has added more to read.
 */
int ring_finish(struct ring *ring, bool last_try, struct error *err);
/* When tracing is off: leaves in the lane one gap, for all that was written and is in no chunk. */
int ring_write_off(struct ring *ring, uint64_t end, struct error *err);

/* Adds up gaps, for whoever must say how complete a result is. */
#pragma once

#include "lib/trace/event.h"

/* All zeroes is none. */
struct loss {
	uint64_t lost;
	uint64_t gaps;
	uint64_t uncounted_gaps;
	uint64_t until; /* the end of the last gap */
};

static inline void loss_add(struct loss *loss, const struct event *event)
{
	struct gap gap = gap_from_record(event->data);

	loss->gaps++;
	loss->uncounted_gaps += gap.lost == GAP_UNCOUNTED;
	loss->lost += gap.lost == GAP_UNCOUNTED ? 0 : gap.lost;
	loss->until = MAX(loss->until, gap.until);
}

/* "At least 1,200 events were lost in 3 gaps", for the caller to finish. There must be a gap. */
void loss_put(struct buf *out, const struct loss *loss);

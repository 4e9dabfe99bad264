/* Several sources as one, in order of time. */
#pragma once

#include <stdckdint.h>

#include "lib/trace/source.h"

struct merge_input {
	struct source *source;
	const char *name;   /* for messages; NULL if the source's own say enough */
	int64_t shift;	    /* added to each of its trace times */
	int64_t wall_shift; /* added to each of its wall times */
	/* It ends when the others do, and then finds that time in its hints.to. */
	bool follows;
};

/* Takes the sources. Of events with the same time, those of earlier inputs come first. */
struct source *merge_open(const struct merge_input *inputs, size_t count);

/* A time after a shift, held between 0 and INT64_MAX. */
static inline uint64_t time_shifted(uint64_t ts, int64_t shift)
{
	int64_t sum;

	return ckd_add(&sum, ts, shift) ? INT64_MAX : MAX(sum, 0);
}

/* What a merge has added to the times of a trace. */
int64_t merge_shift_of(const struct trace *trace);

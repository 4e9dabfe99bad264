/* Counts by time and duration in a fixed grid, whose columns widen as the trace grows. */
#pragma once

#include <stdint.h>

#define HEAT_COLUMNS 256
#define HEAT_ROWS 128 /* two to each power of two */

/* All zeroes is empty. Times count from the start of the trace. */
struct heat {
	unsigned shift; /* a column is 2^shift wide */
	uint64_t cells[HEAT_COLUMNS][HEAT_ROWS];
	bool has_gap[HEAT_COLUMNS];
};

/* Widens the columns until the grid holds that time. */
void heat_reach(struct heat *heat, uint64_t time);
void heat_add(struct heat *heat, uint64_t time, uint64_t ns);
void heat_add_gap(struct heat *heat, uint64_t from, uint64_t until);
/* The shortest duration in a row. */
uint64_t heat_row_start(unsigned row);

#include "lib/trace/ktr/rare.h"

/* A smaller chunk decodes nearly as fast as its copy would. */
#define LEAST_ROWS 8192
/* Each record of the copy costs as much as five of the chunk. */
#define ROWS_PER_COPIED 96
#define ROWS_PER_RARE 2048
#define MOST_OF_A_TYPE (2 * LANE_EVENTS / ROWS_PER_RARE)

static_assert(MOST_OF_A_TYPE <= SAMPLE_SIZE, "the sample of a rare type is all its rows");

/* How many records a type may have and be copied. */
static uint32_t rare_count(const struct chunk_groups *groups, size_t rows)
{
	uint32_t most = MIN(rows / ROWS_PER_RARE, MOST_OF_A_TYPE), count = 0;
	size_t records[MOST_OF_A_TYPE + 1] = {}, total = 0;

	vec_for_each(group, &groups->present)
		if ((*group)->count <= most)
			records[(*group)->count] += (*group)->count;
	while (count < most && (total += records[count + 1]) <= rows / ROWS_PER_COPIED)
		count++;
	return count;
}

static int by_row(const void *left, const void *right)
{
	return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

void rare_records_copy(const struct chunk_groups *groups, const struct lane *lane,
		       struct lane *rare)
{
	uint32_t most = lane->rows.len >= LEAST_ROWS ? rare_count(groups, lane->rows.len) : 0;
	VEC(uint32_t) rows = {};

	vec_for_each(group, &groups->present)
		for (size_t i = 0; (*group)->count <= most && i < (*group)->count; i++)
			vec_push(&rows, (*group)->sample[i]);
	vec_sort(&rows, by_row);
	rare->id = lane->id;
	rare->kept = lane->kept;
	rare->lost = lane->lost;
	rare->rows.len = rare->records.len = 0;
	vec_for_each(row, &rows)
		lane_add(rare, lane->rows.items[*row].ts, lane_record(lane, *row),
			 lane->rows.items[*row].size);
	vec_free(&rows);
}

/* Records of one CPU that wait to become a chunk. */
#pragma once

#include "lib/trace/event.h"
#include "lib/trace/ktr/container.h"

/* Where a writer cuts chunks. Larger ones compress little better and make windows dearer. */
#define LANE_EVENTS 65536
#define LANE_BYTES (4 << 20)

/* The encoder reads whole words, and two of any record. */
#define RECORD_OVERRUN 8

struct lane_row {
	uint64_t ts;
	uint32_t offset;
	uint32_t size;
};

/* All zeroes, with an id, is empty. */
struct lane {
	struct lane_id id;
	VEC(struct lane_row) rows;
	struct buf records;
	uint64_t kept; /* in the chunks made so far */
	uint64_t lost;
};

/* The size is from RECORD_HEADER_SIZE to RECORD_SIZE_LIMIT. */
static inline void lane_add(struct lane *lane, uint64_t ts, const void *record, size_t size)
{
	vec_push(&lane->rows, (struct lane_row){ ts, lane->records.len, size });
	memcpy(buf_reserve(&lane->records, size + RECORD_OVERRUN), record, size);
	lane->records.len += size;
}

static inline uint8_t *lane_record(const struct lane *lane, size_t row)
{
	return (uint8_t *)lane->records.data + lane->rows.items[row].offset;
}

/* With many lanes each takes a smaller share, so that memory stays modest. */
static inline bool lane_is_full(const struct lane *lane, unsigned lane_count)
{
	size_t share = CLAMP(2 * LANE_BYTES / lane_count, LANE_BYTES / 16, LANE_BYTES);

	/* The encoder makes two more copies of records that do not repeat. */
	return lane->rows.len >= LANE_EVENTS || lane->records.len >= LANE_BYTES / 4 * 3 ||
	       lane->records.len + lane->rows.len * sizeof(struct lane_row) >= share;
}

static inline void lane_free(struct lane *lane)
{
	vec_free(&lane->rows);
	buf_free(&lane->records);
}

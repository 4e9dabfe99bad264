/* Walks a page of the kernel's ring buffer. Unlike libtraceevent's kbuffer, it trusts no length. */
#pragma once

#include "lib/trace/format.h"

#define PAGE_LOST_FLAG (1U << 31)
#define PAGE_COUNT_FLAG (1U << 30)
#define PAGE_LENGTH_MASK (PAGE_COUNT_FLAG - 1)
#define PAGE_DELTA_BITS 27
#define PAGE_STAMP_BITS 59

enum page_record_type {
	PAGE_LONG_RECORD = 0,
	PAGE_PADDING = 29,
	PAGE_TIME_EXTEND = 30,
	PAGE_TIME_STAMP = 31,
};

struct page {
	const uint8_t *at;
	const uint8_t *end;
	uint64_t ts;
	uint64_t discarded_time; /* the part of ts that the kernel's own reader leaves out */
	bool follows_loss;
	uint64_t lost; /* 0 if the page had no room for the count */
	bool bad;
	bool big_endian;
};

static inline struct page page_open_as(const uint8_t *data, size_t size, unsigned long_size,
				       bool big_endian)
{
	bool swap = big_endian != HOST_IS_BIG_ENDIAN;
	uint32_t commit = load_number(data + 8, long_size, swap);
	size_t room = size - 8 - long_size, len = commit & PAGE_LENGTH_MASK;
	struct page page = { .at = data + 8 + long_size, .ts = load_number(data, 8, swap) };

	page.big_endian = big_endian;
	page.bad = len > room;
	page.end = page.at + (page.bad ? 0 : len);
	page.follows_loss = commit & PAGE_LOST_FLAG;
	if (commit & PAGE_COUNT_FLAG && len + long_size <= room)
		page.lost = load_number(page.end, long_size, swap);
	return page;
}

/* A page of this machine. */
static inline struct page page_open(const uint8_t *data, size_t size, unsigned long_size)
{
	return page_open_as(data, size, long_size, HOST_IS_BIG_ENDIAN);
}

/* A stamp has no room for the top bits of a clock such as tai. They go on from the last time. */
static inline uint64_t page_absolute_time(uint64_t last, uint64_t stamp)
{
	uint64_t top = last >> PAGE_STAMP_BITS << PAGE_STAMP_BITS;
	bool wrapped = top && last - top > stamp + (1ULL << (PAGE_STAMP_BITS - 1));

	return (top | stamp) + ((uint64_t)wrapped << PAGE_STAMP_BITS);
}

/* The next record, whose time is then page->ts. False at the end, or with bad set. */
[[gnu::always_inline]] static inline bool page_next(struct page *page, struct bytes *record)
{
	bool swap = page->big_endian != HOST_IS_BIG_ENDIAN;

	while (page->end - page->at >= 8) {
		uint32_t word = load_number(page->at, 4, swap);
		uint64_t next = load_number(page->at + 4, 4, swap);
		unsigned type = page->big_endian ? word >> PAGE_DELTA_BITS : word & 31;
		uint32_t delta =
			page->big_endian ? word & ((1U << PAGE_DELTA_BITS) - 1) : word >> 5;

		if (unlikely(type >= PAGE_TIME_EXTEND)) {
			uint64_t time = (next << PAGE_DELTA_BITS) + delta;

			page->ts = type == PAGE_TIME_EXTEND ? page->ts + time
							    : page_absolute_time(page->ts, time);
			page->discarded_time *= type == PAGE_TIME_EXTEND;
			page->at += 8;
			continue;
		}
		if (unlikely(type == PAGE_PADDING && !delta))
			return false;

		bool has_length = type == PAGE_LONG_RECORD || type == PAGE_PADDING;
		uint64_t size = 4 + (has_length ? next : 4 * type), head = has_length ? 8 : 4;

		if (unlikely(size > (uint64_t)(page->end - page->at) ||
			     (type != PAGE_PADDING && size < head + RECORD_HEADER_SIZE))) {
			page->bad = type != PAGE_PADDING;
			return false;
		}
		*record = (struct bytes){ page->at + head, MIN(size - head, RECORD_SIZE_LIMIT) };
		page->at += size;
		if (likely(type != PAGE_PADDING)) {
			page->ts += delta;
			return true;
		}
		/* The writer counted on from a discarded record, whose delta of 0 it made 1. */
		page->ts += delta > 1 ? delta : 0;
		page->discarded_time += delta > 1 ? delta : 0;
	}
	return false;
}

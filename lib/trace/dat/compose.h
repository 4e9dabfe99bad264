/* Lays out everything of a trace.dat that comes before the first page. */
#pragma once

#include "lib/trace/dat/container.h"

struct dat_plan_buffer {
	const char *name;
	uint64_t *sizes; /* in the file, of each CPU */
};

/*
 * The pages follow the head buffer by buffer and CPU by CPU. dat_compose_buffer goes before each
 * buffer, and every CPU's data is padded to a whole page.
 */
struct dat_plan {
	unsigned version; /* 6, or 7 with zstd */
	bool big_endian;
	unsigned long_size;
	uint32_t page_size;
	uint32_t least_alignment; /* pads further, if it is above the page size */
	unsigned cpu_count;
	const char *clock;
	VEC(const struct event_type *) types; /* those of a system together */
	struct bytes kallsyms, printk, tasks;
	struct bytes options;		     /* from dat_put_option */
	VEC(struct dat_plan_buffer) buffers; /* the first is the top level */
};

void dat_put_number(struct buf *out, bool big_endian, unsigned size, uint64_t value);
void dat_put_option(struct buf *out, bool big_endian, unsigned id, struct bytes data);
/* Both sizes, then the data compressed with zstd. */
void dat_put_compressed(struct buf *out, bool big_endian, struct bytes data);

void dat_compose_head(const struct dat_plan *plan, struct buf *out);
/* Appends the start of a buffer, padding included. out's end is at offset in the file. */
void dat_compose_buffer(const struct dat_plan *plan, size_t index, uint64_t offset,
			struct buf *out);

static inline uint64_t dat_whole_pages(const struct dat_plan *plan, uint64_t size)
{
	return size + -size % MAX(plan->page_size, plan->least_alignment);
}

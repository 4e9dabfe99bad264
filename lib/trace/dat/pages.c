#include "lib/trace/dat/pages.h"

#include <stdckdint.h>

#include "lib/base/io.h"
#include "lib/trace/page.h"

#define PIECE_SIZE (64 << 10)
/* A longer record has its length in a word of its own. */
#define SHORT_RECORD_LIMIT 112
#define EXTENDED_DELTA_BITS 59

static void store(const struct dat_plan *plan, char *at, unsigned size, uint64_t value)
{
	store_number(at, size, plan->big_endian != HOST_IS_BIG_ENDIAN, value);
}

static void put_head(const struct dat_plan *plan, struct buf *out, unsigned type, uint32_t delta)
{
	dat_put_number(out, plan->big_endian, 4,
		       plan->big_endian ? type << PAGE_DELTA_BITS | delta : delta << 5 | type);
}

static int spool_pages(struct page_spool *spool, struct page_lane *lane, struct error *err)
{
	struct bytes piece = buf_bytes(&lane->pages);

	if (spool->plan->version == 7) {
		spool->scratch.len = 0;
		dat_put_compressed(&spool->scratch, spool->plan->big_endian, piece);
		piece = buf_bytes(&spool->scratch);
		/* The count of chunks comes first. */
		lane->size += lane->size ? 0 : 4;
	}
	if (io_write(spool->fd, piece.data, piece.len))
		return fail_errno(err, "cannot write a temporary file");
	vec_push(&lane->pieces, (struct spooled){ spool->size, piece.len });
	spool->size += piece.len;
	lane->size += piece.len;
	lane->pages.len = 0;
	return 0;
}

static bool has_count(const struct dat_plan *plan, const struct page_lane *lane)
{
	return lane->follows_loss && lane->lost != GAP_UNCOUNTED &&
	       (plan->long_size == 8 || lane->lost <= UINT32_MAX);
}

static void open_page(const struct dat_plan *plan, struct page_lane *lane, uint64_t ts)
{
	dat_put_number(&lane->pages, plan->big_endian, 8, ts);
	dat_put_number(&lane->pages, plan->big_endian, plan->long_size, 0);
	lane->room = plan->page_size - 8 - plan->long_size;
	lane->ts = ts;
	lane->is_open = true;
}

static void close_page(const struct dat_plan *plan, struct page_lane *lane)
{
	size_t used = plan->page_size - lane->room, start = lane->pages.len - used;
	uint32_t commit = used - 8 - plan->long_size;

	if (lane->follows_loss)
		commit |= PAGE_LOST_FLAG;
	if (has_count(plan, lane)) {
		commit |= PAGE_COUNT_FLAG;
		dat_put_number(&lane->pages, plan->big_endian, plan->long_size, lane->lost);
	}
	buf_fill(&lane->pages, 0, start + plan->page_size - lane->pages.len);
	store(plan, lane->pages.data + start + 8, plan->long_size, commit);
	lane->is_open = lane->follows_loss = false;
	lane->lost = 0;
}

static int end_page(struct page_spool *spool, struct page_lane *lane, struct error *err)
{
	if (lane->is_open)
		close_page(spool->plan, lane);
	return lane->pages.len >= PIECE_SIZE ? spool_pages(spool, lane, err) : 0;
}

/* A page tells of the loss before it. */
static int add_gap(struct page_spool *spool, struct page_lane *lane, const struct event *event,
		   struct error *err)
{
	struct gap gap = gap_from_record(event->data);

	if (end_page(spool, lane, err))
		return -1;
	lane->follows_loss = true;
	if (ckd_add(&lane->lost, lane->lost, gap.lost))
		lane->lost = GAP_UNCOUNTED;
	lane->ts = gap.until;
	return 0;
}

static bool fits(const struct dat_plan *plan, const struct page_lane *lane, size_t size)
{
	return size + (has_count(plan, lane) ? plan->long_size : 0) <= lane->room;
}

int page_lane_add(struct page_spool *spool, struct page_lane *lane, const struct event *event,
		  struct error *err)
{
	const struct dat_plan *plan = spool->plan;

	if (unlikely(event_is_gap(event)))
		return add_gap(spool, lane, event, err);

	size_t size = (event->size + 3) & ~3U, need = size + (size > SHORT_RECORD_LIMIT ? 8 : 4);
	uint64_t delta = event->ts - lane->ts;

	if (unlikely(need > plan->page_size - 8 - plan->long_size))
		return fail(err, "a %s event of %u bytes does not fit a trace.dat page of %u",
			    event->type->full_name, event->size, plan->page_size);
	/* Twice if the count of a loss leaves too little room; it then has a page to itself. */
	while (!lane->is_open || delta >> EXTENDED_DELTA_BITS ||
	       !fits(plan, lane, need + (delta >> PAGE_DELTA_BITS ? 8 : 0))) {
		if (end_page(spool, lane, err))
			return -1;
		open_page(plan, lane, event->ts);
		delta = 0;
	}

	size_t before = lane->pages.len;

	if (unlikely(delta >> PAGE_DELTA_BITS)) {
		put_head(plan, &lane->pages, PAGE_TIME_EXTEND, delta % (1U << PAGE_DELTA_BITS));
		dat_put_number(&lane->pages, plan->big_endian, 4, delta >> PAGE_DELTA_BITS);
		delta = 0;
	}
	put_head(plan, &lane->pages, size > SHORT_RECORD_LIMIT ? PAGE_LONG_RECORD : size / 4,
		 delta);
	if (size > SHORT_RECORD_LIMIT)
		dat_put_number(&lane->pages, plan->big_endian, 4, size + 4);
	buf_put(&lane->pages, event->data, event->size);
	buf_fill(&lane->pages, 0, size - event->size);
	lane->room -= lane->pages.len - before;
	lane->ts = event->ts;
	return 0;
}

int page_lane_finish(struct page_spool *spool, struct page_lane *lane, struct error *err)
{
	/* A loss at the very end gets a page with no records. One without a time would be blank. */
	if (!lane->is_open && lane->follows_loss)
		open_page(spool->plan, lane, MAX(lane->ts, 1));
	if (lane->is_open)
		close_page(spool->plan, lane);
	return lane->pages.len ? spool_pages(spool, lane, err) : 0;
}

int page_lane_copy(struct page_spool *spool, const struct page_lane *lane, int fd,
		   struct error *err)
{
	struct buf *out = &spool->scratch;

	out->len = 0;
	if (spool->plan->version == 7 && lane->size)
		dat_put_number(out, spool->plan->big_endian, 4, lane->pieces.len);
	vec_for_each(piece, &lane->pieces) {
		if (io_read(spool->fd, buf_reserve(out, piece->size), piece->size,
			    (off_t)piece->offset) != (ssize_t)piece->size)
			return fail_errno(err, "cannot read a temporary file");
		if (io_write(fd, out->data, out->len + piece->size))
			return fail_errno(err, "cannot write the output");
		out->len = 0;
	}
	buf_fill(out, 0, dat_whole_pages(spool->plan, lane->size) - lane->size);
	return io_write(fd, out->data, out->len) ? fail_errno(err, "cannot write the output") : 0;
}

void page_lane_free(void *lane)
{
	buf_free(&((struct page_lane *)lane)->pages);
	vec_free(&((struct page_lane *)lane)->pieces);
	free(lane);
}

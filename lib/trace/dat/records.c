/*
 * libtracecmd never sees the file itself. It would parse every format and symbol, map all pages at
 * once, unpack into /tmp, refuse zlib or a cut tail, and trust every length. It gets a clean copy
 * in memory with room for one page of each CPU, and is sent back to the start for each checked
 * page.
 */
#include "lib/trace/dat/records.h"

#include <inttypes.h>
#include <stdckdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <trace-cmd.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/trace/dat/compose.h"
#include "lib/trace/dat/latency.h"
#include "lib/trace/page.h"

/* trace-cmd's chunks are ten pages and ktrace's sixteen, and each CPU begins a page of the file. */
#define CHUNK_LIMIT (16U << 20)
#define ALL_CHUNKS_IN_ANY_FILE (96U << 20)
#define ALL_CHUNKS_PER_BYTE 32
/* A CPU's clock can step back a little, but not by a second. */
#define STEP_BACK_LIMIT 1'000'000'000
#define RECORDS_PER_RENEWAL 4096

struct dat_lane {
	/* What the lane gives next: the gap if there is one, and then the record. */
	uint64_t ts;
	unsigned cpu;
	bool has_gap;
	bool has_record;
	struct gap gap;
	uint64_t record_ts;
	struct bytes record;

	unsigned first_cpu; /* of the buffer */
	struct extent_reader reader;
	struct tracecmd_input *library;
	uint8_t *page; /* in the library's copy */
	struct tep_record *held;
	struct latency_line line;
	uint64_t page_began;
	uint64_t damaged_at;
	uint64_t dropped; /* by the kernel's count, at times unknown */
};

/* The library's handle on the copy of one buffer. */
struct copy {
	struct tracecmd_input *library;
	uint8_t *map;
	size_t size;
	uint8_t *pages; /* of the CPUs that have any, in a row */
	size_t stride;
};

struct lane_heap {
	struct dat_lane **items;
	size_t len;
	size_t cap;
	uint64_t barren;     /* see extent_reader */
	struct copy *copies; /* one for each buffer */
};

static inline void send_item(struct child_output *output, struct dat_item item, const void *data)
{
	struct dat_item *to = child_alloc(output, dat_item_room(item.size));

	*to = item;
	memcpy(to + 1, data, item.size);
}

static void send_text(struct child_output *output, enum dat_item_kind kind, const char *text)
{
	send_item(output, (struct dat_item){ .size = strlen(text), .kind = kind }, text);
}

static void add_loss(struct dat_lane *lane, uint64_t lost, bool exact)
{
	if (!lane->has_gap)
		lane->gap = (struct gap){ .exact = true };
	lane->has_gap = true;
	if (ckd_add(&lane->gap.lost, lane->gap.lost, lost))
		lane->gap.lost = GAP_UNCOUNTED;
	lane->gap.exact &= exact && lane->gap.lost != GAP_UNCOUNTED;
}

static void add_damage(struct dat_lane *lane, uint64_t offset)
{
	add_loss(lane, GAP_UNCOUNTED, false);
	lane->gap.damage = true;
	lane->damaged_at = lane->damaged_at ? lane->damaged_at : offset;
}

/* The length of the records that are sound, from the start of the page's data. */
static size_t check_records(struct page *page, const uint8_t *limit)
{
	const uint8_t *start = page->at, *sound = start;

	page->bad |= page->end > limit;
	page->end = MIN(page->end, limit);
	for (struct bytes record; page_next(page, &record); sound = page->at) {
		if (unlikely(record.len % 4 || load_number(record.data, 2, false) == GAP_TYPE_ID)) {
			page->bad = true;
			break;
		}
	}
	return MAX(sound, start) - start;
}

/* Puts what is sound of the next page before the library. False at the end. */
static bool turn_page(struct dat_lane *lane)
{
	struct extent_reader *reader = &lane->reader;
	const struct dat_file *file = reader->file;
	size_t page_size = reader->buffer->page_size;
	enum extent_result result;
	struct bytes bytes;

	if (lane->damaged_at && !lane->has_gap)
		add_damage(lane, lane->damaged_at);
	while ((result = extent_read(reader, page_size, &bytes)) == EXTENT_DAMAGE)
		add_damage(lane, reader->piece_offset);
	if (result == EXTENT_END)
		return false;
	memcpy(lane->page, bytes.data, bytes.len);
	memset(lane->page + bytes.len, 0, page_size - bytes.len);

	struct page page = page_open_as(lane->page, page_size, file->long_size, file->big_endian);
	/* A crash leaves zeroes where pages were never written. */
	bool is_blank = !page.ts && page.at == page.end;
	uint64_t began = page.ts;
	size_t sound = check_records(&page, lane->page + bytes.len);
	uint64_t offset =
		reader->piece_offset + (reader->buffer->is_compressed ? 0 : reader->at - bytes.len);

	/* A damaged time shows only when the next page does not follow it. */
	if (sound && began < lane->page_began && lane->page_began - began > STEP_BACK_LIMIT)
		add_damage(lane, offset);
	lane->page_began = sound ? began : lane->page_began;
	store_number(lane->page + 8, file->long_size, dat_swaps(file), sound);
	if (page.follows_loss && (sound || !page.bad))
		add_loss(lane, page.lost ? page.lost : GAP_UNCOUNTED, true);
	if ((page.bad || is_blank) && !lane->damaged_at)
		lane->damaged_at = offset;
	if (lane->damaged_at && !sound)
		add_damage(lane, offset);
	return true;
}

static inline void next_record(struct dat_lane *lane)
{
	int cpu = (int)lane->reader.extent->cpu;

	tracecmd_free_record(lane->held);
	lane->held = tracecmd_read_data(lane->library, cpu);
	while (unlikely(!lane->held) && turn_page(lane))
		lane->held = tracecmd_read_cpu_first(lane->library, cpu);
	lane->has_record = lane->held;
	if (likely(lane->held)) {
		lane->record_ts = lane->held->ts;
		lane->record = (struct bytes){ lane->held->data,
					       MIN(lane->held->size, RECORD_SIZE_LIMIT) };
	} else if (lane->dropped) {
		add_loss(lane, lane->dropped, false);
	}
}

static void next_line(struct dat_lane *lane)
{
	enum extent_result result;

	while ((result = latency_next(&lane->reader, &lane->line)) == EXTENT_DAMAGE)
		add_damage(lane, lane->reader.piece_offset);
	lane->has_record = result == EXTENT_BYTES;
	lane->record_ts = lane->line.ts;
	lane->record = buf_bytes(&lane->line.record);
	lane->cpu = lane->first_cpu + lane->line.cpu;
}

static inline void advance(struct dat_lane *lane)
{
	if (likely(lane->library))
		next_record(lane);
	else
		next_line(lane);
	if (likely(lane->has_record))
		*lane->reader.barren = 0;
	/* A gap begins with the event before it. */
	if (likely(!lane->has_gap))
		lane->ts = lane->record_ts;
}

static void send_gap(struct dat_lane *lane, uint64_t until, struct child_output *output)
{
	const struct dat_extent *extent = lane->reader.extent;
	bool is_known_cut =
		!lane->has_record && extent->offset + extent->size > lane->reader.file->whole.len;
	uint8_t record[GAP_RECORD_SIZE];
	char text[100];

	if (lane->gap.damage && !is_known_cut) {
		snprintf(text, sizeof(text), "events of CPU %u, at byte %" PRIu64 ", are damaged",
			 extent->cpu, lane->damaged_at);
		send_text(output, DAT_ITEM_DAMAGE, text);
	}
	if (lane->gap.damage)
		lane->damaged_at = 0;
	lane->gap.until = MAX(until, lane->ts);
	gap_to_record(&lane->gap, record);
	send_item(output, (struct dat_item){ lane->ts, lane->cpu, sizeof(record), DAT_ITEM_GAP },
		  record);
	lane->has_gap = false;
	lane->ts = lane->record_ts;
}

static bool open_copy(struct copy *copy, const struct dat_file *file,
		      const struct dat_buffer *buffer)
{
	uint64_t *sizes = mem_zalloc(file->cpu_count, sizeof(*sizes));
	struct dat_plan plan = { .version = 6,
				 .big_endian = file->big_endian,
				 .long_size = file->long_size,
				 .page_size = buffer->page_size,
				 /* The library crashes if it can map only some CPUs' pages. */
				 .least_alignment = getpagesize(),
				 .cpu_count = file->cpu_count,
				 .clock = "local",
				 .options = buf_bytes(&file->time_options) };
	struct buf head = {};

	vec_for_each(extent, &buffer->extents)
		sizes[extent->cpu] = buffer->page_size;
	vec_push(&plan.buffers, (struct dat_plan_buffer){ "", sizes });
	dat_compose_head(&plan, &head);
	dat_compose_buffer(&plan, 0, head.len, &head);

	size_t stride = dat_whole_pages(&plan, buffer->page_size);
	size_t size = head.len + buffer->extents.len * stride;
	int fd = memfd_create("trace.dat", 0);
	uint8_t *map = fd < 0 || ftruncate(fd, (off_t)size)
			       ? MAP_FAILED
			       : mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (map != MAP_FAILED) {
		memcpy(map, head.data, head.len);
		*copy = (struct copy){ tracecmd_open_fd(fd, TRACECMD_FL_LOAD_NO_PLUGINS), map, size,
				       map + head.len, stride };
	}
	vec_free(&plan.buffers);
	buf_free(&head);
	free(sizes);
	return copy->library;
}

static void close_copy(struct copy *copy)
{
	if (copy->library)
		tracecmd_close(copy->library);
	if (copy->map)
		munmap(copy->map, copy->size);
}

static void free_lane(struct dat_lane *lane)
{
	buf_free(&lane->reader.piece);
	buf_free(&lane->line.record);
	buf_free(&lane->line.text);
	free(lane);
}

static size_t chunk_limit(const struct dat_file *file)
{
	uint64_t all = ALL_CHUNKS_IN_ANY_FILE + (uint64_t)ALL_CHUNKS_PER_BYTE * file->whole.len;
	size_t lanes = 0;

	vec_for_each(buffer, &file->buffers)
		lanes += buffer->extents.len;
	return MIN(all / MAX(lanes, 1), CHUNK_LIMIT);
}

static bool add_lanes(struct lane_heap *lanes, struct copy *copy, const struct dat_file *file,
		      size_t index)
{
	const struct dat_buffer *buffer = &file->buffers.items[index];
	size_t share = chunk_limit(file);

	if (!buffer->is_text && !open_copy(copy, file, buffer))
		return false;
	for (size_t i = 0; i < buffer->extents.len; i++) {
		const struct dat_extent *extent = &buffer->extents.items[i];
		struct dat_lane *lane = mem_new(struct dat_lane);

		lane->first_cpu = index * file->cpu_count;
		lane->cpu = lane->first_cpu + extent->cpu;
		lane->reader = (struct extent_reader){ .file = file,
						       .buffer = buffer,
						       .extent = extent,
						       .chunk_limit = share,
						       .barren = &lanes->barren };
		lane->library = copy->library;
		lane->page = copy->pages ? copy->pages + i * copy->stride : nullptr;
		vec_for_each(stats, &file->stats)
			if (stats->cpu == extent->cpu && !strcmp(stats->buffer, buffer->name))
				lane->dropped = stats->dropped;
		vec_push(lanes, lane);
	}
	return true;
}

/* False if some buffer is left out. */
static bool open_lanes(struct lane_heap *lanes, const struct dat_file *file)
{
	bool opened = true;

	lanes->copies = mem_zalloc(file->buffers.len, sizeof(*lanes->copies));
	for (size_t i = 0; i < file->buffers.len; i++)
		opened &= add_lanes(lanes, &lanes->copies[i], file, i);
	return opened;
}

static void close_lanes(struct lane_heap *lanes, const struct dat_file *file)
{
	for (size_t i = 0; i < file->buffers.len; i++)
		close_copy(&lanes->copies[i]);
	free(lanes->copies);
	vec_free(lanes);
}

/* The time of the last event of any CPU. The file does not say, so this reads all of it. */
static uint64_t find_end(const struct dat_file *file)
{
	struct lane_heap lanes = {};
	uint64_t end = 0, count = 0;

	open_lanes(&lanes, file);
	vec_for_each(each, &lanes) {
		struct dat_lane *lane = *each;

		for (advance(lane); lane->has_record; advance(lane)) {
			end = MAX(end, lane->record_ts);
			if (++count % RECORDS_PER_RENEWAL == 0)
				child_renew_time();
		}
		free_lane(lane);
	}
	close_lanes(&lanes, file);
	return end;
}

static inline bool is_earlier(const struct dat_lane *a, const struct dat_lane *b)
{
	return a->ts < b->ts || (a->ts == b->ts && a->cpu < b->cpu);
}

static inline void sink(struct lane_heap *heap, size_t at)
{
	struct dat_lane **items = heap->items, *lane = items[at];

	for (size_t child; (child = 2 * at + 1) < heap->len; at = child) {
		child += child + 1 < heap->len && is_earlier(items[child + 1], items[child]);
		if (!is_earlier(items[child], lane))
			break;
		items[at] = items[child];
	}
	items[at] = lane;
}

/* A gap before a CPU's first event reaches back to the first event of any. */
static void start_lanes(struct lane_heap *heap)
{
	uint64_t first = UINT64_MAX;

	vec_for_each(lane, heap) {
		advance(*lane);
		if ((*lane)->has_record)
			first = MIN(first, (*lane)->record_ts);
	}
	vec_for_each(lane, heap)
		if ((*lane)->has_gap && first != UINT64_MAX)
			(*lane)->ts = first;
	for (size_t at = heap->len / 2; at--;)
		sink(heap, at);
}

void dat_send_records(void *context, struct child_output *output)
{
	const struct dat_file *file = context;
	struct lane_heap heap = {};
	bool knows_end = false;
	uint64_t end = 0;

	if (!open_lanes(&heap, file))
		send_text(output, DAT_ITEM_DAMAGE, "libtracecmd could not open a buffer");
	start_lanes(&heap);
	while (heap.len) {
		struct dat_lane *lane = heap.items[0];

		if (unlikely(lane->has_gap)) {
			/* Nothing shows that a CPU recorded again after a gap with no event behind
			 * it. */
			if (!lane->has_record && !knows_end)
				end = find_end(file);
			knows_end |= !lane->has_record;
			send_gap(lane, lane->has_record ? lane->record_ts : end, output);
		} else if (likely(lane->has_record)) {
			send_item(output,
				  (struct dat_item){ lane->ts, lane->cpu, lane->record.len,
						     DAT_ITEM_RECORD },
				  lane->record.data);
			advance(lane);
		} else {
			heap.items[0] = heap.items[--heap.len];
			free_lane(lane);
		}
		sink(&heap, 0);
	}
	send_text(output, DAT_ITEM_END, "");
	close_lanes(&heap, file);
}

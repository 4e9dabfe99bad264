#include "lib/capture/ring.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/base/units.h"
#include "lib/capture/kernel.h"
#include "lib/trace/page.h"

/*
 * The kernel stores the count of lost events in the page after them, if there is room. Asking for
 * a word less than a page makes room, at three times the cost, so it is kept for where loss is
 * likely: after a pause, and after other loss.
 */
#define CAREFUL_READS_AFTER_LOSS 64
#define SETTLE_TRIES 24
#define NO_ROW SIZE_MAX

/* One call of ring_take. */
struct reading {
	struct ring *ring;
	size_t open_gap;  /* the row of a gap that has no count yet */
	uint64_t overrun; /* the counter, as last read */
	struct error *err;
};

int ring_possible_cpus(const struct instance *instance, struct cpus *cpus, struct error *err)
{
	char *path = instance_path(instance, "per_cpu");
	DIR *folder = opendir(path);
	int result = folder ? 0 : fail_errno(err, "cannot list %s", path);

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		unsigned long cpu = strncmp(entry->d_name, "cpu", 3)
					    ? CPU_LIMIT
					    : strtoul(entry->d_name + 3, nullptr, 10);

		if (cpu < CPU_LIMIT)
			cpus_add(cpus, cpu);
	}
	if (folder)
		closedir(folder);
	free(path);
	return result;
}

int ring_survey(const struct instance *instance, struct cpus *possible, struct ring_layout *layout,
		struct error *err)
{
	return kernel_page_layout(instance, &layout->long_size, &layout->page_size, err)
		       ? -1
		       : ring_possible_cpus(instance, possible, err);
}

int ring_open(struct ring *ring, const struct instance *instance, unsigned cpu,
	      struct ring_layout layout, struct error *err)
{
	char file[64];

	*ring = (struct ring){ .layout = layout, .stats_fd = -1, .lane.id.cpu = cpu };
	snprintf(file, sizeof(file), "per_cpu/cpu%u/trace_pipe_raw", cpu);
	ring->fd = instance_open(instance, file, O_RDONLY | O_NONBLOCK, err);
	snprintf(file, sizeof(file), "per_cpu/cpu%u/stats", cpu);
	if (ring->fd >= 0)
		ring->stats_fd = instance_open(instance, file, O_RDONLY, err);
	return ring->stats_fd < 0 ? -1 : 0;
}

void ring_close(struct ring *ring)
{
	io_close(&ring->fd);
	io_close(&ring->stats_fd);
	lane_free(&ring->lane);
}

/* A count, or a time in seconds and microseconds as nanoseconds. */
static uint64_t stat_value(const char *text, const char *label)
{
	const char *line = strstr(text, label);
	char *rest;

	if (!line)
		return 0;

	uint64_t value = strtoull(line + strlen(label), &rest, 10);

	return *rest == '.' ? value * NS_PER_S + strtoull(rest + 1, nullptr, 10) * NS_PER_US
			    : value;
}

int ring_stats(const struct ring *ring, struct ring_stats *stats, struct error *err)
{
	char text[512];
	ssize_t len = pread(ring->stats_fd, text, sizeof(text) - 1, 0);

	if (len < 0)
		return fail_errno(err, "cannot read the counters of CPU %u", ring->lane.id.cpu);
	text[len] = 0;
	*stats = (struct ring_stats){
		.entries = stat_value(text, "entries:"),
		.overrun = stat_value(text, "\noverrun:"),
		.refused =
			stat_value(text, "commit overrun:") + stat_value(text, "dropped events:"),
		.read = stat_value(text, "read events:"),
		.oldest = stat_value(text, "oldest event ts:"),
		.now = stat_value(text, "now ts:"),
	};
	return 0;
}

/* The kernel's counters are longs, and wrap on a 32-bit machine. */
static uint64_t counted_since(const struct ring *ring, uint64_t counter, uint64_t accounted)
{
	int64_t more = sign_extend(counter - accounted, ring->layout.long_size);

	return MAX(more, 0);
}

static void add_gap(struct ring *ring, uint64_t lost, uint64_t until, bool exact)
{
	struct gap gap = { lost, MAX(until, ring->complete_until), exact, false };
	uint8_t record[GAP_RECORD_SIZE];

	gap_to_record(&gap, record);
	lane_add(&ring->lane, ring->complete_until, record, sizeof(record));
	ring->lost += lost;
	ring->last_gap_end = gap.until;
}

static void close_gap(struct reading *reading, uint64_t overrun, bool exact)
{
	struct ring *ring = reading->ring;
	uint8_t *record = lane_record(&ring->lane, reading->open_gap);
	struct gap gap = gap_from_record(record);

	gap.lost = counted_since(ring, overrun, ring->overwritten);
	/* An error in one count moves events to or from the next that is found this way. */
	gap.exact = exact && !ring->last_gap_unproven;
	ring->last_gap_unproven = !exact;
	gap_to_record(&gap, record);
	ring->overwritten += gap.lost;
	ring->lost += gap.lost;
	reading->open_gap = NO_ROW;
}

static int sample_overrun(struct reading *reading)
{
	struct ring_stats stats;

	if (ring_stats(reading->ring, &stats, reading->err))
		return -1;
	reading->overrun = stats.overrun;
	return 0;
}

static void add_overwritten(struct reading *reading, struct page page)
{
	struct ring *ring = reading->ring;
	struct bytes first;

	page_next(&page, &first);
	if (!page.lost) {
		if (reading->open_gap != NO_ROW)
			close_gap(reading, reading->overrun, false);
		reading->open_gap = ring->lane.rows.len;
	}
	add_gap(ring, page.lost, page.ts, page.lost);
	ring->overwritten += page.lost;
	ring->careful_reads = CAREFUL_READS_AFTER_LOSS;
}

/* The page is among the lane's records, where its own stay. Returns where they end, or 0. */
static size_t take_page(struct reading *reading, size_t offset)
{
	struct ring *ring = reading->ring;
	struct lane *lane = &ring->lane;
	const uint8_t *base = (const uint8_t *)lane->records.data;
	struct page page = page_open(base + offset, ring->layout.page_size, ring->layout.long_size);

	if (page.ts == ring->read_stamp) {
		page.discarded_time = ring->discarded_time;
		page.ts += page.discarded_time;
	}
	if (page.follows_loss)
		add_overwritten(reading, page);
	vec_reserve(&lane->rows, lane->rows.len + ring->layout.page_size / RECORD_HEADER_SIZE);

	struct lane_row *first = lane->rows.items + lane->rows.len, *row = first;

	for (struct bytes record; page_next(&page, &record);)
		*row++ = (struct lane_row){ page.ts, record.data - base, record.len };
	lane->rows.len += row - first;
	ring->kept += row - first;
	ring->read += row - first;
	ring->read_stamp = page.ts - page.discarded_time;
	ring->discarded_time = page.discarded_time;
	ring->complete_until = MAX(ring->complete_until, page.ts);
	return page.bad ? 0 : page.end - base;
}

static int take_pages(struct reading *reading, int count)
{
	struct buf *records = &reading->ring->lane.records;
	size_t size = reading->ring->layout.page_size, first = records->len, end = first;

	records->len += count * size;
	for (int i = 0; i < count; i++)
		if (!(end = take_page(reading, first + i * size)))
			return fail(reading->err, "the kernel gave a malformed page on CPU %u",
				    reading->ring->lane.id.cpu);
	/* The last page is often nearly empty. */
	if (records->len == first + count * size)
		records->len = end;
	return count;
}

/* Returns the number of pages read, or -1. The first careful of them are read short. */
static int read_pages(struct reading *reading, int count, int careful)
{
	struct ring *ring = reading->ring;
	size_t size = ring->layout.page_size;
	/* With room for a gap before each page, so that adding one does not move them. */
	char *pages = buf_reserve(&ring->lane.records,
				  count * (size + GAP_RECORD_SIZE) + 2 * RECORD_OVERRUN);
	struct iovec parts[2 * RING_BATCH_PAGES], *part = parts;

	for (int i = 0; i < count; i++) {
		*part++ = (struct iovec){ pages + i * size, i < careful ? size - 8 : size };
		if (i < careful)
			*part++ = (struct iovec){ pages + (i + 1) * size - 8, 8 };
	}

	ssize_t got = readv(ring->fd, parts, part - parts);

	/* A record too long for a short read gives 0. So can a write that is under way. */
	if (got == 0 && careful)
		got = read(ring->fd, pages, size);
	ring->offline = got < 0 && errno == ENODEV;
	if (got < 0 && errno != EAGAIN && errno != EINTR && !ring->offline)
		return fail_errno(reading->err, "cannot read the buffer of CPU %u",
				  ring->lane.id.cpu);
	return take_pages(reading, (int)(MAX(got, 0) / size));
}

/*
 * Finds the count of a gap whose page had none. If the overrun counter stands still while the
 * reader moves to a new page, every lost event has been reported on some page, and what the
 * counted gaps leave over is this one's. Of any two short reads, one moves on.
 */
static int settle_gap(struct reading *reading, bool sampled)
{
	for (int tries = 0;; tries++) {
		uint64_t before = reading->overrun;

		if (tries && read_pages(reading, 2, 2) < 0)
			return -1;
		if (sample_overrun(reading))
			return -1;

		bool still = (tries || sampled) && before == reading->overrun;

		if (still || tries == SETTLE_TRIES) {
			close_gap(reading, before, still);
			return 0;
		}
	}
}

int ring_take(struct ring *ring, uint64_t until, bool after_pause, struct error *err)
{
	struct reading reading = { ring, NO_ROW, ring->overwritten, err };
	/* The page that the reader was on is never overwritten: a gap comes after it. */
	int careful = ring->careful_reads ? RING_BATCH_PAGES : after_pause ? 3 : 0;

	ring->careful_reads -= ring->careful_reads > 0;
	/* The longest records leave no room for a count even in a short read. */
	if (careful && !ring->offline && sample_overrun(&reading))
		return -1;

	int pages = read_pages(&reading, careful ? careful : RING_BATCH_PAGES, careful);

	if (pages < 0 || (reading.open_gap != NO_ROW && settle_gap(&reading, careful)))
		return -1;
	return pages && ring->complete_until < until;
}

int ring_notice_reset(struct ring *ring, struct error *err)
{
	struct ring_stats stats;

	if (!ring->read)
		return 0;
	if (ring_stats(ring, &stats, err))
		return -1;
	if (!counted_since(ring, ring->read, stats.read))
		return 0;
	ring->read = stats.read;
	ring->overwritten = MIN(ring->overwritten, stats.overrun);
	ring->refused = MIN(ring->refused, stats.refused);
	ring->forgotten = ring->kept + ring->lost - ring->read - ring->overwritten - ring->refused;
	return 1;
}

static uint64_t count_taken(struct ring *ring, const struct ring_stats *stats)
{
	uint64_t taken = counted_since(ring, stats->read, ring->read);

	if (taken)
		note("another program, or an extract that failed, took %s events of CPU %u from "
		     "the "
		     "buffer; they count as lost",
		     human_count(taken).text, ring->lane.id.cpu);
	ring->read += taken;
	return taken;
}

int ring_resume(struct ring *ring, uint64_t now, struct error *err)
{
	struct ring_stats stats;

	if (ring_stats(ring, &stats, err))
		return -1;

	struct gap gap = { .lost = count_taken(ring, &stats), .until = now, .exact = true };
	size_t row = ring->lane.rows.len;

	if (!gap.lost)
		return 0;
	add_gap(ring, 0, 0, true);
	/* The first pages tell of any later overflow. The other reader was told of the rest. */
	if (ring_take(ring, now, true, err) < 0)
		return -1;

	uint64_t overwritten = counted_since(ring, stats.overrun, ring->overwritten);

	if (ring->lane.rows.len > row + 1)
		gap.until = MAX(ring->lane.rows.items[row + 1].ts, ring->lane.rows.items[row].ts);
	gap.lost += overwritten;
	gap_to_record(&gap, lane_record(&ring->lane, row));
	ring->overwritten += overwritten;
	ring->lost += gap.lost;
	ring->last_gap_end = MAX(ring->last_gap_end, gap.until);
	return 0;
}

int ring_count_refused(struct ring *ring, struct error *err)
{
	struct ring_stats stats;

	if (ring_stats(ring, &stats, err))
		return -1;

	uint64_t refused = counted_since(ring, stats.refused, ring->refused);

	if (refused)
		add_gap(ring, refused, stats.now, false);
	ring->refused += refused;
	return 0;
}

int ring_finish(struct ring *ring, bool last_try, struct error *err)
{
	struct ring_stats stats;

	if (ring_stats(ring, &stats, err))
		return -1;
	if (stats.entries && !last_try)
		return 1;

	uint64_t taken = count_taken(ring, &stats);
	uint64_t rest = counted_since(ring, stats.overrun, ring->overwritten) + stats.entries;

	if (taken + rest)
		add_gap(ring, taken + rest, stats.now, false);
	return ring_count_refused(ring, err);
}

int ring_write_off(struct ring *ring, uint64_t end, struct error *err)
{
	struct lane *lane = &ring->lane;
	struct ring_stats stats;

	if (ring_stats(ring, &stats, err))
		return -1;

	uint64_t written = stats.entries + stats.read + stats.overrun + stats.refused;
	uint64_t missing = counted_since(ring, written + ring->forgotten, lane->kept + lane->lost);

	lane->rows.len = lane->records.len = 0;
	ring->kept = lane->kept;
	ring->lost = lane->lost;
	ring->complete_until = ring->filed_until;
	if (missing)
		add_gap(ring, missing, end, true);
	return 0;
}

#include "lib/capture/mappings/feed.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "lib/base/io.h"

/* An exec takes about 1 KB, and the rings are read ten times a second. */
#define RING_SIZE (256 << 10)
/* Above the largest record, which holds one path. */
#define RECORD_ROOM 8192

struct perf_ring {
	int fd;
	struct perf_event_mmap_page *head;
};

struct feed {
	const struct trace_clock *clock;
	struct perf_event_attr attributes;
	size_t page_size;
	VEC(struct perf_ring) rings;
	long online;
	uint64_t last_read;
	VEC(struct change) pending;
};

/* The records of linux/perf_event.h that are asked for. Each is followed by its time. */
union record {
	struct perf_event_header header;
	struct {
		struct perf_event_header header;
		int32_t pid, tid;
		uint64_t start, length, offset;
		uint32_t major, minor;
		uint64_t inode, generation;
		uint32_t protection, flags;
		char path[RECORD_ROOM - 128];
	} map;
	struct {
		struct perf_event_header header;
		int32_t pid, parent, tid, parent_tid;
	} task;
	uint64_t words[RECORD_ROOM / 8];
};

static void close_rings(struct feed *feed)
{
	vec_for_each(ring, &feed->rings) {
		if (ring->head)
			munmap(ring->head, feed->page_size + RING_SIZE);
		io_close(&ring->fd);
	}
	vec_free(&feed->rings);
}

static int open_rings(struct feed *feed, struct error *err)
{
	long cpu_count = sysconf(_SC_NPROCESSORS_CONF);

	feed->online = sysconf(_SC_NPROCESSORS_ONLN);
	for (long cpu = 0; cpu < cpu_count; cpu++) {
		int fd = (int)syscall(SYS_perf_event_open, &feed->attributes, -1, (int)cpu, -1,
				      PERF_FLAG_FD_CLOEXEC);

		if (fd < 0 && errno == ENODEV)
			continue;

		void *memory = fd < 0 ? MAP_FAILED
				      : mmap(nullptr, feed->page_size + RING_SIZE,
					     PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

		if (memory == MAP_FAILED) {
			io_close(&fd);
			error_format_errno(err,
					   "perf events, which tell of new mappings, are refused");
			close_rings(feed);
			return -1;
		}
		vec_push(&feed->rings, (struct perf_ring){ fd, memory });
	}
	return 0;
}

struct feed *feed_open(const struct trace_clock *clock, struct error *err)
{
	if (!clock->counts_ns) {
		error_format(err, "mappings cannot be timed by the %s clock", clock->name);
		return nullptr;
	}

	struct feed *feed = mem_new(struct feed);

	feed->clock = clock;
	feed->page_size = sysconf(_SC_PAGESIZE);
	feed->last_read = trace_clock_now(clock);
	feed->attributes = (struct perf_event_attr){
		.size = sizeof(feed->attributes),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.mmap = 1,
		.mmap2 = 1,
		.task = 1,
		.comm = 1,
		.comm_exec = 1,
		/* Without an id, perf has the scheduler's clock, as the other trace clocks do. */
		.use_clockid = clock->id != 0,
		.clockid = clock->id,
	};
	if (!open_rings(feed, err))
		return feed;
	free(feed);
	return nullptr;
}

void feed_close(struct feed *feed)
{
	if (!feed)
		return;
	close_rings(feed);
	vec_for_each(change, &feed->pending)
		free(change->map.path);
	vec_free(&feed->pending);
	free(feed);
}

static void add_record(struct feed *feed, const union record *record, uint64_t ts)
{
	struct change change = { .ts = ts, .pid = record->task.pid, .tid = record->task.pid };
	uint32_t type = record->header.type;

	if (type == PERF_RECORD_MMAP2) {
		const char *path = record->map.path;

		change.kind = CHANGE_MAP;
		change.map = (struct mapped_file){
			.start = record->map.start,
			.end = record->map.start + record->map.length,
			.offset = record->map.offset,
			.device = makedev(record->map.major, record->map.minor),
			.inode = record->map.inode,
			.path = record->map.inode && *path == '/' ? mem_strdup(path) : nullptr,
		};
	} else if (type == PERF_RECORD_COMM && record->header.misc & PERF_RECORD_MISC_COMM_EXEC) {
		change.kind = CHANGE_EXEC;
	} else if (type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT) {
		change.kind = type == PERF_RECORD_FORK ? CHANGE_FORK : CHANGE_EXIT;
		change.tid = record->task.tid;
		change.parent = record->task.parent;
	} else {
		return;
	}
	vec_push(&feed->pending, change);
}

static void copy_out(const uint8_t *ring, uint64_t position, void *to, size_t len)
{
	size_t at = position % RING_SIZE, before_end = MIN(len, RING_SIZE - at);

	memcpy(mempcpy(to, ring + at, before_end), ring, len - before_end);
}

static void read_ring(struct feed *feed, struct perf_event_mmap_page *page)
{
	const uint8_t *data = (const uint8_t *)page + feed->page_size;
	uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE), tail = page->data_tail;
	uint64_t ts = feed->last_read;
	union record record;

	for (uint64_t at = tail; at < head; at += record.header.size) {
		copy_out(data, at, &record, sizeof(record.header));
		if (record.header.size < 16 || record.header.size > sizeof(record))
			break;
		copy_out(data, at, &record, record.header.size);
		ts = record.words[record.header.size / 8 - 1];
		add_record(feed, &record, ts);
	}
	/* The kernel would tell of a loss only with its next record, which may be too late. */
	if (__atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE) - tail > RING_SIZE - RECORD_ROOM)
		vec_push(&feed->pending, (struct change){ .kind = CHANGE_LOSS, .ts = ts + 1 });
	__atomic_store_n(&page->data_tail, head, __ATOMIC_RELEASE);
}

static int by_time(const void *a, const void *b)
{
	return COMPARE(((const struct change *)a)->ts, ((const struct change *)b)->ts);
}

/* A CPU that comes online has no ring, or one that its going offline has stopped. */
static void follow_hotplug(struct feed *feed)
{
	struct error ignored;

	if (feed->rings.len && feed->online == sysconf(_SC_NPROCESSORS_ONLN))
		return;
	close_rings(feed);
	open_rings(feed, &ignored);
	vec_push(&feed->pending, (struct change){ .kind = CHANGE_LOSS, .ts = feed->last_read });
}

void feed_read(struct feed *feed, void (*take)(void *context, const struct change *change),
	       void *context)
{
	/* What comes later may follow from a change on a CPU that has been read already. */
	uint64_t now = trace_clock_now(feed->clock);
	size_t done = 0;

	vec_for_each(ring, &feed->rings)
		read_ring(feed, ring->head);
	follow_hotplug(feed);
	feed->last_read = now;
	vec_sort(&feed->pending, by_time);
	for (; done < feed->pending.len && feed->pending.items[done].ts <= now; done++) {
		take(context, &feed->pending.items[done]);
		free(feed->pending.items[done].map.path);
	}
	feed->pending.len -= done;
	if (done)
		memmove(feed->pending.items, feed->pending.items + done,
			feed->pending.len * sizeof(struct change));
}

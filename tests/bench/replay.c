/*
 * replay TRACE.DAT OUT.KTR: puts the file's raw ring pages through the recorder's reading and
 * encoding, with no kernel and no emulation. Prints the events, the CPU nanoseconds and bytes that
 * this took, and the same for compressing the pages as trace-cmd does.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include "lib/base/io.h"
#include "lib/base/units.h"
#include "lib/capture/drain.h"
#include "lib/trace/dat/extent.h"
#include "lib/trace/dat/tables.h"

#define TRACE_CMD_CHUNK_PAGES 10
#define CHUNK_LIMIT (1 << 20)

struct replay {
	struct dat_file file;
	struct dat_tables tables;
	struct names names;
	VEC(struct ring) rings;
	struct ktr_writer *writer;
	struct encoder *encoder;
};

struct cost {
	uint64_t ns, bytes;
};

/* A file of pages reads as trace_pipe_raw does. */
static int add_ring(struct replay *replay, const struct dat_extent *extent, struct error *err)
{
	const struct dat_buffer *buffer = replay->file.buffers.items;
	uint64_t barren = 0;
	struct extent_reader reader = { .file = &replay->file,
					.buffer = buffer,
					.extent = extent,
					.chunk_limit = CHUNK_LIMIT,
					.barren = &barren };
	struct ring ring = { .layout = { replay->file.long_size, buffer->page_size },
			     .fd = memfd_create("pages", 0),
			     .stats_fd = memfd_create("stats", 0),
			     .lane.id.cpu = extent->cpu };
	int result = 0;

	for (struct bytes pages; !result && extent_read(&reader, SIZE_MAX, &pages) == EXTENT_BYTES;
	     barren = 0)
		result = io_write(ring.fd, pages.data, pages.len);
	buf_free(&reader.piece);
	vec_push(&replay->rings, ring);
	return result || lseek(ring.fd, 0, SEEK_SET) ? fail_errno(err, "cannot hold the pages") : 0;
}

static int load(struct replay *replay, const char *path, struct source *source, struct error *err)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return fail_errno(err, "cannot open %s", path);
	if (dat_open(&replay->file, fd, source, err))
		return -1;
	if (replay->file.buffers.len != 1 || dat_swaps(&replay->file))
		return fail(err, "%s is not one buffer in this machine's byte order", path);
	dat_tables_read(&replay->tables, &replay->file);
	dat_tables_need_symbols(&replay->tables);
	map_for_each(entry, &replay->tables.tasks)
		names_set(&replay->names, 0, entry->value);
	vec_for_each(extent, &replay->file.buffers.items->extents)
		if (add_ring(replay, extent, err))
			return -1;
	return 0;
}

static void name_tasks(void *names, struct encoder *encoder, const int32_t *, size_t, uint64_t)
{
	encoder_name_tasks(encoder, names);
}

/* One flush of the recorder's, up to a time of the trace. Returns 1 if there is more. */
static int flush_until(struct replay *replay, uint64_t until, struct error *err)
{
	bool any_more = false;

	vec_for_each(ring, &replay->rings) {
		int more = 1;

		while (more && ring->complete_until < until) {
			more = ring_take(ring, UINT64_MAX, false, err);
			if (more < 0 ||
			    (lane_is_full(&ring->lane, replay->rings.len) &&
			     ktr_writer_flush(replay->writer, replay->encoder, &ring->lane, err)))
				return -1;
		}
		if (ktr_writer_flush(replay->writer, replay->encoder, &ring->lane, err))
			return -1;
		any_more |= more;
	}
	return ktr_writer_mark(replay->writer, until, nullptr, err) ? -1 : any_more;
}

static int record(struct replay *replay, int fd, struct cost *cost, struct error *err)
{
	struct ktr_writer_calls calls = { .name_tasks = name_tasks, .context = &replay->names };
	uint64_t began = clock_ns(CLOCK_THREAD_CPUTIME_ID), until = 0;
	int more = 1;

	/* A page begins with its time. */
	io_read(replay->rings.items->fd, &until, sizeof(until), 0);
	replay->encoder = encoder_new_quick();
	replay->writer = ktr_writer_open(replay->tables.trace, fd, -1, &calls, err);
	while (replay->writer && more > 0)
		more = flush_until(replay, until += drain_period(false), err);
	if (more || ktr_writer_finish(replay->writer, nullptr, err))
		return -1;
	*cost = (struct cost){ clock_ns(CLOCK_THREAD_CPUTIME_ID) - began,
			       ktr_writer_size(replay->writer) };
	return 0;
}

static struct cost compress_as_trace_cmd(const struct replay *replay)
{
	size_t size = TRACE_CMD_CHUNK_PAGES * replay->rings.items->layout.page_size;
	size_t room = ZSTD_compressBound(size);
	char *pages = mem_zalloc(size + room, 1);
	uint64_t began = clock_ns(CLOCK_THREAD_CPUTIME_ID), bytes = 0;
	ZSTD_CCtx *zstd = ZSTD_createCCtx();

	vec_for_each(ring, &replay->rings) {
		lseek(ring->fd, 0, SEEK_SET);
		for (ssize_t got; (got = io_read(ring->fd, pages, size, -1)) > 0;)
			bytes += ZSTD_compress2(zstd, pages + size, room, pages, got);
	}
	ZSTD_freeCCtx(zstd);
	free(pages);
	return (struct cost){ clock_ns(CLOCK_THREAD_CPUTIME_ID) - began, bytes };
}

int main(int argc, char **argv)
{
	static struct replay replay;
	static struct source source;
	int fd = argc == 3 ? open(argv[2], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600) : -1;
	struct error err = { .text = "usage: replay TRACE.DAT OUT.KTR" };
	struct cost ours;
	uint64_t events = 0;

	source_init(&source);
	if (fd < 0 || load(&replay, argv[1], &source, &err) || record(&replay, fd, &ours, &err)) {
		fprintf(stderr, "replay: %s\n", err.text);
		return 1;
	}

	struct cost theirs = compress_as_trace_cmd(&replay);

	vec_for_each(ring, &replay.rings)
		events += ring->kept;
	printf("%llu %llu %llu %llu %llu\n", (unsigned long long)events,
	       (unsigned long long)ours.ns, (unsigned long long)ours.bytes,
	       (unsigned long long)theirs.ns, (unsigned long long)theirs.bytes);
	return 0;
}

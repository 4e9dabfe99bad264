#include "lib/trace/dat/reader.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/base/scratch.h"
#include "lib/trace/dat/records.h"
#include "lib/trace/dat/tables.h"

#define RECENT_TASKS 256
#define OVERLAP_ALLOWANCE (32 << 20)

/* The fields in which a scheduler event names a task. */
struct naming {
	const struct field *pid;
	const struct field *comm;
};

struct known_type {
	const struct event_type *type;
	struct naming namings[2];
};

struct dat_reader {
	struct source source;
	struct dat_file file;
	struct dat_tables tables;
	struct child child;
	struct wire block;
	bool ended;
	bool is_exhausted;    /* it ended for lack of events, not by the hints */
	unsigned broken_cpus; /* how many are still to get the gap for a child that failed */
	VEC(struct known_type) types; /* by id */
	const struct task *recent[RECENT_TASKS];
};

/* The same events that trace-cmd learns from, so that both show the same names. */
static void find_namings(struct known_type *known)
{
	static const char *const table[][3] = {
		{ "sched:sched_switch", "prev_pid", "prev_comm" },
		{ "sched:sched_switch", "next_pid", "next_comm" },
		{ "sched:sched_wakeup", "pid", "comm" },
		{ "sched:sched_wakeup_new", "pid", "comm" },
	};
	size_t count = 0;

	for (size_t i = 0; i < COUNT_OF(table); i++) {
		struct naming naming = {
			event_type_field_of(known->type, table[i][1], FIELD_NUMBER),
			event_type_field_of(known->type, table[i][2], FIELD_STRING)
		};

		if (naming.pid && naming.comm && !strcmp(known->type->full_name, table[i][0]))
			known->namings[count++] = naming;
	}
}

static const struct known_type *meet_type(struct dat_reader *reader, uint16_t id)
{
	struct known_type *known = vec_at(&reader->types, id);
	const struct event_type *type = known->type = trace_type(reader->tables.trace, id);

	if (event_type_has_symbols(type))
		dat_tables_need_symbols(&reader->tables);
	find_namings(known);
	return known;
}

/* NULL if the task has no name yet. */
static inline const struct task *find_task(struct dat_reader *reader, int32_t pid)
{
	const struct task **recent = &reader->recent[(uint32_t)pid % RECENT_TASKS];

	if (unlikely(!*recent || (*recent)->pid != pid))
		*recent = map_get(&reader->tables.tasks, (uint32_t)pid);
	return *recent;
}

static inline void add_event(struct dat_reader *reader, struct batch *batch,
			     const struct dat_item *item, const uint8_t *record)
{
	bool swap = dat_swaps(&reader->file);
	uint16_t id = load_number(record, 2, swap);
	int32_t pid = (int32_t)load_number(record + RECORD_PID_AT, 4, swap);
	const struct known_type *known = id < reader->types.len && reader->types.items[id].type
						 ? &reader->types.items[id]
						 : meet_type(reader, id);
	const struct task *task = find_task(reader, pid);
	struct event *event = &batch->events[batch->len++];
	size_t size = MAX(item->size, known->type->fixed_size);
	uint8_t *data = memcpy(batch_alloc(batch, size), record, item->size);

	if (unlikely(size > item->size))
		memset(data + item->size, 0, size - item->size);
	if (unlikely(!task))
		task = memcpy(batch_alloc(batch, sizeof(*task)), &(struct task){ pid, 0, "<...>" },
			      sizeof(*task));
	*event = (struct event){ item->ts, known->type, task, data, size, item->cpu };
	for (size_t i = 0; i < COUNT_OF(known->namings) && known->namings[i].pid; i++) {
		int32_t named = (int32_t)field_number(known->namings[i].pid, event);

		if (unlikely(!find_task(reader, named)))
			dat_tables_name_task(&reader->tables, named,
					     field_string(known->namings[i].comm, event));
	}
}

/* The next item, which stays next. NULL at the end. */
static inline const struct dat_item *peek(struct dat_reader *reader)
{
	struct bytes block;

	while (unlikely(!wire_left(&reader->block)) && child_receive(&reader->child, &block))
		reader->block = wire_over(block);

	const struct dat_item *item = (const struct dat_item *)reader->block.at;
	size_t left = wire_left(&reader->block);

	if (likely(left >= sizeof(*item) && left >= dat_item_room(item->size) &&
		   item->cpu < CPU_LIMIT))
		return item;
	source_damage(&reader->source, "libtracecmd crashed or hung on the events that follow");
	reader->broken_cpus = reader->tables.trace->cpu_count;
	reader->ended = true;
	return nullptr;
}

static void take_other(struct dat_reader *reader, struct batch *batch, const struct dat_item *item)
{
	if (item->kind == DAT_ITEM_GAP && item->size == GAP_RECORD_SIZE) {
		struct gap gap = gap_from_record((const uint8_t *)(item + 1));

		batch_add_gap(batch, reader->tables.trace, item->cpu, item->ts, &gap);
	} else if (item->kind == DAT_ITEM_DAMAGE) {
		source_damage(&reader->source, "%.*s", item->size, (const char *)(item + 1));
	} else {
		reader->ended = reader->is_exhausted = true;
	}
}

static int read_batch(struct source *source, struct batch *batch, struct error *)
{
	struct dat_reader *reader = container_of(source, struct dat_reader, source);
	const struct dat_item *item;

	while (!reader->ended && !batch_full(batch) && (item = peek(reader))) {
		reader->block.at += dat_item_room(item->size);
		if (unlikely(item->ts > source->hints.to))
			reader->ended = true;
		else if (likely(item->kind == DAT_ITEM_RECORD && item->size >= RECORD_HEADER_SIZE))
			add_event(reader, batch, item, (const uint8_t *)(item + 1));
		else
			take_other(reader, batch, item);
	}
	if (batch->len)
		source->settled = MAX(source->settled, batch->events[batch->len - 1].ts);
	while (reader->broken_cpus && !batch_full(batch))
		batch_add_gap(batch, reader->tables.trace, --reader->broken_cpus, source->settled,
			      &(struct gap){ GAP_UNCOUNTED, source->settled, false, true });
	if (reader->is_exhausted)
		source->end = source->settled;
	return batch->len > 0;
}

static void find_start(struct dat_reader *reader)
{
	const struct dat_item *item;

	while ((item = peek(reader)) && item->kind == DAT_ITEM_DAMAGE) {
		reader->block.at += dat_item_room(item->size);
		take_other(reader, nullptr, item);
	}
	reader->source.start = item ? item->ts : 0;
}

static void close_reader(struct source *source)
{
	struct dat_reader *reader = container_of(source, struct dat_reader, source);

	child_stop(&reader->child);
	dat_tables_free(&reader->tables);
	dat_close(&reader->file);
	vec_free(&reader->types);
	vec_free(&source->traces);
	free(reader);
}

static int copy_stream(int fd, struct bytes start, struct error *err)
{
	int copy = scratch_open(nullptr, err);

	if (copy >= 0 && (io_write(copy, start.data, start.len) || io_copy(fd, copy))) {
		error_format_errno(err, "cannot copy it to a temporary file");
		io_close(&copy);
	}
	if (copy < 0)
		error_prefix(err, "is a trace.dat in a pipe: ");
	return copy;
}

/* A descriptor of our own, for a regular file that begins with the trace. */
static int own_file(int fd, struct bytes start, struct error *err)
{
	struct stat status;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode) ||
	    lseek(fd, 0, SEEK_CUR) != (off_t)start.len)
		return copy_stream(fd, start, err);

	int own = fcntl(fd, F_DUPFD_CLOEXEC, 3);

	return own < 0 ? fail_errno(err, "cannot be read") : own;
}

static int by_cpu(const void *left, const void *right)
{
	return COMPARE(((const struct dat_extent *)left)->cpu,
		       ((const struct dat_extent *)right)->cpu);
}

static int keep_filled_buffers(struct dat_file *file, struct error *err)
{
	uint64_t first_pages = 0, stored = 0, size = file->whole.len;
	size_t kept = 0;

	vec_for_each(buffer, &file->buffers) {
		vec_sort(&buffer->extents, by_cpu);
		first_pages += (uint64_t)buffer->extents.len * buffer->page_size;
		vec_for_each(extent, &buffer->extents)
			stored += MIN(extent->size, size - MIN(extent->offset, size));
		if (buffer->extents.len)
			file->buffers.items[kept++] = *buffer;
		else
			free(buffer->name);
	}
	file->buffers.len = kept;
	if (kept * file->cpu_count > CPU_LIMIT)
		return fail(err, "has %zu buffers of %u CPUs each; ktrace reads up to %d in all",
			    kept, file->cpu_count, CPU_LIMIT);
	/* Each CPU's data begins a page of the file. The allowance is for cuts and wrong sizes. */
	if (MAX(first_pages, stored) > size + MAX(size, OVERLAP_ALLOWANCE))
		return fail(err, "is past the limits: its CPUs claim far more pages than it holds");
	return 0;
}

struct source *dat_source_open(int fd, struct bytes start, const struct source_options *options,
			       struct error *err)
{
	int own = own_file(fd, start, err);

	if (own < 0)
		return nullptr;

	struct dat_reader *reader = mem_new(struct dat_reader);
	struct source *source = &reader->source;

	source_init(source);
	source->read = read_batch;
	source->close = close_reader;
	if (dat_open(&reader->file, own, source, err) || keep_filled_buffers(&reader->file, err) ||
	    child_start(&reader->child, dat_send_records, &reader->file, err)) {
		close_reader(source);
		return nullptr;
	}
	source->bytes = reader->file.whole.len;
	dat_tables_read(&reader->tables, &reader->file);
	vec_push(&source->traces, reader->tables.trace);
	if (options->verify)
		dat_tables_need_symbols(&reader->tables);
	find_start(reader);
	return source;
}

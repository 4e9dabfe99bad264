#include "tests/support/stream.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/digits.h"
#include "lib/trace/names.h"
#include "plugins/output.h"

#include "tests/support/unit.h"

static const char *const own_fields[] = {
	"\tfield:char comm[16];\toffset:8;\tsize:16;\tsigned:1;\n"
	"\tfield:int next_pid;\toffset:24;\tsize:4;\tsigned:1;\n"
	"\tfield:u8 small;\toffset:28;\tsize:1;\tsigned:0;\n"
	"\tfield:u64 wild;\toffset:32;\tsize:8;\tsigned:0;\n",
	"\tfield:int depth;\toffset:8;\tsize:4;\tsigned:1;\n"
	"\tfield:short half;\toffset:12;\tsize:2;\tsigned:1;\n"
	"\tfield:u64 now;\toffset:16;\tsize:8;\tsigned:0;\n"
	"\tfield:u64 later;\toffset:24;\tsize:8;\tsigned:0;\n"
	"\tfield:u32 list[3];\toffset:32;\tsize:12;\tsigned:0;\n",
	("\tfield:__data_loc char[] path;\toffset:8;\tsize:4;\tsigned:1;\n"
	 "\tfield:u64 pointer;\toffset:12;\tsize:8;\tsigned:0;\n"),
	"\tfield:u8 tail[];\toffset:8;\tsize:0;\tsigned:0;\n",
};

struct stream {
	struct source source;
	struct stream_shape shape;
	struct trace *trace;
	uint64_t random, ts;
};

static uint64_t value_for(struct stream *stream, const struct field *field, const struct task *task)
{
	uint64_t noise = random_next(&stream->random);

	switch (field->name[0]) {
	case 'n':
		return field->size == 4 ? noise % 45 : stream->ts + noise % 50;
	case 'l':
		return stream->ts + 1000000;
	case 'd':
		return noise % 6;
	case 'p':
		return field->size == 4 ? (uint64_t)task->pid
					: 0xffff888000000000 + noise % 300 * 64;
	default:
		return random_sized(&stream->random);
	}
}

/* Returns the record's size. Its padding is noise, as the kernel's is. */
static size_t fill_record(struct stream *stream, const struct event_type *type,
			  const struct task *task, uint8_t *record)
{
	size_t size = type->fixed_size, extra = random_next(&stream->random) % 40;
	bool swap = trace_swaps(stream->trace);

	for (size_t i = 0; i < size + extra; i++)
		record[i] = random_next(&stream->random) % 3 + 'a';
	store_number(record, 2, swap, type->id);
	store_number(record + RECORD_PID_AT, 4, swap, task->pid);
	for (const struct field *field = type->fields + type->common_count;
	     field < type->fields + type->field_count; field++) {
		if (field->kind == FIELD_NUMBER)
			store_number(record + field->offset, field->size, swap,
				     value_for(stream, field, task));
		else if (field->place == FIELD_DATA_LOC)
			store_number(record + field->offset, 4, swap, extra << 16 | size);
		if (field->place != FIELD_FIXED)
			size += extra;
	}
	return size;
}

static void add_event(struct stream *stream, struct batch *batch)
{
	uint64_t pick = random_next(&stream->random);
	unsigned cpu = pick % stream->shape.cpus, pid = 1 + (pick >> 8) % 40;
	uint8_t record[256];
	char comm[32];

	stream->ts += 1 + (pick >> 20 & 1023 ? random_sized(&stream->random) % 5000 : 1ULL << 34);
	snprintf(comm, sizeof(comm), "t%u-%zu", pid, stream->shape.events / (100 + pid) % 1000);
	if (stream->shape.is_skewed && random_next(&stream->random) % 1000)
		pick = 1ULL << 32;
	if ((pick >> 32) % (stream->shape.is_skewed ? 5 : 200) == 0) {
		batch_add_gap(batch, stream->trace, cpu, stream->ts,
			      &(struct gap){ pick >> 50, stream->ts + 1, pick >> 40 & 1, false });
		return;
	}

	const struct event_type *type =
		trace_type(stream->trace, 100 + (pick >> 44) % COUNT_OF(own_fields));
	struct task task = task_make((int)pid, (int)(pid & ~3U), bytes_of(comm));
	size_t size = fill_record(stream, type, &task, record);

	batch_add(batch, &(struct event){ stream->ts, type, &task, record, size, cpu });
}

static int read_stream(struct source *source, struct batch *batch, struct error *)
{
	struct stream *stream = container_of(source, struct stream, source);

	for (; stream->shape.events && !batch_full(batch); stream->shape.events--)
		add_event(stream, batch);
	return batch->len > 0;
}

static void close_stream(struct source *source)
{
	trace_free(source->traces.items[0]);
	vec_free(&source->traces);
	free(source);
}

struct source *stream_open(struct stream_shape shape)
{
	struct stream *stream = mem_new(struct stream);
	struct error err;

	*stream = (struct stream){ .shape = shape, .random = shape.seed, .ts = 1000 };
	stream->trace = trace_new(shape.long_size, shape.big_endian);
	stream->trace->cpu_count = shape.cpus;
	for (size_t i = 0; i < COUNT_OF(own_fields); i++) {
		char *text = mem_printf("name: kind%zu\nID: %zu\n%s%s\nprint fmt: \"\"\n", i,
					100 + i, trace_common_fields, own_fields[i]);

		assert_non_null(trace_declare(stream->trace, "test", bytes_of(text), &err));
		free(text);
	}
	source_init(&stream->source);
	stream->source.read = read_stream;
	stream->source.close = close_stream;
	stream->source.start = stream->ts;
	vec_push(&stream->source.traces, stream->trace);
	return &stream->source;
}

int stream_save(struct source *source)
{
	struct output_options options = { .fd = memfd_create("trace", 0) };
	struct error err;

	assert_int_equal(output_named("ktr", &err)->write(source, &options, &err), 0);
	source_close(source);
	lseek(options.fd, 0, SEEK_SET);
	return options.fd;
}

static int describe_batch(void *lines, const struct batch *batch, struct error *)
{
	batch_for_each(event, batch) {
		const struct event_type *type = event->type;

		if (event_is_gap(event) && gap_from_record(event->data).damage)
			continue;
		buf_printf(lines, "%" PRIu64 " %u %s", event->ts, event->cpu, type->full_name);
		if (!event_is_gap(event))
			buf_printf(lines, " %s %d %d", event->task->comm, event->task->pid,
				   event->task->tgid);
		for (unsigned i = 0; i < type->field_count; i++) {
			struct bytes bytes = field_bytes(&type->fields[i], event);

			buf_putc(lines, ' ');
			buf_put_hex_bytes(lines, bytes, "");
		}
		buf_putc(lines, '\n');
	}
	return 0;
}

void stream_describe(struct source *source, struct buf *lines)
{
	struct error err;

	assert_int_equal(source_each(source, describe_batch, lines, &err), 0);
	buf_string(lines);
}

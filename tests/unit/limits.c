/*
 * Files that ask for absurd amounts are refused within a second of processor time and 256 MB of
 * address space, and those of the largest real machines are read.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xxhash.h>
#include <zstd.h>

#include "lib/base/io.h"
#include "lib/trace/dat/compose.h"
#include "lib/trace/ktr/container.h"
#include "plugins/output.h"

#include "tests/support/unit.h"

#define MB (1 << 20)
#define PAST "is past the limits"

static struct buf file, content;
static bool trusts_index;

static int file_of(struct bytes bytes)
{
	int fd = memfd_create("trace", 0);

	assert_int_equal(io_write(fd, bytes.data, bytes.len), 0);
	lseek(fd, 0, SEEK_SET);
	return fd;
}

static int report(int fd, struct error *err)
{
	struct source *source =
		source_open_fd(fd, "it", &(struct source_options){ .verify = !trusts_index }, err);
	struct output_options options = { .fd = open("/dev/null", O_WRONLY) };
	int result = !source || output_named("text", err)->write(source, &options, err) ||
		     source_check(source, err);

	source_close(source);
	close(options.fd);
	return result;
}

/* Reads the file in a child, and empties it. expected is part of the message; NULL for none. */
static void assert_outcome(const char *expected)
{
	struct error *err = mmap(nullptr, sizeof(*err), PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int fd = file_of(buf_bytes(&file)), status;
	struct rusage usage;

	buf_free(&file);
	buf_free(&content);

	pid_t child = fork();

	if (!child) {
		setrlimit(RLIMIT_AS, &(struct rlimit){ 256 * MB, 256 * MB });
		alarm(120);
		_exit(report(fd, err));
	}
	assert_int_equal(wait4(child, &status, 0, &usage), child);
	print_message("# %d ms, %ld MB\n",
		      (int)((usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000 +
			    (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1000),
		      usage.ru_maxrss >> 10);
	if (expected && !strstr(err->text, expected))
		assert_string_equal(err->text, expected);
	assert_int_equal(status, expected ? 1 << 8 : 0);
	assert_int_equal(usage.ru_utime.tv_sec, 0);
	munmap(err, sizeof(*err));
	close(fd);
}

static void repeat(struct buf *out, const char *text, size_t count)
{
	while (count--)
		buf_puts(out, text);
}

/* Appends the content, which it empties, as so many chunks. */
static void add_chunks(enum chunk_kind kind, struct bytes summary, size_t count)
{
	static ZSTD_CCtx *zstd;
	struct bytes bytes = buf_bytes(&content);
	struct buf body = {};

	if (!zstd)
		zstd = ZSTD_createCCtx();
	if (!file.len)
		ktr_put_head(&file, &(struct ktr_head){ 8, false });
	chunk_compress(zstd, &bytes, 1, &body);
	while (count--)
		chunk_put(&file, kind, summary, buf_bytes(&body));
	content.len = 0;
	buf_free(&body);
}

static void add_tables(enum chunk_kind kind, size_t count)
{
	add_chunks(kind, (struct bytes){}, count);
}

/* The content as so many chunks of a CPU, each with some records of a type. */
static void add_records(unsigned cpu, unsigned type, size_t records, size_t count)
{
	struct buf summary = {};

	events_summary_put(&summary, &(struct events_summary){ .lane.cpu = cpu, .kept = records });
	wire_put_varint(&summary, type);
	wire_put_varint(&summary, records);
	add_chunks(CHUNK_EVENTS, buf_bytes(&summary), count);
	buf_free(&summary);
}

static void add_events(unsigned cpu, unsigned type, size_t count)
{
	add_records(cpu, type, 1, count);
}

/* Two tasks take turns at a shape, so that each record is laid out anew. */
static void put_turns(size_t records, size_t size)
{
	/* A time unit, no columns, and the tasks. */
	buf_put(&content, "\1\0\0\0\0\2\2\0\2\0", 10);
	wire_put_varint(&content, 1 + (size >= 1 << 7) + (size >= 1 << 14) + size);
	wire_put_varint(&content, records);
	wire_put_varint(&content, records);
	wire_put_varint(&content, size);
	wire_put_le(&content, 2, 1);
	buf_fill(&content, 0, size - 2);
	buf_putc(&content, 4);
	buf_fill(&content, 5, records - 1);
	for (size_t i = 0; i < records; i++)
		buf_putc(&content, (char)(i < 2 ? 2 : 3 + i % 2));
	buf_putc(&content, 1);
	buf_fill(&content, 0, records - 1);
}

static void put_record(unsigned type)
{
	/* A time unit, no columns, a task, the three lengths, and a shape of 16 bytes. */
	buf_put(&content, "\1\0\0\0\0\1\2\0\21\1\1\20", 12);
	wire_put_le(&content, 2, type);
	buf_fill(&content, 0, 14);
	buf_put(&content, "\4\2\0", 3);
}

static void add_format(unsigned id, const char *before, const char *each, size_t count,
		       const char *after)
{
	struct buf text = {};

	buf_printf(&text, "name: e%u\nID: %u\n%s\tfield:int a;\toffset:8;\tsize:4;\tsigned:1;\n\n",
		   id, id, trace_common_fields);
	buf_printf(&text, "print fmt: \"%%d\", %s", before);
	repeat(&text, each, count);
	buf_puts(&text, after);
	wire_put_bytes(&content, bytes_of("test"));
	wire_put_bytes(&content, buf_bytes(&text));
	add_tables(CHUNK_FORMATS, 1);
	put_record(id);
	add_events(0, id, 1);
	buf_free(&text);
}

static void add_tail(void)
{
	chunk_put(&file, CHUNK_TAIL, (struct bytes){}, (struct bytes){});
}

static void tables_without_end_are_refused(void **)
{
	for (const char *kind = "SPU"; *kind; kind++) {
		buf_fill(&content, 0, 15 * MB);
		add_tables(*kind, 1000);
		assert_outcome(PAST);
	}
	for (unsigned i = 0; i < 100; i++) {
		buf_printf(&content, "{\"key%u\":[", i);
		repeat(&content, "[],", MB / 4);
		buf_puts(&content, "1]}");
		add_tables(CHUNK_META, 1);
	}
	assert_outcome(PAST);
	for (unsigned id = 1; id < 200; id++)
		add_format(id, "1", "                ", 60000, "");
	assert_outcome(PAST);
}

static void formats_that_are_dear_to_compile_are_refused(void **)
{
	for (unsigned id = 1; id < 60; id++)
		add_format(id, "REC->a", "+f(REC->a)+(REC->a*2)", 40000, "");
	add_tail();
	assert_outcome(PAST);
	for (unsigned id = 1; id < 60; id++)
		add_format(id, "", "({(", 300000, "");
	add_tail();
	assert_outcome(PAST);
	for (unsigned id = 1; id <= UINT16_MAX; id++) {
		put_record(id);
		add_events(0, id, 1);
	}
	add_tail();
	assert_outcome(PAST);
}

static void deep_nesting_costs_only_the_part_that_has_it(void **)
{
	static const char *const openings[] = { "(", "-", "1?", "1?1:", "a[", "__print_hex(" };

	for (size_t i = 0; i < COUNT_OF(openings); i++)
		add_format(i + 1, "", openings[i], 50000, "1");
	add_tail();
	assert_outcome(nullptr);
	repeat(&content, "{\"a\":", 100000);
	add_tables(CHUNK_META, 1);
	assert_outcome("facts about the recording, at byte 16, are damaged");
}

static void events_without_end_are_refused(void **)
{
	buf_fill(&content, 0, 16 * MB);
	add_events(0, 1, 2000);
	assert_outcome(PAST);
	buf_fill(&content, 0, 17 * MB);
	add_events(0, 1, 2000);
	assert_outcome(PAST);
	for (unsigned cpu = 0; cpu < 40; cpu++) {
		put_record(1);
		buf_fill(&content, 0, 7 * MB);
		add_events(cpu, 1, 1);
	}
	assert_outcome(PAST);
	for (unsigned cpu = 0; cpu < 40; cpu++) {
		put_turns(250, 60000);
		add_records(cpu, 1, 250, 1);
	}
	assert_outcome("to decode");
	put_turns(250000, 60000);
	add_records(0, 1, 250000, 1);
	add_tail();
	assert_outcome("events of CPU 0");
	put_record(1);
	add_events(CPU_LIMIT, 1, 1);
	assert_outcome("past the format's limits");
}

static int count_to_gap(void *count, const struct batch *batch, struct error *)
{
	batch_for_each(event, batch) {
		if (event_is_gap(event) && gap_from_record(event->data).damage)
			return 1;
		++*(size_t *)count;
	}
	return 0;
}

static void a_chunk_that_stops_making_sense_ends_in_a_gap(void **)
{
	const size_t records = 20000, sound = 15000;
	struct error err;
	size_t count = 0;

	put_turns(records, 16);
	/* A task token. The chunk has no hundredth task. */
	content.data[content.len - 2 * records + sound] = 103;
	add_records(0, 1, records, 1);
	add_tail();

	int fd = file_of(buf_bytes(&file));
	struct source *source = source_open_fd(fd, "it", &(struct source_options){}, &err);

	assert_int_equal(source_each(source, count_to_gap, &count, &err), 1);
	assert_in_range(count, sound / 2, sound);
	assert_int_equal(source_check(source, &err), -1);
	source_close(source);
	close(fd);
	buf_free(&file);
}

static void heads_that_overlap_are_refused(void **)
{
	ktr_put_head(&file, &(struct ktr_head){ 8, false });
	while (file.len < 4 * MB)
		buf_put(&file, CHUNK_MAGIC "E\0\0\x10\0\0\0\0\0", 12);
	assert_outcome(PAST);
}

static void an_index_in_many_parts_takes_little_memory(void **)
{
	uint8_t tail[TAIL_SUMMARY_SIZE];
	struct buf summary = {};
	uint64_t last = 0;

	while (file.len < 3 * MB) {
		summary.len = 0;
		wire_put_varint(&summary, last);
		last = MAX(file.len, KTR_HEAD_SIZE);
		add_chunks(CHUNK_INDEX, buf_bytes(&summary), 1);
	}
	store_le(tail, 8, last);
	store_le(tail + 8, 8, file.len);
	chunk_put(&file, CHUNK_TAIL, (struct bytes){ tail, sizeof(tail) }, (struct bytes){});
	buf_free(&summary);
	trusts_index = true;
	assert_outcome(nullptr);
	trusts_index = false;
}

static void instances_share_one_budget(void **)
{
	buf_puts(&content, "{\"cpu_count\":256,\"instances\":[");
	repeat(&content, "\"a\",", 255);
	buf_puts(&content, "\"a\"]}");
	add_tables(CHUNK_META, 1);
	for (unsigned id = 1; id < 10; id++)
		add_format(id, "1", " ", 900000, "");
	assert_outcome(PAST);
}

static void a_newer_version_is_named(void **)
{
	ktr_put_head(&file, &(struct ktr_head){ 8, false });
	file.data[6] = 2;
	store_le(file.data + 12, 4, XXH3_64bits(file.data, 12));
	assert_outcome("is in format 2, from a newer ktrace");
	buf_put(&file, DAT_MAGIC "8\0\0\10\0\20\0\0", DAT_MAGIC_SIZE + 8);
	assert_outcome("version 8, from a newer trace-cmd");
}

/* A version 7 file whose CPUs each have so many chunks of the content, which may be empty. */
static void make_dat(struct dat_plan plan, size_t chunks)
{
	struct buf data = {}, chunk = {};

	plan.version = 7;
	plan.long_size = 8;
	plan.page_size = MAX(plan.page_size, 4096);
	plan.cpu_count = MAX(plan.cpu_count, 1);
	plan.clock = "local";
	wire_put_le(&data, 4, chunks);
	if (chunks)
		dat_put_compressed(&chunk, false, buf_bytes(&content));
	while (chunks--)
		buf_put(&data, chunk.data, chunk.len);
	buf_free(&chunk);

	uint64_t *sizes = mem_zalloc(plan.cpu_count, sizeof(*sizes));

	for (unsigned cpu = 0; cpu < plan.cpu_count; cpu++)
		sizes[cpu] = data.len;
	vec_push(&plan.buffers, (struct dat_plan_buffer){ "", sizes });
	dat_compose_head(&plan, &file);
	dat_compose_buffer(&plan, 0, file.len, &file);
	buf_fill(&data, 0, -data.len % plan.page_size);
	for (unsigned cpu = 0; cpu < plan.cpu_count && file.len < 32 * MB; cpu++)
		buf_put(&file, data.data, data.len);
	vec_free(&plan.buffers);
	buf_free(&data);
	free(sizes);
}

static void a_trace_dat_with_absurd_tables_is_refused(void **)
{
	repeat(&content, "1 t a\n", 10 * MB);
	make_dat((struct dat_plan){ .kallsyms = buf_bytes(&content) }, 0);
	assert_outcome(PAST);
	buf_fill(&content, '\n', 60 * MB);
	make_dat((struct dat_plan){ .printk = buf_bytes(&content) }, 0);
	assert_outcome(PAST);
	for (unsigned pid = 1; content.len < 20 * MB; pid++)
		buf_printf(&content, "%u a\n", pid);
	make_dat((struct dat_plan){ .tasks = buf_bytes(&content) }, 0);
	assert_outcome(PAST);
	buf_fill(&content, '\n', 65 * MB);
	make_dat((struct dat_plan){ .tasks = buf_bytes(&content) }, 0);
	assert_outcome("the names of tasks are damaged");
	while (content.len < 4 * MB)
		dat_put_option(&content, false, DAT_UNAME,
			       (struct bytes){ (uint8_t *)"a b c d", 8 });
	make_dat((struct dat_plan){ .options = buf_bytes(&content) }, 0);
	assert_outcome(PAST);
}

static void a_trace_dat_with_absurd_pages_is_refused(void **)
{
	buf_fill(&content, 0, 16 * MB);
	make_dat((struct dat_plan){}, 5000);
	assert_outcome("events of CPU 0");
	buf_fill(&content, 0, 16 * MB);
	make_dat((struct dat_plan){ .cpu_count = 100 }, 1);
	assert_outcome("events of CPU 0");
	make_dat((struct dat_plan){ .cpu_count = CPU_LIMIT, .page_size = MB }, 0);
	assert_outcome(PAST);
}

static void twice_the_symbols_of_a_large_kernel_are_read(void **)
{
	for (unsigned i = 0; i < 900000; i++)
		buf_printf(&content, "ffffffff%08x t a_function_of_some_length_%u\t[module]\n",
			   0x81000000 + 16 * i, i);
	make_dat((struct dat_plan){ .kallsyms = buf_bytes(&content) }, 0);
	assert_outcome(nullptr);
}

/* Every CPU has every type, each with fields that vary, and all are busy at once. */
struct machine {
	struct source source;
	unsigned types;
	bool is_regular; /* a count and a short tail, so that the file is tiny */
	uint64_t made, total, random;
};

static int read_machine(struct source *source, struct batch *batch, struct error *)
{
	struct machine *self = container_of(source, struct machine, source);
	struct trace *trace = source->traces.items[0];

	for (; self->made < self->total && !batch_full(batch); self->made++) {
		uint16_t id = 1 + self->made / trace->cpu_count % self->types;
		uint32_t record[1024] = {};
		size_t size =
			self->is_regular && self->made < trace->cpu_count ? sizeof(record) : 24;

		store_number(record, 2, false, id);
		for (size_t i = 2; i < 6; i++)
			record[i] =
				self->is_regular ? self->made : random_next(&self->random) % 1000;
		record[size / 4 - 1] |= 1;
		batch_add(batch, &(struct event){ 1 + self->made, trace_type(trace, id),
						  &(struct task){ 0, 0, "task" }, (uint8_t *)record,
						  size, self->made % trace->cpu_count });
	}
	return batch->len > 0;
}

static int count_events(void *count, const struct batch *batch, struct error *)
{
	*(uint64_t *)count += batch->len;
	return 0;
}

static void assert_comes_back(const char *format, unsigned cpus, unsigned types, unsigned each)
{
	struct trace *trace = trace_new(8, HOST_IS_BIG_ENDIAN);
	struct machine machine = { { .read = read_machine, .traces = { &trace, 1, 1 } },
				   types,
				   each > 1000,
				   .total = (uint64_t)cpus * types * each };
	struct output_options options = { .fd = file_of((struct bytes){}), .dat_version = 7 };
	struct error err = {};
	uint64_t count = 0;

	source_init(&machine.source);
	trace->cpu_count = cpus;
	for (unsigned id = 1; id <= types; id++) {
		content.len = 0;
		buf_printf(&content, "name: e%u\nID: %u\n%s", id, id, trace_common_fields);
		for (unsigned at = 8; at < 24; at += 4)
			buf_printf(&content, "\tfield:int a%u;\toffset:%u;\tsize:4;\n", at, at);
		buf_puts(&content,
			 machine.is_regular ? "\tfield:u8 tail[];\toffset:24;\tsize:0;\n" : "");
		trace_declare(trace, "test", buf_bytes(&content), &err);
	}
	assert_int_equal(output_named(format, &err)->write(&machine.source, &options, &err), 0);
	lseek(options.fd, 0, SEEK_SET);

	struct source *source = source_open_fd(options.fd, "it", &(struct source_options){}, &err);

	if (!source || source_each(source, count_events, &count, &err) ||
	    source_check(source, &err))
		assert_string_equal(err.text, "no error");
	assert_int_equal(count, machine.total);
	source_close(source);
	close(options.fd);
	trace_free(trace);
	buf_free(&content);
}

static void the_largest_machines_are_read(void **)
{
	assert_comes_back("ktr", 256, 150, 20);
	assert_comes_back("ktr", CPU_LIMIT, 2, 30);
	assert_comes_back("ktr", 100, 1, 6000);
	assert_comes_back("dat", 1024, 10, 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(tables_without_end_are_refused),
		cmocka_unit_test(formats_that_are_dear_to_compile_are_refused),
		cmocka_unit_test(deep_nesting_costs_only_the_part_that_has_it),
		cmocka_unit_test(events_without_end_are_refused),
		cmocka_unit_test(a_chunk_that_stops_making_sense_ends_in_a_gap),
		cmocka_unit_test(heads_that_overlap_are_refused),
		cmocka_unit_test(an_index_in_many_parts_takes_little_memory),
		cmocka_unit_test(instances_share_one_budget),
		cmocka_unit_test(a_newer_version_is_named),
		cmocka_unit_test(a_trace_dat_with_absurd_tables_is_refused),
		cmocka_unit_test(a_trace_dat_with_absurd_pages_is_refused),
		cmocka_unit_test(twice_the_symbols_of_a_large_kernel_are_read),
		cmocka_unit_test(the_largest_machines_are_read),
	};

	if (getenv("SANITIZED"))
		return puts("ok - limits # SKIP sanitizers and emulators change time and memory") <
		       0;
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

/* Text of the kernel's: a byte of settings, then a hist file, a latency trace or kallsyms. */
#include "lib/capture/hist_text.h"
#include "lib/trace/dat/latency.h"
#include "tests/fuzz/fuzz.h"

static void as_hist(uint8_t settings, struct bytes text)
{
	struct hist_layout layout = { 1 + (settings >> 4) % HIST_KEY_LIMIT,
				      { settings & 1, settings & 2, settings & 4 },
				      settings & 8 };
	char *copy = mem_dup(text.data, text.len);
	struct hist_table table = {};
	struct error err;

	hist_text_parse(&table, &layout, copy, &err);
	vec_free(&table.rows);
	free(copy);
}

static void as_latency(struct bytes text)
{
	struct dat_file file = { .fd = memory_file(text), .whole = text, .cpu_count = 4 };
	struct extent_reader reader = { .file = &file,
					.buffer = &(struct dat_buffer){ .is_text = true },
					.extent = &(struct dat_extent){ .size = text.len } };
	struct latency_line line = {};

	for (uint64_t last = 0; latency_next(&reader, &line) == EXTENT_BYTES; last = line.ts)
		REQUIRE(line.cpu < file.cpu_count && line.ts >= last && line.record.len % 4 == 0 &&
			line.record.len > RECORD_HEADER_SIZE);
	buf_free(&line.record);
	buf_free(&line.text);
	buf_free(&reader.piece);
	close(file.fd);
}

static void as_tables(struct bytes text)
{
	struct trace trace = {};

	trace_add_printk_formats(&trace, text);
	for (struct wire in = wire_over(text); wire_left(&in);)
		symbols_add_kallsyms_line(&trace.symbols, take_until(&in, "\n"));
	symbols_measure(&trace.symbols);
	vec_for_each(symbol, &trace.symbols.list)
		REQUIRE(symbols_find(&trace.symbols, symbol->address, 0) == symbol &&
			is_inert(bytes_of(symbol->name)));
	symbols_free(&trace.symbols);
	map_free_values(&trace.strings, free);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;

	struct bytes text = { data + 1, size - 1 };

	as_hist(*data, text);
	as_latency(text);
	as_tables(text);
	return 0;
}

#include "lib/trace/dat/compose.h"

#include <zstd.h>

#define ZSTD_LEVEL 3
/* The name that every section has in the table of strings. */
#define SECTION_NAME "ktrace"

void dat_put_number(struct buf *out, bool big_endian, unsigned size, uint64_t value)
{
	store_number(buf_reserve(out, 8), size, big_endian != HOST_IS_BIG_ENDIAN, value);
	out->len += size;
}

void dat_put_option(struct buf *out, bool big_endian, unsigned id, struct bytes data)
{
	dat_put_number(out, big_endian, 2, id);
	dat_put_number(out, big_endian, 4, data.len);
	buf_put(out, data.data, data.len);
}

void dat_put_compressed(struct buf *out, bool big_endian, struct bytes data)
{
	size_t room = ZSTD_compressBound(data.len);
	ZSTD_CCtx *zstd = mem_check(ZSTD_createCCtx());

	ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);

	size_t size =
		ZSTD_compress2(zstd, buf_reserve(out, room + 16) + 8, room, data.data, data.len);

	/* With that much room, only a lack of memory makes it fail. */
	ZSTD_freeCCtx(mem_check(ZSTD_isError(size) ? nullptr : zstd));
	dat_put_number(out, big_endian, 4, size);
	dat_put_number(out, big_endian, 4, data.len);
	out->len += size;
}

static void put_string(struct buf *out, const char *text)
{
	buf_put(out, text, strlen(text) + 1);
}

static void put_sized(const struct dat_plan *plan, struct buf *out, unsigned size,
		      struct bytes data)
{
	dat_put_number(out, plan->big_endian, size, data.len);
	buf_put(out, data.data, data.len);
}

static void put_headers(const struct dat_plan *plan, struct buf *out)
{
	unsigned data_at = 8 + plan->long_size;
	char *page = mem_printf("\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
				"\tfield: local_t commit;\toffset:8;\tsize:%u;\tsigned:1;\n"
				"\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
				"\tfield: char data;\toffset:%u;\tsize:%u;\tsigned:1;\n",
				plan->long_size, data_at, plan->page_size - data_at);

	put_string(out, "header_page");
	put_sized(plan, out, 8, bytes_of(page));
	put_string(out, "header_event");
	put_sized(plan, out, 8,
		  bytes_of("# compressed entry header\n\ttype_len    :    5 bits\n"
			   "\ttime_delta  :   27 bits\n\tarray       :   32 bits\n\n"
			   "\tpadding     : type == 29\n\ttime_extend : type == 30\n"
			   "\ttime_stamp : type == 31\n\tdata max type_len  == 28\n"));
	free(page);
}

static void put_formats(const struct dat_plan *plan, struct buf *out, bool of_ftrace)
{
	const struct event_type **types = plan->types.items;
	struct buf systems = {};
	unsigned count = 0;

	for (size_t first = 0, end = 0; first < plan->types.len; first = end) {
		const char *system = types[first]->system;

		while (end < plan->types.len && !strcmp(types[end]->system, system))
			end++;
		if (of_ftrace != !strcmp(system, "ftrace"))
			continue;
		if (!of_ftrace)
			put_string(&systems, system);
		dat_put_number(&systems, plan->big_endian, 4, end - first);
		for (size_t i = first; i < end; i++)
			put_sized(plan, &systems, 8, bytes_of(types[i]->text));
		count++;
	}
	if (!of_ftrace || !count)
		dat_put_number(out, plan->big_endian, 4, count);
	buf_put(out, systems.data, systems.len);
	buf_free(&systems);
}

static void put_contents(const struct dat_plan *plan, struct buf *out, enum dat_id id)
{
	if (id == DAT_HEADERS)
		put_headers(plan, out);
	else if (id == DAT_KALLSYMS)
		put_sized(plan, out, 4, plan->kallsyms);
	else if (id == DAT_PRINTK)
		put_sized(plan, out, 4, plan->printk);
	else if (id == DAT_TASKS)
		put_sized(plan, out, 8, plan->tasks);
	else if (id == DAT_STRINGS)
		put_string(out, SECTION_NAME);
	else
		put_formats(plan, out, id == DAT_FTRACE_FORMATS);
}

static void put_section_head(const struct dat_plan *plan, struct buf *out, unsigned id,
			     uint64_t size)
{
	dat_put_number(out, plan->big_endian, 2, id);
	dat_put_number(out, plan->big_endian, 2, id == DAT_OPTIONS ? 0 : DAT_SECTION_COMPRESSED);
	dat_put_number(out, plan->big_endian, 4, 0);
	dat_put_number(out, plan->big_endian, 8, size);
}

/* Where the pages of a buffer begin, if the buffer begins at offset. */
static uint64_t first_page(const struct dat_plan *plan, uint64_t offset)
{
	size_t v6_size = sizeof("flyrecord") + 16UL * plan->cpu_count + 8 + strlen(plan->clock) + 2;

	return dat_whole_pages(plan,
			       offset + (plan->version == 6 ? v6_size : DAT_SECTION_HEAD_SIZE));
}

static uint64_t buffer_end(const struct dat_plan *plan, size_t index, uint64_t offset)
{
	offset = first_page(plan, offset);
	for (unsigned cpu = 0; cpu < plan->cpu_count; cpu++)
		offset += dat_whole_pages(plan, plan->buffers.items[index].sizes[cpu]);
	return offset;
}

static void put_places(const struct dat_plan *plan, struct buf *out, size_t index, uint64_t offset)
{
	const uint64_t *sizes = plan->buffers.items[index].sizes;

	offset = first_page(plan, offset);
	for (unsigned cpu = 0; cpu < plan->cpu_count; cpu++) {
		if (plan->version == 7)
			dat_put_number(out, plan->big_endian, 4, cpu);
		dat_put_number(out, plan->big_endian, 8, offset);
		dat_put_number(out, plan->big_endian, 8, sizes[cpu]);
		offset += dat_whole_pages(plan, sizes[cpu]);
	}
}

static void put_clock(const struct dat_plan *plan, struct buf *out)
{
	buf_printf(out, "[%s]", plan->clock);
}

/* The options that say where the buffers are, if the first begins at offset. */
static void put_buffer_options(const struct dat_plan *plan, struct buf *out, uint64_t offset)
{
	struct buf option = {};

	for (size_t i = 0; i < plan->buffers.len; offset = buffer_end(plan, i++, offset)) {
		option.len = 0;
		dat_put_number(&option, plan->big_endian, 8, offset);
		put_string(&option, plan->buffers.items[i].name);
		if (plan->version == 7) {
			put_string(&option, plan->clock);
			dat_put_number(&option, plan->big_endian, 4, plan->page_size);
			dat_put_number(&option, plan->big_endian, 4, plan->cpu_count);
			put_places(plan, &option, i, offset);
		}
		if (i || plan->version == 7)
			dat_put_option(out, plan->big_endian, DAT_BUFFER, buf_bytes(&option));
	}
	buf_free(&option);
}

static void put_number_option(const struct dat_plan *plan, struct buf *out, unsigned id,
			      unsigned size, uint64_t value)
{
	dat_put_number(out, plan->big_endian, 2, id);
	dat_put_number(out, plan->big_endian, 4, size);
	dat_put_number(out, plan->big_endian, size, value);
}

/* The options end the head, so the first buffer's offset is known once they have been laid out. */
static void put_options(const struct dat_plan *plan, struct buf *out)
{
	struct buf clock = {};

	put_clock(plan, &clock);
	buf_putc(&clock, 0);
	dat_put_option(out, plan->big_endian, DAT_CLOCK, buf_bytes(&clock));
	buf_free(&clock);
	buf_put(out, plan->options.data, plan->options.len);

	size_t start = out->len;

	for (int pass = 0; pass < 2; pass++) {
		uint64_t end = out->len;

		out->len = start;
		put_buffer_options(plan, out, end);
		if (plan->version == 6)
			dat_put_number(out, plan->big_endian, 2, DAT_OPTIONS);
		else
			put_number_option(plan, out, DAT_OPTIONS, 8, 0);
	}
}

static void patch(const struct dat_plan *plan, struct buf *out, size_t at, uint64_t value)
{
	store_number(out->data + at, 8, plan->big_endian != HOST_IS_BIG_ENDIAN, value);
}

static void put_v7_sections(const struct dat_plan *plan, struct buf *out)
{
	struct buf contents = {}, places = {};

	put_string(out, "zstd");
	put_string(out, ZSTD_versionString());

	size_t link_at = out->len, start;

	buf_fill(out, 0, 8);
	for (enum dat_id id = DAT_STRINGS; id <= DAT_TASKS; id++) {
		if (id != DAT_STRINGS)
			put_number_option(plan, &places, id, 8, out->len);
		contents.len = 0;
		put_contents(plan, &contents, id);
		put_section_head(plan, out, id, 0);
		start = out->len;
		dat_put_compressed(out, plan->big_endian, buf_bytes(&contents));
		patch(plan, out, start - 8, out->len - start);
	}
	patch(plan, out, link_at, out->len);
	put_section_head(plan, out, DAT_OPTIONS, 0);
	start = out->len;
	buf_put(out, places.data, places.len);
	put_number_option(plan, out, DAT_CPU_COUNT, 4, plan->cpu_count);
	put_options(plan, out);
	patch(plan, out, start - 8, out->len - start);
	buf_free(&contents);
	buf_free(&places);
}

void dat_compose_head(const struct dat_plan *plan, struct buf *out)
{
	buf_puts(out, DAT_MAGIC);
	put_string(out, plan->version == 6 ? "6" : "7");
	buf_putc(out, (char)plan->big_endian);
	buf_putc(out, (char)plan->long_size);
	dat_put_number(out, plan->big_endian, 4, plan->page_size);
	if (plan->version == 7) {
		put_v7_sections(plan, out);
		return;
	}
	for (enum dat_id id = DAT_HEADERS; id <= DAT_TASKS; id++)
		put_contents(plan, out, id);
	dat_put_number(out, plan->big_endian, 4, plan->cpu_count);
	put_string(out, "options  ");
	put_options(plan, out);
}

void dat_compose_buffer(const struct dat_plan *plan, size_t index, uint64_t offset, struct buf *out)
{
	size_t end = out->len + (first_page(plan, offset) - offset);

	if (plan->version == 6) {
		put_string(out, "flyrecord");
		put_places(plan, out, index, offset);
		dat_put_number(out, plan->big_endian, 8, strlen(plan->clock) + 2);
		put_clock(plan, out);
	} else {
		put_section_head(plan, out, DAT_BUFFER,
				 buffer_end(plan, index, offset) - offset - DAT_SECTION_HEAD_SIZE);
	}
	buf_fill(out, 0, end - out->len);
}

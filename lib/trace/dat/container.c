#include "lib/trace/dat/container.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <zlib.h>
#include <zstd.h>

#include "lib/base/io.h"

#define SECTION_LIMIT (64 << 20)
#define OPTION_COST 256
#define STATS_PER_BYTE 16 /* looking through so many is about as much work */
#define FILE_SIZE_LIMIT (1ULL << 48)
#define LABEL_SIZE 10

uint64_t dat_number(const struct dat_file *file, struct wire *in, unsigned size)
{
	struct bytes taken = wire_take(in, size);

	return taken.len ? load_number(taken.data, size, dat_swaps(file)) : 0;
}

const char *dat_string(struct wire *in)
{
	size_t len = wire_left(in) ? strnlen((const char *)in->at, wire_left(in)) : 0;
	struct bytes taken = wire_take(in, len + 1);

	return taken.len ? (const char *)taken.data : "";
}

struct bytes dat_sized(const struct dat_file *file, struct wire *in, unsigned size_bytes)
{
	return wire_take(in, dat_number(file, in, size_bytes));
}

static struct wire file_from(const struct dat_file *file, uint64_t offset)
{
	struct wire in = wire_over(file->whole);

	wire_take(&in, MIN(offset, file->whole.len));
	return in;
}

bool dat_decompress(enum dat_compression compression, struct bytes packed, size_t size,
		    struct buf *out)
{
	uint8_t *to = (uint8_t *)buf_reserve(out, size);
	uLongf got = size;

	if (compression == DAT_ZSTD)
		got = ZSTD_decompress(to, size, packed.data, packed.len);
	else if (compression != DAT_ZLIB || uncompress(to, &got, packed.data, packed.len) != Z_OK)
		return false;
	out->len += got == size ? size : 0;
	return got == size;
}

struct wire dat_unpack(const struct dat_file *file, struct dat_section section, struct buf *room)
{
	struct wire in = wire_over(section.stored);

	if (!section.is_compressed)
		return in;

	uint64_t packed_size = dat_number(file, &in, 4), size = dat_number(file, &in, 4);
	struct bytes packed = wire_take(&in, packed_size);

	room->len = 0;
	if (in.bad || size > SECTION_LIMIT ||
	    !dat_decompress(file->compression, packed, size, room))
		return (struct wire){ .bad = true };
	return wire_over(buf_bytes(room));
}

unsigned dat_section(const struct dat_file *file, struct wire *in, struct dat_section *section)
{
	unsigned id = dat_number(file, in, 2);

	section->is_compressed = dat_number(file, in, 2) & DAT_SECTION_COMPRESSED;
	wire_take(in, 4);

	uint64_t size = dat_number(file, in, 8);

	in->bad |= size > wire_left(in);
	section->stored = wire_take(in, MIN(size, wire_left(in)));
	return id;
}

void dat_walk_formats(const struct dat_file *file, struct wire *in, enum dat_id kind,
		      void (*take)(void *context, const char *system, struct bytes text),
		      void *context)
{
	bool is_ftrace = kind == DAT_FTRACE_FORMATS;

	for (uint64_t systems = is_ftrace ? 1 : dat_number(file, in, 4); systems && !in->bad;
	     systems--) {
		const char *system = is_ftrace ? "ftrace" : dat_string(in);

		for (uint64_t count = dat_number(file, in, 4); count && !in->bad; count--) {
			struct bytes text = dat_sized(file, in, 8);

			if (take && text.len)
				take(context, system, text);
		}
	}
}

struct dat_buffer *dat_add_buffer(struct dat_file *file, const char *name)
{
	vec_push(&file->buffers, (struct dat_buffer){ .name = mem_strndup(name, 255),
						      .page_size = file->page_size });
	return &file->buffers.items[file->buffers.len - 1];
}

void dat_add_extent(struct dat_file *file, struct dat_buffer *buffer, struct dat_extent extent)
{
	if (!extent.size)
		return;
	if (!dat_spend_on_options(file, OPTION_COST))
		return;
	if (extent.offset > file->whole.len || extent.size > file->whole.len - extent.offset)
		source_damage(
			file->source, "the file is cut at byte %zu, %s the events of CPU %u%s",
			file->whole.len, extent.offset < file->whole.len ? "within" : "before",
			extent.cpu, *buffer->name ? " in an instance" : "");
	file->cpu_count = MAX(file->cpu_count, extent.cpu + 1);
	vec_push(&buffer->extents, extent);
}

/* Whether the kernel's counters say that a CPU had events. Without them, the guess stands. */
static bool had_events(const struct dat_file *file, const char *buffer, unsigned cpu, bool guess)
{
	vec_for_each(stats, &file->stats)
		if (stats->cpu == cpu && !strcmp(stats->buffer, buffer))
			return stats->events;
	return guess;
}

void dat_add_missing_cpus(struct dat_file *file, struct dat_buffer *buffer, bool is_cut)
{
	struct cpus found = {};
	unsigned past_found = 0;

	vec_for_each(extent, &buffer->extents) {
		cpus_add(&found, extent->cpu);
		past_found = MAX(past_found, extent->cpu + 1);
	}
	for (unsigned cpu = 0; cpu < MIN(file->cpu_count, CPU_LIMIT) && !buffer->is_text &&
			       dat_spend_on_options(file, file->stats.len / STATS_PER_BYTE);
	     cpu++)
		if (!cpus_has(&found, cpu) &&
		    had_events(file, buffer->name, cpu, is_cut && cpu >= past_found))
			dat_add_extent(file, buffer,
				       (struct dat_extent){ cpu, file->whole.len, 1 });
}

static bool is_page_size(uint64_t size)
{
	return size >= DAT_LEAST_PAGE && size <= DAT_LARGEST_PAGE && !(size & (size - 1));
}

static bool take_label(struct wire *in, const char label[LABEL_SIZE])
{
	bool found = wire_left(in) >= LABEL_SIZE && !memcmp(in->at, label, LABEL_SIZE - 3);

	wire_take(in, found ? LABEL_SIZE : 0);
	return found;
}

/* The places of a buffer's CPUs, which follow the options in version 6. */
static bool read_v6_buffer(struct dat_file *file, struct wire *in, const char *name, unsigned cpus)
{
	struct dat_buffer *buffer = dat_add_buffer(file, name);

	if (take_label(in, "latency  ")) {
		buffer->is_text = true;
		dat_add_extent(file, buffer,
			       (struct dat_extent){ 0, in->at - file->whole.data, wire_left(in) });
		return wire_left(in);
	}
	if (!take_label(in, "flyrecord"))
		return false;
	for (unsigned cpu = 0; cpu < cpus && !in->bad; cpu++) {
		uint64_t offset = dat_number(file, in, 8), size = dat_number(file, in, 8);

		dat_add_extent(file, buffer, (struct dat_extent){ cpu, offset, size });
	}

	struct wire after = *in;

	dat_take_clock(file, dat_sized(file, &after, 8));
	return !in->bad;
}

static void read_v6_instance(struct dat_file *file, struct bytes option, unsigned cpus)
{
	struct wire in = wire_over(option);
	uint64_t offset = dat_number(file, &in, 8);
	struct wire buffer = file_from(file, offset);
	const char *name = dat_string(&in);

	/* Another tool's option of the same number. */
	if (in.bad || wire_left(&in) || !*name || offset > FILE_SIZE_LIMIT)
		return;

	bool has_room = file->buffers.len < DAT_BUFFER_LIMIT;

	if (has_room && read_v6_buffer(file, &buffer, name, cpus))
		return;
	source_damage(file->source, "the events of an instance are cut off or damaged");
	if (has_room)
		dat_add_missing_cpus(file, &file->buffers.items[file->buffers.len - 1], true);
}

static void skip_v6_section(const struct dat_file *file, struct wire *in, enum dat_id id)
{
	if (id == DAT_HEADERS) {
		/* A name and a text each, for header_page and header_event. */
		for (int i = 0; i < 2; i++) {
			dat_string(in);
			dat_sized(file, in, 8);
		}
	} else if (id == DAT_FTRACE_FORMATS || id == DAT_EVENT_FORMATS) {
		dat_walk_formats(file, in, id, nullptr, nullptr);
	} else {
		dat_sized(file, in, id == DAT_TASKS ? 8 : 4);
	}
}

static int read_v6(struct dat_file *file, struct wire *in, struct error *err)
{
	VEC(struct bytes) instances = {};

	for (enum dat_id id = DAT_HEADERS; id <= DAT_TASKS; id++) {
		const uint8_t *start = in->at;

		skip_v6_section(file, in, id);
		file->sections[id].stored = (struct bytes){ start, in->at - start };
	}
	file->cpu_count = dat_number(file, in, 4);
	if (!in->bad && take_label(in, "options  ")) {
		for (unsigned id; (id = dat_number(file, in, 2)) && !in->bad;) {
			struct bytes data = dat_sized(file, in, 4);

			if (!dat_spend_on_options(file, OPTION_COST + data.len))
				in->bad = true;
			else if (id == DAT_BUFFER && instances.len < DAT_BUFFER_LIMIT)
				vec_push(&instances, data);
			else
				dat_take_option(file, id, data);
		}
	}

	unsigned cpus = file->cpu_count;
	bool sound = !in->bad && cpus <= CPU_LIMIT && read_v6_buffer(file, in, "", cpus);

	for (size_t i = 0; sound && i < instances.len; i++)
		read_v6_instance(file, instances.items[i], cpus);
	vec_free(&instances);
	return sound ? 0 : fail(err, "is cut or damaged before its first event");
}

static bool read_v7_buffer(struct dat_file *file, unsigned id, struct wire in)
{
	struct wire data = file_from(file, dat_number(file, &in, 8));
	const char *name = dat_string(&in), *clock = dat_string(&in);
	uint64_t page_size = id == DAT_BUFFER ? dat_number(file, &in, 4) : file->page_size;
	struct dat_section section;
	struct cpus seen = {};

	if (in.bad || !is_page_size(page_size) || file->buffers.len >= DAT_BUFFER_LIMIT ||
	    dat_section(file, &data, &section) != id)
		return false;

	struct dat_buffer *buffer = dat_add_buffer(file, name);

	buffer->page_size = page_size;
	buffer->is_compressed = section.is_compressed;
	buffer->is_text = id == DAT_BUFFER_TEXT;
	if (buffer->is_text)
		dat_add_extent(file, buffer,
			       (struct dat_extent){ 0, section.stored.data - file->whole.data,
						    section.stored.len });
	for (uint64_t count = buffer->is_text ? 0 : dat_number(file, &in, 4); count; count--) {
		uint64_t cpu = dat_number(file, &in, 4), offset = dat_number(file, &in, 8);
		uint64_t size = dat_number(file, &in, 8);

		if (in.bad || cpu >= CPU_LIMIT || cpus_has(&seen, cpu))
			return false;
		cpus_add(&seen, cpu);
		dat_add_extent(file, buffer, (struct dat_extent){ cpu, offset, size });
	}
	/* The clock that counts is that of the first buffer with events. */
	if (*clock && (!*file->clock || (buffer->extents.len && !file->clock_is_final)))
		snprintf(file->clock, sizeof(file->clock), "%s", clock);
	file->clock_is_final |= buffer->extents.len;
	return !(buffer->is_text && data.bad);
}

static void find_section(struct dat_file *file, unsigned id, struct wire option)
{
	struct wire in = file_from(file, dat_number(file, &option, 8));
	struct dat_section section;

	if (!option.bad && dat_section(file, &in, &section) == id)
		file->sections[id] = section;
}

/* Sets *offset to that of the next section of options, or 0. */
static bool read_v7_options(struct dat_file *file, uint64_t *offset)
{
	struct wire in = file_from(file, *offset);
	struct dat_section section;
	struct buf room = {};
	bool sound = dat_section(file, &in, &section) == DAT_OPTIONS && !in.bad;

	struct wire sizes = wire_over(section.stored);

	wire_take(&sizes, 4);
	sound = sound &&
		dat_spend_on_options(file, section.is_compressed ? dat_number(file, &sizes, 4)
								 : section.stored.len);
	in = sound ? dat_unpack(file, section, &room) : (struct wire){ .bad = true };
	*offset = 0;
	while (!in.bad && dat_spend_on_options(file, OPTION_COST)) {
		unsigned id = dat_number(file, &in, 2);
		struct bytes data = dat_sized(file, &in, 4);
		struct wire option = wire_over(data);

		if (id == DAT_OPTIONS) {
			*offset = dat_number(file, &option, 8);
			sound &= !option.bad;
			break;
		}
		if (id == DAT_BUFFER || id == DAT_BUFFER_TEXT)
			sound &= read_v7_buffer(file, id, option);
		else if (id >= DAT_HEADERS && id <= DAT_TASKS)
			find_section(file, id, option);
		else
			dat_take_option(file, id, data);
	}
	buf_free(&room);
	return sound && !in.bad;
}

static int read_v7(struct dat_file *file, struct wire *in, struct error *err)
{
	static const char *const names[] = { "none", "zstd", "zlib" };
	const char *name = dat_string(in);

	while (file->compression < COUNT_OF(names) && strcmp(name, names[file->compression]) != 0)
		file->compression++;
	dat_string(in);

	uint64_t offset = dat_number(file, in, 8);
	struct map seen = {};
	bool sound = offset;

	if (in->bad)
		return fail(err, "is cut or damaged before its first event");
	if (file->compression == COUNT_OF(names))
		return fail(err, "is damaged, or compressed with neither zstd nor zlib");
	while (offset && !map_get(&seen, offset)) {
		map_put(&seen, offset, file);
		sound &= read_v7_options(file, &offset);
	}
	map_free(&seen);
	if (!sound || offset || !file->buffers.len) {
		source_damage(file->source, "the list of the file's parts is cut off or damaged");
		dat_salvage(file, *in);
	}
	return 0;
}

/* The head of the file has the word size of trace-cmd; that of the kernel can be another. */
static int read_long_size(struct dat_file *file, struct error *err)
{
	struct buf room = {};
	struct wire in = dat_unpack(file, file->sections[DAT_HEADERS], &room);

	dat_string(&in);

	struct bytes header = dat_sized(file, &in, 8);
	char *text = mem_dup(header.data, header.len);
	const char *commit = strstr(text, "commit;"),
		   *size = commit ? strstr(commit, "size:") : nullptr;

	file->long_size = size ? strtoul(size + strlen("size:"), nullptr, 10) : 0;
	free(text);
	buf_free(&room);
	if (file->long_size == 4 || file->long_size == 8)
		return 0;
	return fail(err, "is cut or damaged where it describes the kernel's pages");
}

int dat_open(struct dat_file *file, int fd, struct source *source, struct error *err)
{
	struct stat status;

	*file = (struct dat_file){ .source = source, .fd = fd, .meta = mem_check(json_object()) };
	if (fstat(fd, &status))
		return fail_errno(err, "cannot be read");

	void *map = mmap(nullptr, MIN((uint64_t)status.st_size, SIZE_MAX), PROT_READ, MAP_PRIVATE,
			 fd, 0);

	if (map == MAP_FAILED)
		return fail_errno(err, "cannot be mapped");
	file->whole = (struct bytes){ map, status.st_size };

	struct wire in = file_from(file, DAT_MAGIC_SIZE);

	file->version = strtoul(dat_string(&in), nullptr, 10);
	file->big_endian = wire_byte(&in);
	wire_byte(&in);
	file->page_size = dat_number(file, &in, 4);
	if (!in.bad && file->version != 6 && file->version != 7)
		return fail(err, "is a trace.dat of version %u%s; ktrace reads 6 and 7",
			    file->version, file->version > 7 ? ", from a newer trace-cmd" : "");
	if (in.bad || !is_page_size(file->page_size))
		return fail(err, "is cut or damaged before its first event");

	int result = file->version == 6 ? read_v6(file, &in, err) : read_v7(file, &in, err);

	/* libtracecmd gets a copy of these for each buffer. */
	for (size_t i = 0; i < file->buffers.len; i++)
		dat_spend_on_options(file, file->time_options.len);
	if (!dat_spend_on_options(file, 0))
		return fail(err, "is past the limits: its options need more than %d MB",
			    DAT_OPTIONS_LIMIT >> 20);
	return result ? -1 : read_long_size(file, err);
}

void dat_close(struct dat_file *file)
{
	if (file->whole.data)
		munmap((void *)file->whole.data, file->whole.len);
	io_close(&file->fd);
	vec_for_each(buffer, &file->buffers) {
		free(buffer->name);
		vec_free(&buffer->extents);
	}
	vec_free(&file->buffers);
	json_decref(file->meta);
	buf_free(&file->time_options);
	buf_free(&file->stats_text);
	vec_free(&file->stats);
	strings_free(&file->stats_buffers);
}

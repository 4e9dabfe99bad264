/*
 * trace-cmd puts the places of the CPUs at the very end of a version 7 file, so any cut takes them.
 * The sections still follow one another, and so do the CPUs within a section.
 */
#include "lib/base/io.h"
#include "lib/trace/dat/container.h"

static uint64_t offset_of(const struct dat_file *file, const struct wire *in)
{
	return in->at - file->whole.data;
}

static void align(const struct dat_file *file, struct wire *in)
{
	wire_take(in, MIN(-offset_of(file, in) % file->page_size, wire_left(in)));
}

static void skip_chunks(const struct dat_file *file, struct wire *in)
{
	for (uint64_t count = dat_number(file, in, 4); count && !in->bad; count--)
		wire_take(in, dat_number(file, in, 4) + 4);
	if (in->bad)
		in->at = in->end;
}

/* A CPU's pages end where time starts again. */
static void skip_pages(const struct dat_file *file, struct wire *in)
{
	for (uint64_t last = 0; wire_left(in);) {
		uint8_t stamp[8] = {};

		(void)io_read(file->fd, stamp, sizeof(stamp), (off_t)offset_of(file, in));
		if (load_number(stamp, 8, dat_swaps(file)) < last)
			return;
		last = load_number(stamp, 8, dat_swaps(file));
		wire_take(in, MIN(file->page_size, wire_left(in)));
	}
}

/* The first CPU from this one on that had events, as far as the kernel's counters tell. */
static unsigned next_busy_cpu(const struct dat_file *file, const char *buffer, unsigned cpu)
{
	vec_for_each(stats, &file->stats)
		if (stats->cpu >= cpu && stats->events && !strcmp(stats->buffer, buffer))
			return stats->cpu;
	return cpu;
}

static void salvage_buffer(struct dat_file *file, const char *name, struct dat_section section,
			   bool is_cut)
{
	struct dat_buffer *buffer = dat_add_buffer(file, name);
	struct wire in = wire_over(section.stored);

	buffer->is_compressed = section.is_compressed;
	align(file, &in);
	for (unsigned cpu = 0; wire_left(&in) && cpu < CPU_LIMIT; cpu++) {
		uint64_t start = offset_of(file, &in);

		if (section.is_compressed)
			skip_chunks(file, &in);
		else
			skip_pages(file, &in);
		cpu = next_busy_cpu(file, name, cpu);

		/* Chunks have a count, but nothing tells whether more pages followed a cut. */
		bool may_go_on = is_cut && !wire_left(&in) && (in.bad || !section.is_compressed);

		dat_add_extent(file, buffer,
			       (struct dat_extent){ cpu, start,
						    offset_of(file, &in) - start + may_go_on });
		align(file, &in);
	}
	if (buffer->extents.len)
		source_damage(
			file->source,
			"CPU numbers went with it, and are inferred from the order of the data");
	dat_add_missing_cpus(file, buffer, is_cut);
}

static void salvage_text(struct dat_file *file, struct dat_section section)
{
	struct dat_buffer *buffer = dat_add_buffer(file, "");

	buffer->is_text = true;
	buffer->is_compressed = section.is_compressed;
	dat_add_extent(file, buffer,
		       (struct dat_extent){ 0, section.stored.data - file->whole.data,
					    section.stored.len });
}

/* NULL if the file tells of no such buffer. */
static const char *buffer_name(const struct dat_file *file, size_t index)
{
	if (index > file->stats_buffers.len || index >= DAT_BUFFER_LIMIT)
		return nullptr;
	return index ? file->stats_buffers.items[index - 1] : "";
}

void dat_salvage(struct dat_file *file, struct wire sections)
{
	size_t buffers = 0;

	vec_for_each(listed, &file->buffers)
		dat_add_missing_cpus(file, listed, false);
	while (wire_left(&sections) >= DAT_SECTION_HEAD_SIZE && !sections.bad) {
		struct dat_section section;
		unsigned id = dat_section(file, &sections, &section);
		bool is_cut = sections.bad || !section.stored.len;

		/* The size is filled in last. */
		if (!section.stored.len)
			section.stored = wire_take(&sections, wire_left(&sections));
		if (id >= DAT_HEADERS && id <= DAT_TASKS && !file->sections[id].stored.len)
			file->sections[id] = section;
		if ((id != DAT_BUFFER && id != DAT_BUFFER_TEXT) || buffers++ < file->buffers.len)
			continue;
		if (!buffer_name(file, buffers - 1))
			return;
		if (id == DAT_BUFFER_TEXT)
			salvage_text(file, section);
		else
			salvage_buffer(file, buffer_name(file, buffers - 1), section, is_cut);
	}
	for (const char *name; (name = buffer_name(file, file->buffers.len));)
		dat_add_missing_cpus(file, dat_add_buffer(file, name), true);
}

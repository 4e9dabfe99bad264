/* The sections and options of a trace.dat, versions 6 and 7: everything but the records. */
#pragma once

#include "lib/trace/source.h"

#define DAT_MAGIC "\027\010\104tracing"
#define DAT_MAGIC_SIZE 10
#define DAT_SECTION_HEAD_SIZE 16
#define DAT_SECTION_COMPRESSED 1
#define DAT_LEAST_PAGE 1024
#define DAT_LARGEST_PAGE (1 << 20)
#define DAT_BUFFER_LIMIT 256
#define DAT_OPTIONS_LIMIT (32 << 20)
/* kallsyms has no sizes, so ktrace ends a symbol by putting this one after it. */
#define DAT_END_SYMBOL "(unnamed)"

/* Options and sections share their numbers. */
enum dat_id {
	DAT_OPTIONS = 0,
	DAT_DATE = 1,
	DAT_CPU_STATS = 2,
	DAT_BUFFER = 3,
	DAT_CLOCK = 4,
	DAT_UNAME = 5,
	DAT_OFFSET = 7,
	DAT_CPU_COUNT = 8,
	DAT_VERSION = 9,
	DAT_TIME_SHIFT = 12,
	DAT_TSC_TO_NS = 14,
	DAT_STRINGS = 15,
	DAT_HEADERS = 16,
	DAT_FTRACE_FORMATS = 17,
	DAT_EVENT_FORMATS = 18,
	DAT_KALLSYMS = 19,
	DAT_PRINTK = 20,
	DAT_TASKS = 21,
	DAT_BUFFER_TEXT = 22,
	DAT_LAST_BOOT = 24,
};

enum dat_compression {
	DAT_PLAIN,
	DAT_ZSTD,
	DAT_ZLIB,
};

/* Where a CPU's pages, or a latency tracer's text, are said to be. The file may end sooner. */
struct dat_extent {
	unsigned cpu;
	uint64_t offset;
	uint64_t size;
};

struct dat_buffer {
	char *name; /* "" for the top level */
	uint32_t page_size;
	bool is_compressed;
	bool is_text;
	VEC(struct dat_extent) extents; /* none is empty */
};

struct dat_section {
	struct bytes stored;
	bool is_compressed;
};

/* What the kernel's stats file said about one CPU of one buffer. */
struct dat_cpu_stats {
	const char *buffer;
	unsigned cpu;
	uint64_t events; /* read, or still in the buffer */
	uint64_t dropped;
};

struct dat_file {
	struct source *source; /* is told of damage */
	int fd;
	struct bytes whole; /* mapped; pages are read through fd, so that they do not pile up */
	unsigned version;
	bool big_endian;
	unsigned long_size;
	uint32_t page_size;
	enum dat_compression compression;
	unsigned cpu_count;
	struct dat_section sections[DAT_TASKS + 1];
	VEC(struct dat_buffer) buffers;

	json_t *meta;
	char clock[32];
	bool clock_is_final;
	bool has_date; /* times count from 1970 */
	bool converts_tsc;
	bool is_of_last_boot; /* from a buffer that outlived a reboot, which moves the kernel */
	size_t options_cost;
	struct buf time_options; /* those that change timestamps, as they stand in a file */
	struct buf stats_text;
	VEC(struct dat_cpu_stats) stats;
	struct strings stats_buffers;
};

static inline bool dat_has_magic(struct bytes start)
{
	return start.len >= 3 && !memcmp(start.data, DAT_MAGIC, MIN(start.len, DAT_MAGIC_SIZE));
}

static inline bool dat_swaps(const struct dat_file *file)
{
	return file->big_endian != HOST_IS_BIG_ENDIAN;
}

/* Takes over fd, a regular file, also when it fails. dat_close is needed either way. */
int dat_open(struct dat_file *file, int fd, struct source *source, struct error *err);
void dat_close(struct dat_file *file);

/* These read as the wire_ functions do. */
uint64_t dat_number(const struct dat_file *file, struct wire *in, unsigned size);
const char *dat_string(struct wire *in);
/* A length of size_bytes, then that many bytes. */
struct bytes dat_sized(const struct dat_file *file, struct wire *in, unsigned size_bytes);

/* A section's contents, which may be put in room. They are bad if they cannot be unpacked. */
struct wire dat_unpack(const struct dat_file *file, struct dat_section section, struct buf *room);
/* Appends exactly size bytes, or is false. */
bool dat_decompress(enum dat_compression compression, struct bytes packed, size_t size,
		    struct buf *out);
/* Reads a version 7 section and returns its id. A cut one has what is left, and in->bad set. */
unsigned dat_section(const struct dat_file *file, struct wire *in, struct dat_section *section);
/* Reads the section of one of the two kinds of format. take may be NULL. */
void dat_walk_formats(const struct dat_file *file, struct wire *in, enum dat_id kind,
		      void (*take)(void *context, const char *system, struct bytes text),
		      void *context);

struct dat_buffer *dat_add_buffer(struct dat_file *file, const char *name);
void dat_add_extent(struct dat_file *file, struct dat_buffer *buffer, struct dat_extent extent);
/*
 * For a buffer whose list of CPUs is lost: each CPU that had events and was not found gets an
 * extent past the end of the file, which reads as a gap. is_cut: so is the end of its data.
 */
void dat_add_missing_cpus(struct dat_file *file, struct dat_buffer *buffer, bool is_cut);

/* options.c: false once the options have taken more bytes, or as much work, than they may. */
bool dat_spend_on_options(struct dat_file *file, size_t bytes);
/* Takes in an option that only describes. One of an unexpected shape is skipped. */
void dat_take_option(struct dat_file *file, unsigned id, struct bytes data);
/* From the kernel's trace_clock file. */
void dat_take_clock(struct dat_file *file, struct bytes text);
/* salvage.c: finds what it can of a version 7 file whose options do not lead to everything. */
void dat_salvage(struct dat_file *file, struct wire sections);

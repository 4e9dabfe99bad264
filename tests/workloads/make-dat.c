/*
 * make-dat [WORD...] > FILE: a trace.dat laid out as trace-cmd does, by none of ktrace's code.
 *
 * It has 3000 test:tick events. Number n is on CPU 0 if n is even and on CPU 2 if not, at
 * 5 s + n us, plus 1 s from number 1500 on. The words are: v7, zstd, zlib, big-endian, 32-bit,
 * 64k, instance (the same events again, 100 ns later), loss (42 events before the second page of
 * CPU 0, and an unknown number before that of CPU 2), odd-options, date, latency, long (a
 * thousand times the events), huge (125 million), tiny (80 events, in pages of 1 KB), 16k, guest
 * (times are doubled as cycles, after 1 ms is added for the host), half-guest (CPU 1 lacks that
 * correction), last-boot, backwards (the later options are linked first), labels (kallsyms has
 * aliases and labels), 200-cpus (in version 7) and dropped (7 events of CPU 0 found its buffer
 * full).
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

#define CPUS 3
#define TICK_ID 300
#define SECOND 1000000000ULL

struct blob {
	FILE *file;
	char *data;
	size_t size;
};

static char **words;
static bool big_endian, compressed;
static unsigned long_size, page_size, events;

static bool has(const char *word)
{
	for (char **each = words; *each; each++)
		if (!strcmp(*each, word))
			return true;
	return false;
}

static struct blob *blob_new(void)
{
	struct blob *blob = calloc(1, sizeof(*blob));

	if (!blob || !(blob->file = open_memstream(&blob->data, &blob->size)))
		abort();
	return blob;
}

static size_t size_of(struct blob *blob)
{
	fflush(blob->file);
	return blob->size;
}

static void encode(char *to, unsigned size, uint64_t value)
{
	for (unsigned i = 0; i < size; i++)
		to[big_endian ? size - 1 - i : i] = (char)(value >> 8 * i);
}

static void number(struct blob *out, unsigned size, uint64_t value)
{
	char bytes[8];

	encode(bytes, size, value);
	fwrite(bytes, 1, size, out->file);
}

static void patch(struct blob *out, size_t at, unsigned size, uint64_t value)
{
	fflush(out->file);
	encode(out->data + at, size, value);
}

static void string(struct blob *out, const char *text)
{
	fwrite(text, 1, strlen(text) + 1, out->file);
}

static void sized(struct blob *out, unsigned size, const char *text)
{
	number(out, size, strlen(text));
	fputs(text, out->file);
}

static void pad(struct blob *out)
{
	for (size_t left = -size_of(out) % page_size; left; left--)
		fputc(0, out->file);
}

static void pack(struct blob *out, const char *data, size_t size)
{
	uLongf room = size + size / 8 + 1000;
	unsigned char *packed = malloc(room);

	if (has("zlib"))
		compress(packed, &room, (const unsigned char *)data, size);
	else
		room = ZSTD_compress(packed, room, data, size, 1);
	number(out, 4, room);
	number(out, 4, size);
	fwrite(packed, 1, room, out->file);
	free(packed);
}

/* Appends the blob and frees it. If it is to be packed, that is in chunks of chunk_size, or whole.
 */
static void append(struct blob *out, struct blob *blob, bool packed, size_t chunk_size)
{
	size_t size = size_of(blob), step = chunk_size ? chunk_size : size;

	if (packed && chunk_size)
		number(out, 4, (size + step - 1) / step);
	for (size_t at = 0; packed && at < size; at += step)
		pack(out, blob->data + at, size - at < step ? size - at : step);
	if (!packed)
		fwrite(blob->data, 1, size, out->file);
	fclose(blob->file);
	free(blob->data);
	free(blob);
}

static uint64_t address(unsigned offset)
{
	return (long_size == 8 ? 0xffffffff81000000 : 0xc1000000) + offset;
}

static void record_head(struct blob *out, uint32_t type, uint32_t delta)
{
	number(out, 4, big_endian ? type << 27 | delta : delta << 5 | type);
}

static uint64_t time_of(unsigned n, unsigned lateness)
{
	return 5 * SECOND + n * 1000ULL + (n >= 1500 ? SECOND : 0) + lateness;
}

static void tick(struct blob *out, unsigned n, uint64_t delta)
{
	if (delta >> 27) {
		record_head(out, 30, delta % (1 << 27));
		number(out, 4, delta >> 27);
		delta = 0;
	}
	record_head(out, (16 + 2 * long_size) / 4, delta);
	number(out, 2, TICK_ID);
	number(out, 2, 0);
	number(out, 4, 100 + n % 2);
	number(out, 4, n);
	number(out, 4, -(uint64_t)n);
	number(out, long_size, address(n % 2 * 0x100 + 8));
	number(out, long_size, address(0x9000));
}

/* So many pages of the CPU, if it has them, from that one on. */
static struct blob *pages(unsigned cpu, unsigned lateness, unsigned page, unsigned count)
{
	struct blob *out = blob_new();
	unsigned head = 8 + long_size, per_page = (page_size - 32) / (20 + 2 * long_size);

	for (unsigned n = cpu / 2 + 2 * page * per_page; cpu != 1 && n < events && count--;
	     page++) {
		size_t start = size_of(out);
		uint64_t time = time_of(n, lateness), flags = 0;

		number(out, 8, time);
		number(out, long_size, 0);
		for (unsigned i = 0; i < per_page && n < events; i++, n += 2) {
			tick(out, n, time_of(n, lateness) - time);
			time = time_of(n, lateness);
		}
		if (page == 1 && has("loss"))
			flags = cpu ? 2U << 30 : 3U << 30;
		patch(out, start + 8, long_size, (size_of(out) - start - head) | flags);
		number(out, long_size, flags == 3U << 30 ? 42 : 0);
		pad(out);
	}
	return out;
}

/* The contents of the section with that number in version 7. */
static struct blob *table(unsigned id)
{
	struct blob *out = blob_new();
	char text[1024];

	if (id == 16) {
		snprintf(text, sizeof(text),
			 "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
			 "\tfield: local_t commit;\toffset:8;\tsize:%u;\tsigned:1;\n"
			 "\tfield: char data;\toffset:%u;\tsize:%u;\tsigned:1;\n",
			 long_size, 8 + long_size, page_size - 8 - long_size);
		string(out, "header_page");
		sized(out, 8, text);
		string(out, "header_event");
		sized(out, 8, "# compressed entry header\n");
	} else if (id == 17) {
		number(out, 4, 0);
	} else if (id == 18) {
		snprintf(text, sizeof(text),
			 "name: tick\nID: %d\nformat:\n"
			 "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
			 "\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
			 "\tfield:unsigned char "
			 "common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
			 "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
			 "\tfield:unsigned int n;\toffset:8;\tsize:4;\tsigned:0;\n"
			 "\tfield:int minus;\toffset:12;\tsize:4;\tsigned:1;\n"
			 "\tfield:unsigned long ip;\toffset:16;\tsize:%u;\tsigned:0;\n"
			 "\tfield:const char * word;\toffset:%u;\tsize:%u;\tsigned:0;\n\n"
			 "print fmt: \"n=%%u minus=%%d in=%%ps word=%%s\", REC->n, REC->minus, "
			 "(void *)REC->ip, REC->word\n",
			 TICK_ID, long_size, 16 + long_size, long_size);
		number(out, 4, 1);
		string(out, "test");
		number(out, 4, 1);
		sized(out, 8, text);
	} else if (id == 19) {
		snprintf(text, sizeof(text), "%jx T even\n%jx t odd\t[module]\n%jx T last\n",
			 (uintmax_t)address(0), (uintmax_t)address(0x100),
			 (uintmax_t)address(0x200));
		if (has("labels"))
			snprintf(text + strlen(text), 500,
				 "%jx t alias\n%jx t $a\n%jx t .L5\n%jx A absolute\n%jx d data\n",
				 (uintmax_t)address(0), (uintmax_t)address(2),
				 (uintmax_t)address(4), (uintmax_t)address(6),
				 (uintmax_t)address(0x10));
		sized(out, 4, text);
	} else if (id == 20) {
		snprintf(text, sizeof(text), "0x%jx : \"tock\"\n", (uintmax_t)address(0x9000));
		sized(out, 4, text);
	} else {
		sized(out, 8, "100 left\n101 right hand\n");
	}
	return out;
}

static struct blob *latency_text(void)
{
	struct blob *out = blob_new();

	fputs("# tracer: irqsoff\n"
	      "# latency: 250 us, #2/2, CPU#2\n"
	      "right ha-101       2d.h1.    3us!: odd <-even\n"
	      "right ha-101       2dN.1.  250us : even <-odd\n"
	      " => last\n",
	      out->file);
	return out;
}

static void option(struct blob *out, unsigned id, const char *text)
{
	number(out, 2, id);
	number(out, 4, strlen(text) + 1);
	string(out, text);
}

static void number_option(struct blob *out, unsigned id, unsigned size, uint64_t value)
{
	number(out, 2, id);
	number(out, 4, size);
	number(out, size, value);
}

static void guest_options(struct blob *out)
{
	unsigned samples = CPUS - has("half-guest");

	number(out, 2, 12);
	number(out, 4, 16 + 4 * CPUS + 24 * samples);
	number(out, 8, 1);
	number(out, 4, 0);
	number(out, 4, CPUS);
	for (unsigned cpu = 0; cpu < CPUS; cpu++) {
		bool has_sample = cpu != 1 || samples == CPUS;

		number(out, 4, has_sample);
		for (unsigned i = 0; has_sample && i < 3; i++)
			number(out, 8, i == 1 ? SECOND / 1000 : 1);
	}
	number(out, 2, 14);
	number(out, 4, 16);
	number(out, 4, 4);
	number(out, 4, 1);
	number(out, 8, 0);
}

static void statistics(struct blob *out)
{
	option(out, 2,
	       has("dropped") ? "CPU: 0\nentries: 0\ndropped events: 7\nread events: 1500\n"
			      : "CPU: 0\nentries: 0\nread events: 1500\n");
	option(out, 2, "CPU: 1\nentries: 0\nread events: 0\n");
	option(out, 2, "CPU: 2\nentries: 0\nread events: 1500\n");
}

static void describe(struct blob *out)
{
	if (has("guest") || has("half-guest"))
		guest_options(out);
	if (has("last-boot"))
		option(out, 24, "boot:ffffffff9a000000\t[kernel]\n");
	option(out, 5, "Linux board 6.1.0 testing");
	statistics(out);
	if (has("instance")) {
		option(out, 2, "\nBuffer: later\n\n");
		statistics(out);
	}
	if (has("date"))
		option(out, 1, "0x5af3107a4000");
	for (unsigned id = 1; has("odd-options") && id < 30; id++)
		if (!has("v7") || (id != 3 && id != 22))
			option(out, id, "100 100\n101 100\n4242 4242\n");
}

static void pack_pages(struct blob *out, unsigned cpu, unsigned lateness)
{
	size_t count_at = size_of(out);

	number(out, 4, 0);
	for (unsigned count = 0, more = 1; more; count++) {
		struct blob *chunk = pages(cpu, lateness, 2 * count, 2);

		more = size_of(chunk);
		append(out, chunk, true, 0);
		patch(out, count_at, 4, count);
	}
}

/* Appends the CPUs' pages, and their places to places. */
static void buffer(struct blob *out, struct blob *places, unsigned lateness)
{
	for (unsigned cpu = 0; cpu < CPUS; cpu++) {
		if (cpu == 1 && has("v7"))
			continue;
		pad(out);

		size_t start = size_of(out);

		if (compressed)
			pack_pages(out, cpu, lateness);
		else
			append(out, pages(cpu, lateness, 0, UINT32_MAX), false, 0);
		if (has("v7"))
			number(places, 4, cpu);
		number(places, 8, start);
		number(places, 8, size_of(out) - start - (compressed ? 4 : 0));
	}
}

static void v6_buffer(struct blob *out, unsigned lateness)
{
	struct blob *places = blob_new();

	string(out, "flyrecord");

	size_t at = size_of(out);

	for (unsigned i = 0; i < 2 * CPUS; i++)
		number(out, 8, 0);
	buffer(out, places, lateness);
	fflush(out->file);
	fflush(places->file);
	memcpy(out->data + at, places->data, places->size);
}

static void version_6(struct blob *out)
{
	size_t instance_at = 0;

	for (unsigned id = 16; id <= 21; id++)
		append(out, table(id), false, 0);
	number(out, 4, CPUS);
	string(out, "options  ");
	describe(out);
	if (has("instance")) {
		number(out, 2, 3);
		number(out, 4, 8 + sizeof("later"));
		instance_at = size_of(out);
		number(out, 8, 0);
		string(out, "later");
	}
	number(out, 2, 0);
	if (has("latency")) {
		string(out, "latency  ");
		append(out, latency_text(), false, 0);
		return;
	}
	v6_buffer(out, 0);
	if (instance_at) {
		patch(out, instance_at, 8, size_of(out));
		v6_buffer(out, 100);
	}
}

/* Returns the section's offset, for end_section. */
static size_t begin_section(struct blob *out, unsigned id)
{
	number(out, 2, id);
	number(out, 2, compressed && id);
	number(out, 4, 0);
	number(out, 8, 0);
	return size_of(out) - 16;
}

static void end_section(struct blob *out, size_t start)
{
	patch(out, start + 8, 8, size_of(out) - start - 16);
}

/* Returns the place of the link to the next section of options. */
static size_t link_options(struct blob *out, size_t link, struct blob *options)
{
	size_t start = begin_section(out, 0);

	patch(out, link, 8, start);
	number_option(options, 0, 8, 0);
	append(out, options, false, 0);
	end_section(out, start);
	return size_of(out) - 8;
}

static void v7_buffer(struct blob *out, struct blob *options, const char *name)
{
	unsigned id = has("latency") ? 22 : 3;
	struct blob *data = blob_new();
	size_t start = begin_section(out, id);

	number(data, 8, start);
	string(data, name);
	string(data, "local");
	if (has("latency")) {
		append(out, latency_text(), compressed, 50);
	} else {
		number(data, 4, page_size);
		number(data, 4, CPUS - 1);
		buffer(out, data, *name ? 100 : 0);
	}
	end_section(out, start);
	number(options, 2, id);
	number(options, 4, size_of(data));
	append(options, data, false, 0);
}

static void version_7(struct blob *out)
{
	struct blob *options = blob_new();

	string(out, has("zlib") ? "zlib" : compressed ? "zstd" : "none");
	string(out, "");

	size_t first_link = size_of(out), link = first_link;

	number(out, 8, 0);
	describe(options);
	for (unsigned id = 16; id <= 21; id++) {
		size_t start = begin_section(out, id);

		append(out, table(id), compressed, 0);
		end_section(out, start);
		number_option(options, id, 8, start);
	}
	number_option(options, 8, 4, has("200-cpus") ? 200 : CPUS);

	size_t first = size_of(out);

	link = link_options(out, link, options);
	options = blob_new();
	v7_buffer(out, options, "");
	if (has("instance"))
		v7_buffer(out, options, "later");

	size_t second = size_of(out), last_link = link_options(out, link, options);

	if (has("backwards")) {
		patch(out, first_link, 8, second);
		patch(out, last_link, 8, first);
		patch(out, link, 8, 0);
	}
}

int main(int, char **argv)
{
	struct blob *out = blob_new();

	words = argv + 1;
	big_endian = has("big-endian");
	compressed = has("zstd") || has("zlib");
	long_size = has("32-bit") ? 4 : 8;
	page_size = has("64k") ? 65536 : has("16k") ? 16384 : has("tiny") ? 1024 : 4096;
	events = has("huge") ? 125000000 : has("long") ? 3000000 : has("tiny") ? 80 : 3000;

	fputs("\027\010\104tracing", out->file);
	string(out, has("v7") ? "7" : "6");
	number(out, 1, big_endian);
	number(out, 1, long_size);
	number(out, 4, page_size);
	if (has("v7"))
		version_7(out);
	else
		version_6(out);
	fflush(out->file);
	return fwrite(out->data, 1, out->size, stdout) != out->size;
}

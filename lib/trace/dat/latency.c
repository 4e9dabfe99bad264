#include "lib/trace/dat/latency.h"

#include <ctype.h>
#include <stdio.h>

/* Far above those that a kernel gives out. */
#define LINE_TYPE_ID 65000
#define LINE_LIMIT 900
/* The kernel cuts or pads the task's name to this. */
#define COMM_WIDTH 8

void latency_declare(struct trace *trace)
{
	char *text = mem_printf("name: latency\nID: %d\n%s"
				"\tfield:char text[];\toffset:8;\tsize:0;\tsigned:1;\n\n"
				"print fmt: \"%%s\", REC->text\n",
				LINE_TYPE_ID, trace_common_fields);
	struct error never;

	trace_declare(trace, "tracer", bytes_of(text), &never);
	free(text);
}

/* The inverse of the kernel's five columns, such as "dNh1.". */
static void read_flags(const char *text, uint8_t *record)
{
	/* A letter's place in its list, written in binary, tells which of the bits are set. */
	static const struct {
		const char *letters;
		uint8_t bits[3];
	} columns[] = {
		{ ".dbD", { RECORD_IRQS_OFF, RECORD_BH_OFF } },
		{ ".lnbpLNB", { RECORD_RESCHED_LAZY, RECORD_RESCHED, RECORD_PREEMPT_RESCHED } },
		{ ".hsHzZ", { RECORD_HARD_IRQ, RECORD_SOFT_IRQ, RECORD_NMI } },
	};

	for (size_t i = 0; i < COUNT_OF(columns); i++) {
		const char *found = text[i] ? strchr(columns[i].letters, text[i]) : nullptr;

		for (unsigned bit = 0; found && bit < COUNT_OF(columns[i].bits); bit++)
			if ((found - columns[i].letters) >> bit & 1)
				record[RECORD_FLAGS_AT] |= columns[i].bits[bit];
	}
	for (int i = 0; i < 2; i++)
		if (isxdigit((unsigned char)text[3 + i]))
			record[RECORD_PREEMPT_AT] |=
				strtoul((char[]){ text[3 + i], 0 }, nullptr, 16) << 4 * i;
}

/* "  <idle>-0       1d.h1.   12us+: text". Returns the text, or all of another kind of line. */
static const char *read_columns(const struct dat_file *file, struct latency_line *line,
				const char *text)
{
	char pid[10], cpu[5], flags[9] = "", microseconds[16];
	uint8_t *record = (uint8_t *)line->record.data;
	int used = 0;

	if (line->text.len <= COMM_WIDTH ||
	    sscanf(text + COMM_WIDTH, "-%9[0-9] %4[0-9]%8s %15[0-9]us%*c:%n", pid, cpu, flags,
		   microseconds, &used) != 4 ||
	    !used || strtoul(cpu, nullptr, 10) >= file->cpu_count)
		return text;
	line->cpu = strtoul(cpu, nullptr, 10);
	line->ts = MAX(line->ts, strtoull(microseconds, nullptr, 10) * 1000);
	store_number(record + RECORD_PID_AT, 4, dat_swaps(file), strtoul(pid, nullptr, 10));
	read_flags(flags, record);
	text += COMM_WIDTH + used;
	return text + (*text == ' ');
}

static enum extent_result read_line(struct extent_reader *reader, struct latency_line *line)
{
	line->text.len = 0;
	for (;;) {
		enum extent_result result = line->unread.len
						    ? EXTENT_BYTES
						    : extent_read(reader, SIZE_MAX, &line->unread);

		if (result != EXTENT_BYTES)
			return result == EXTENT_END && line->text.len ? EXTENT_BYTES : result;

		char c = (char)*line->unread.data++;

		line->unread.len--;
		if (c && c != '\n')
			buf_putc(&line->text, c);
		if (line->text.len && (c == '\n' || line->text.len == LINE_LIMIT))
			return EXTENT_BYTES;
	}
}

enum extent_result latency_next(struct extent_reader *reader, struct latency_line *line)
{
	enum extent_result result = read_line(reader, line);

	if (result != EXTENT_BYTES)
		return result;
	line->record.len = 0;
	buf_fill(&line->record, 0, RECORD_HEADER_SIZE);
	store_number(line->record.data, 2, dat_swaps(reader->file), LINE_TYPE_ID);
	buf_puts(&line->record, read_columns(reader->file, line, buf_string(&line->text)));
	buf_fill(&line->record, 0, 4 - line->record.len % 4);
	return EXTENT_BYTES;
}

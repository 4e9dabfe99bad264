/* Records of the system "ktrace": results that the recorder works out and stores among events. */
#pragma once

#include "lib/trace/ktr/writer.h"

/* The kernel counts its ids up from 1, and has a few thousand. */
enum own_type_id {
	OWN_SECTION = 65000,
	OWN_SECTION_CALL,
	OWN_SECTION_WAKEUP,
	OWN_SECTION_SWITCH,
	OWN_SECTION_FRAME,
	OWN_SECTION_GAP,
	OWN_COUNTS_READ,
	OWN_COUNT, /* the first of several */
};

/* Each is a run of rising times on each CPU. Track 0 is the kernel's. */
enum own_track {
	TRACK_SECTIONS = 1,
	TRACK_SECTION_GAPS,
	TRACK_COUNTS,
	TRACK_EMPTIED,
};

struct own_header {
	uint16_t type;
	uint8_t flags;
	uint8_t preempt_count;
	int32_t pid;
};

/* A list of these ends with one that has no declaration. */
struct own_field {
	const char *declaration;
	unsigned offset;
	unsigned size;
	bool is_signed;
};

#define OWN_FIELD(declaration, type, member, is_signed) \
	{ declaration, offsetof(type, member), sizeof(((type *)0)->member), is_signed }

/* Call it before the writer opens. */
int own_declare(struct trace *trace, uint16_t id, const char *name, const struct own_field *fields,
		const char *print_format, struct error *err);

/* Records that wait to be written. All zeroes is empty. */
struct own_records {
	struct map lanes;
	struct encoder *encoder;
	uint64_t count;
};

/* The record begins with a struct own_header. A lane that fills up is written at once. */
int own_records_add(struct own_records *records, struct ktr_writer *writer, struct lane_id id,
		    uint64_t ts, const void *record, size_t size, struct error *err);
int own_records_flush(struct own_records *records, struct ktr_writer *writer, struct error *err);
void own_records_free(struct own_records *records);

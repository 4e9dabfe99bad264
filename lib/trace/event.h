/* One event, as every source delivers it: the kernel's record, with its time, CPU and task. */
#pragma once

#include "lib/trace/format.h"

#define COMM_SIZE 16

/* A task as it was at the time of an event. */
struct task {
	int32_t pid;
	int32_t tgid;	      /* 0 if unknown */
	char comm[COMM_SIZE]; /* padded with NULs, at least one; "<...>" if unknown */
};

struct event {
	uint64_t ts;
	const struct event_type *type;
	const struct task *task;
	const uint8_t *data; /* the 32 bytes after its end may be read */
	uint32_t size;	     /* at least type->fixed_size */
	uint32_t cpu;	     /* below CPU_LIMIT */
};

/* Events of event->cpu are missing from event->ts to until. */
struct gap {
	uint64_t lost; /* or GAP_UNCOUNTED */
	uint64_t until;
	bool exact;  /* false if this gap's share of the total is unproven */
	bool damage; /* lost from the file, not from the kernel's buffer */
};

#define GAP_UNCOUNTED UINT64_MAX
/* A gap is a record of a type that no kernel uses, so that it travels like any event. */
#define GAP_TYPE_ID 0
#define GAP_RECORD_SIZE 28

void gap_to_record(const struct gap *gap, uint8_t record[GAP_RECORD_SIZE]);
struct gap gap_from_record(const uint8_t *record);

static inline bool event_is_gap(const struct event *event)
{
	return event->type->role == ROLE_GAP;
}

/* A FIELD_NUMBER, sign-extended if it is signed. */
static inline uint64_t field_number(const struct field *field, const struct event *event)
{
	const uint8_t *at = event->data + field->offset;

	if (likely(field->reading == READ_INT))
		return (uint64_t)(int32_t)load_number(at, 4, false);
	if (likely(field->reading == READ_LONG))
		return load_number(at, 8, false);

	uint64_t value = load_number(at, field->size, field->swap);

	return field->is_signed ? (uint64_t)sign_extend(value, field->size) : value;
}

/* A FIELD_NUMBER, never sign-extended: an address, say. */
static inline uint64_t field_unsigned(const struct field *field, const struct event *event)
{
	const uint8_t *at = event->data + field->offset;

	return likely(field->reading == READ_LONG) ? load_number(at, 8, false)
						   : load_number(at, field->size, field->swap);
}

/* The bytes of any field, cut to what the record holds. */
static inline struct bytes field_bytes(const struct field *field, const struct event *event)
{
	size_t offset = field->offset, len = field->size;

	if (field->place == FIELD_TAIL) {
		len = event->size;
	} else if (field->place != FIELD_FIXED) {
		uint32_t location = load_number(event->data + offset, 4, field->swap);

		offset = (location & 0xffff) + (field->place == FIELD_REL_LOC ? offset + 4 : 0);
		len = location >> 16;
	}
	offset = MIN(offset, event->size);
	return (struct bytes){ event->data + offset, MIN(len, event->size - offset) };
}

/* The same, up to the first NUL. */
static inline struct bytes field_string(const struct field *field, const struct event *event)
{
	struct bytes text = field_bytes(field, event);

	text.len = strnlen((const char *)text.data, text.len);
	return text;
}

/* An item of the array that field_bytes gave. */
static inline uint64_t field_element(const struct field *field, struct bytes array, size_t index)
{
	unsigned size = field->element_size;
	uint64_t value = load_number(array.data + index * size, size, field->swap);

	return field->is_signed ? (uint64_t)sign_extend(value, size) : value;
}

#define STACK_DEPTH_LIMIT 128

/* The addresses of a kernel_stack or user_stack event, innermost first. Returns their number. */
size_t event_stack(const struct event *event, uint64_t frames[STACK_DEPTH_LIMIT]);

#include "lib/trace/ktr/layout.h"

#include "lib/trace/trace.h"

#define NUMBER_LIMIT 128

static void add_numbers(struct layout *layout, const struct field *field)
{
	unsigned size = field->element_size;

	for (unsigned at = 0; at + size <= field->size && layout->numbers.len < NUMBER_LIMIT;
	     at += size) {
		size_t count = layout->numbers.len;
		const struct column_code *last =
			count ? &layout->numbers.items[count - 1] : nullptr;

		if (!last || last->offset + last->size <= field->offset + at)
			vec_push(
				&layout->numbers,
				(struct column_code){ .offset = field->offset + at, .size = size });
	}
}

static void add_field(struct layout *layout, const struct field *field)
{
	memset(layout->field_mask + field->offset, 0xff, field->size);
	bool is_address = field->is_symbol || field->is_kernel_string ||
			  (layout->text_start && strstr(field->name, "_offs"));

	if (is_address)
		vec_push(&layout->addresses, field);
	if (field->place == FIELD_TAIL) {
		layout->has_tail = true;
		memset(layout->field_mask + field->offset, 0xff,
		       layout->fixed_size - field->offset);
	} else if (field->place != FIELD_FIXED) {
		vec_push(&layout->dynamic, field);
	} else if (field->kind == FIELD_NUMBER && field->size == 4 &&
		   !strcmp(field->name, "next_pid")) {
		layout->next_pid_at = field->offset;
	} else if (field->kind == FIELD_NUMBER && !strcmp(field->name, "depth")) {
		bool big_endian = field->swap != HOST_IS_BIG_ENDIAN;

		layout->depth_at = field->offset + (big_endian ? field->size - 1 : 0);
	} else if (field->offset >= RECORD_HEADER_SIZE && !is_address &&
		   (field->kind == FIELD_NUMBER || field->element_size > 1)) {
		add_numbers(layout, field);
	}
}

struct layout *layout_new(const struct event_type *type)
{
	struct layout *layout = mem_new(struct layout);

	layout->type = type;
	if (!strcmp(type->system, "preemptirq"))
		layout->text_start = strtoull(trace_meta(type->trace, "stext"), nullptr, 16);
	layout->least_size = type->fixed_size;
	layout->fixed_size = (type->fixed_size + 7) & ~7U;
	layout->field_mask = mem_zalloc(layout->fixed_size, 1);
	layout->has_tail = !type->field_count;
	for (unsigned i = 0; i < type->field_count; i++)
		add_field(layout, &type->fields[i]);
	memset(layout->field_mask, 0xff, RECORD_PID_AT);
	memset(layout->field_mask + RECORD_PID_AT, 0, 4);
	memset(layout->field_mask + type->fixed_size, 0, layout->fixed_size - type->fixed_size);
	layout->varies_in_size = layout->has_tail || layout->dynamic.len;
	/* A gap's fields are little-endian in any trace, so they cannot be columns. */
	if (type->role == ROLE_GAP)
		layout->numbers.len = 0;
	return layout;
}

void layout_free(struct layout *layout)
{
	if (!layout)
		return;
	free(layout->field_mask);
	vec_free(&layout->dynamic);
	vec_free(&layout->numbers);
	vec_free(&layout->addresses);
	free(layout);
}

size_t layout_data_end(const struct layout *layout, const uint8_t *record, size_t size)
{
	const struct event event = { .type = layout->type, .data = record, .size = size };
	size_t end = layout->type->fixed_size;

	if (layout->has_tail && layout->type->role == ROLE_MARKER && size > end)
		return MIN(size, end + strnlen((const char *)record + end, size - end) + 1);
	if (layout->has_tail || size <= end)
		return size;
	vec_for_each(field, &layout->dynamic) {
		struct bytes data = field_bytes(*field, &event);
		/* Old kernels stored no length. */
		size_t len = data.len || (*field)->kind != FIELD_STRING
				     ? data.len
				     : strnlen((const char *)data.data, record + size - data.data);

		end = MAX(end, data.data - record + len);
	}
	return end;
}

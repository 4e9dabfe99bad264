#include "plugins/json_fields.h"

#include "lib/base/digits.h"
#include "lib/base/escape.h"
#include "lib/trace/frames.h"
#include "lib/trace/trace.h"

#define FRAME_SLOTS 2048
#define FRAME_NAME_ROOM 64

enum value_form {
	FORM_SIGNED,
	FORM_UNSIGNED,
	FORM_OTHER,
	FORM_SYMBOLS,
};

struct member {
	const struct field *field;
	uint32_t key_at, key_len; /* in keys, with the punctuation around it */
	enum value_form form;
};

struct json_type {
	VEC(struct member) members;
	struct buf keys;
};

/* A kernel address as a number and as a name. */
struct known_frame {
	const struct trace *trace;
	uint64_t address;
	uint8_t digit_count, name_len;
	char digits[DIGITS_ROOM];
	char name[FRAME_NAME_ROOM];
};

static void put_string(const struct json_writer *writer, struct buf *out, struct bytes text)
{
	(writer->in_csv ? escape_json_in_csv : escape_json)(out, text);
}

static void put_number(const struct json_writer *writer, struct buf *out, const struct field *field,
		       const struct event *event, uint64_t value)
{
	const char *text =
		field->is_kernel_string ? map_get(&event->type->trace->strings, value) : nullptr;

	if (text)
		put_string(writer, out, bytes_of(text));
	else if (field->is_signed)
		buf_put_signed(out, (int64_t)value);
	else
		buf_put_unsigned(out, value);
}

static void put_name(const struct json_writer *writer, struct buf *out, const struct event *event,
		     uint64_t address)
{
	const char *name = frame_name(event, address);

	if (name)
		put_string(writer, out, bytes_of(name));
	else
		buf_puts(out, "null");
}

/* Works in the room after what out holds. NULL if the name is too long to keep. */
static const struct known_frame *learn_frame(struct json_writer *writer, struct buf *out,
					     const struct event *event, uint64_t address,
					     struct known_frame *frame)
{
	size_t start = out->len;

	put_name(writer, out, event, address);

	size_t len = out->len - start;

	out->len = start;
	if (len > FRAME_NAME_ROOM)
		return nullptr;
	frame->trace = event->type->trace;
	frame->address = address;
	frame->digit_count = digits_unsigned(frame->digits, address) - frame->digits;
	frame->name_len = len;
	memcpy(frame->name, out->data + start, len);
	return frame;
}

static inline void put_value(struct json_writer *writer, struct buf *out, const struct field *field,
			     const struct event *event, uint64_t value, bool as_name,
			     bool is_stable)
{
	const struct known_frame *frame = nullptr;

	if (is_stable) {
		struct known_frame *slot = &writer->frames[hash_number(value) % FRAME_SLOTS];

		frame = likely(slot->address == value && slot->trace == event->type->trace)
				? slot
				: learn_frame(writer, out, event, value, slot);
	}
	if (frame && as_name)
		buf_put_padded(out, frame->name, frame->name_len);
	else if (frame)
		buf_put_padded(out, frame->digits, frame->digit_count);
	else if (as_name)
		put_name(writer, out, event, value);
	else
		put_number(writer, out, field, event, value);
}

[[gnu::always_inline]] static inline void put_values(struct json_writer *writer, struct buf *out,
						     const struct field *field,
						     const struct event *event, bool as_names)
{
	const struct event_type *type = event->type;
	bool is_stable = field->is_symbol && !field->is_signed && !field->is_kernel_string &&
			 !frame_names_vary(type);

	if (is_stable && unlikely(!writer->frames))
		writer->frames = mem_zalloc(FRAME_SLOTS, sizeof(*writer->frames));
	if (field->kind == FIELD_NUMBER) {
		put_value(writer, out, field, event, field_number(field, event), as_names,
			  is_stable);
		return;
	}

	struct bytes array = field_bytes(field, event);
	uint64_t frames[STACK_DEPTH_LIMIT];
	bool is_stack = event_type_is_stack(type);
	size_t count = is_stack ? event_stack(event, frames) : array.len / field->element_size;

	for (size_t i = 0; i < count; i++) {
		buf_putc(out, i ? ',' : '[');
		put_value(writer, out, field, event,
			  is_stack ? frames[i] : field_element(field, array, i), as_names,
			  is_stable);
	}
	buf_puts(out, count ? "]" : "[]");
}

void json_put_field(struct json_writer *writer, struct buf *out, const struct field *field,
		    const struct event *event)
{
	if (field->kind == FIELD_STRING)
		put_string(writer, out, field_string(field, event));
	else
		put_values(writer, out, field, event, false);
}

static void put_key(const struct json_writer *writer, struct buf *out, const char *before,
		    const char *name, const char *suffix)
{
	const char *quote = writer->in_csv ? "\"\"" : "\"";

	buf_printf(out, "%s%s%s%s%s:", before, quote, name, suffix, quote);
}

static void add_member(const struct json_writer *writer, struct json_type *plan,
		       const struct field *field, enum value_form form)
{
	size_t start = plan->keys.len;

	put_key(writer, &plan->keys, start ? "," : "{", field->name,
		form == FORM_SYMBOLS ? "_sym" : "");
	vec_push(&plan->members, (struct member){ field, start, plan->keys.len - start, form });
}

static void plan_type(const struct json_writer *writer, struct json_type *plan,
		      const struct event_type *type)
{
	for (unsigned i = type->common_count; i < type->field_count; i++) {
		const struct field *field = &type->fields[i];
		bool is_plain = field->kind == FIELD_NUMBER && !field->is_kernel_string &&
				!field->is_symbol;

		add_member(writer, plan, field,
			   !is_plain	      ? FORM_OTHER
			   : field->is_signed ? FORM_SIGNED
					      : FORM_UNSIGNED);
		if ((field->is_symbol && field->kind != FIELD_STRING) ||
		    field_is_user_code(type, field))
			add_member(writer, plan, field, FORM_SYMBOLS);
	}
	buf_reserve(&plan->keys, COPY_STEP);
}

void json_put_fields(struct json_writer *writer, struct buf *out, const struct event *event)
{
	struct json_type *plan = vec_at(&writer->types, event->type->serial);

	if (unlikely(!plan->keys.data))
		plan_type(writer, plan, event->type);
	vec_for_each(member, &plan->members) {
		const struct field *field = member->field;
		char *at = copy_in_steps(buf_reserve(out, member->key_len + 2 * DIGITS_ROOM),
					 plan->keys.data + member->key_at, member->key_len);

		if (member->form == FORM_SIGNED)
			at = digits_signed(at, (int64_t)field_number(field, event));
		else if (member->form == FORM_UNSIGNED)
			at = digits_unsigned(at, field_number(field, event));
		buf_commit(out, at);
		if (member->form == FORM_OTHER)
			json_put_field(writer, out, field, event);
		else if (member->form == FORM_SYMBOLS)
			put_values(writer, out, field, event, true);
	}
	if (!plan->members.len)
		buf_putc(out, '{');
	buf_putc(out, '}');
}

void json_put_gap(const struct json_writer *writer, struct buf *out, const struct event *event)
{
	struct gap gap = gap_from_record(event->data);

	put_key(writer, out, "", "lost", "");
	if (gap.lost == GAP_UNCOUNTED)
		buf_puts(out, "null");
	else
		buf_put_unsigned(out, gap.lost);
	put_key(writer, out, ",", "until", "");
	buf_put_unsigned(out, gap.until);
	if (!gap.exact && gap.lost != GAP_UNCOUNTED) {
		put_key(writer, out, ",", "exact", "");
		buf_puts(out, "false");
	}
	if (gap.damage) {
		put_key(writer, out, ",", "damage", "");
		buf_puts(out, "true");
	}
}

void json_writer_free(struct json_writer *writer)
{
	vec_for_each(plan, &writer->types) {
		vec_free(&plan->members);
		buf_free(&plan->keys);
	}
	vec_free(&writer->types);
	free(writer->frames);
}

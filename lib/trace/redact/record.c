#include "lib/trace/redact/record.h"

#include <fnmatch.h>

#include "lib/trace/print/spec.h"

enum treatment {
	KEEP,
	WORDS,	      /* numbers, any of which may be an address */
	PROBED_WORDS, /* the same, in a size that a user chose */
	NOISE,	      /* bytes of unknown meaning */
	SOCKET,	      /* a sockaddr, whose family and port stay */
	TEXT_OFFSET,  /* from the start of the kernel's text */
	REGISTERS,    /* as a function found or left them, perhaps with half of an address */
	STACK,
	NAME,
	TEXT,
	MARKER,
	PRINTK_ARGUMENTS,
};

/* Strings that name tasks, devices and parts of the kernel. Every other string is replaced. */
static const struct {
	const char *system, *field;
} kept_strings[] = {
	{ "*", "*comm" },	 { "*", "rwbs" },	 { "*", "dev" },
	{ "*", "device" },	 { "*", "dev_name" },	 { "*", "devname" },
	{ "*", "driver" },	 { "*", "driver_name" }, { "*", "bus_name" },
	{ "*", "bdi" },		 { "*", "workqueue" },	 { "*", "thermal_zone" },
	{ "*", "op_str" },	 { "*", "pm_ops" },	 { "clk", "*name" },
	{ "irq", "name" },	 { "kmem", "name" },	 { "module", "name" },
	{ "net", "name" },	 { "fib*", "name" },	 { "power", "name" },
	{ "power", "parent" },	 { "qdisc", "kind" },	 { "regmap", "name" },
	{ "regulator", "name" }, { "rpm", "name" },	 { "sock", "name" },
	{ "thermal", "type" },	 { "wbt", "name" },	 { "writeback", "name" },
};

/* Its user chose the fields' names and types, so they promise nothing. */
static bool is_probe(const struct event_type *type)
{
	return event_type_field(type, "__probe_ip") || event_type_field(type, "__probe_func") ||
	       !strcmp(type->system, "synthetic");
}

static enum treatment string_treatment(const struct event_type *type, const struct field *field)
{
	if (type->role == ROLE_MARKER)
		return MARKER;
	if (is_probe(type))
		return strcmp(field->name, "comm") ? TEXT : NAME;
	for (size_t i = 0; i < COUNT_OF(kept_strings); i++)
		if (!fnmatch(kept_strings[i].system, type->system, 0) &&
		    !fnmatch(kept_strings[i].field, field->name, 0))
			return NAME;
	return TEXT;
}

static enum treatment treatment_of(const struct event_type *type, const struct field *field)
{
	bool is_array = field->kind == FIELD_ARRAY;

	if (field->offset < RECORD_HEADER_SIZE || strstr(field->c_type, "cpumask"))
		return KEEP;
	if (field->kind == FIELD_STRING)
		return string_treatment(type, field);
	if (!strcmp(type->system, "preemptirq") && !is_array && field->size == 4)
		return TEXT_OFFSET;
	if (!strcmp(type->system, "ftrace") && type->trace->long_size == 8 &&
	    field->element_size == 8 &&
	    (!strcmp(field->name, "retval") || !strcmp(field->name, "args")))
		return REGISTERS;
	if (is_array && event_type_is_stack(type))
		return STACK;
	if (is_array && type->role == ROLE_BPRINT)
		return PRINTK_ARGUMENTS;
	if (is_array && field->size == 28 && strstr(field->name, "addr"))
		return SOCKET;
	/* An address can lie across the items of an array, if they are smaller than it. */
	if ((is_array && field->element_size < type->trace->long_size) ||
	    (!strcmp(field->c_type, "__be32") && strstr(field->name, "addr")))
		return NOISE;
	return is_probe(type) ? PROBED_WORDS : WORDS;
}

void record_plan_make(struct record_plan *plan, const struct event_type *original,
		      const struct event_type *copy_type)
{
	plan->copy_type = copy_type;
	plan->treatments = mem_zalloc(original->field_count + 1, 1);
	for (unsigned i = 0; i < original->field_count; i++)
		plan->treatments[i] = treatment_of(original, &original->fields[i]);
}

static uint64_t redact_number(struct disguise *disguise, uint64_t value, unsigned size, bool probed,
			      uint64_t ts)
{
	const struct trace *trace = disguise->original;

	if (size == trace->long_size)
		return disguise_word(disguise, value, ts);
	if (size == 4)
		return probed ? disguise_half_word(disguise, value, ts) : value;
	/* 64 bits on a 32-bit kernel are mostly times, which may look like any address. */
	if (size == 8 && (value >> 32) % UINT32_MAX == 0 &&
	    (probed || symbols_find(&trace->symbols, (uint32_t)value, ts)))
		return (value & ~(uint64_t)UINT32_MAX) |
		       disguise_word(disguise, (uint32_t)value, ts);
	return value;
}

static void put_numbers(struct disguise *disguise, struct buf *out, struct bytes numbers,
			unsigned size, bool probed, uint64_t ts)
{
	bool swap = trace_swaps(disguise->original);

	for (size_t at = 0; at + size <= numbers.len; at += size) {
		uint64_t value = load_number(numbers.data + at, size, swap);

		store_number(buf_reserve(out, 8), size, swap,
			     redact_number(disguise, value, size, probed, ts));
		out->len += size;
	}
}

static void put_registers(struct disguise *disguise, struct buf *out, struct bytes registers,
			  uint64_t ts)
{
	bool swap = trace_swaps(disguise->original);

	for (size_t at = 0; at + 8 <= registers.len; at += 8) {
		uint64_t value = load_number(registers.data + at, 8, swap);

		store_number(buf_reserve(out, 8), 8, swap,
			     value >> 32 ? disguise_word(disguise, value, ts)
					 : disguise_half_word(disguise, value, ts));
		out->len += 8;
	}
}

/* trace_printk aligns each number to its size, or to 4 if it has 8 bytes. */
static void repack_number(struct disguise *disguise, struct wire *in, size_t in_len, unsigned size,
			  uint64_t ts, struct buf *out)
{
	size_t alignment = MIN(size, 4);

	wire_take(in, -(in_len - wire_left(in)) % alignment);
	buf_fill(out, 0, -out->len % alignment);
	put_numbers(disguise, out, wire_take(in, size), size, true, ts);
}

/* Without its format nothing says what the arguments are, and they are left out. */
static void repack_printk(struct disguise *disguise, const struct event *event,
			  struct bytes arguments, struct buf *out)
{
	const struct trace *trace = disguise->original;
	const struct field *fmt = event_type_field_of(event->type, "fmt", FIELD_NUMBER);
	const char *format = fmt ? map_get(&trace->strings, field_unsigned(fmt, event)) : nullptr;
	struct wire in = wire_over(arguments);
	struct spec spec;

	while (format && !in.bad && (format = strchr(format, '%'))) {
		format = spec_parse(&spec, format + 1, trace->long_size);
		if (!spec.letter)
			break;
		if (spec.letter == '%')
			continue;
		for (int stars = (spec.width == SPEC_STAR) + (spec.precision == SPEC_STAR); stars;
		     stars--)
			repack_number(disguise, &in, arguments.len, 4, event->ts, out);

		enum pointer_style style = pointer_style(&spec);
		bool followed = spec.letter == 'p' && *spec.extension != 'e' &&
				(style == POINTER_DATA || style == POINTER_UNKNOWN);

		if (spec.letter == 's' || followed) {
			size_t len = strnlen((const char *)in.at, wire_left(&in));

			disguise_text(disguise, out, wire_take(&in, len));
			buf_putc(out, (char)wire_byte(&in));
		} else {
			repack_number(disguise, &in, arguments.len, spec.type.size, event->ts, out);
		}
	}
	buf_fill(out, 0, -out->len % 4);
}

static void put_noise(struct disguise *disguise, struct buf *out, struct bytes data, size_t kept)
{
	buf_put(out, data.data, data.len);
	if (data.len > kept)
		disguise_bytes(disguise, (uint8_t *)out->data + kept, data.len - kept);
}

static void put_stack(struct disguise *disguise, const struct field *field,
		      const struct event *event, struct buf *out)
{
	uint64_t frames[STACK_DEPTH_LIMIT];
	struct bytes all = field_bytes(field, event);
	size_t used = MIN(event_stack(event, frames) * field->element_size, all.len);

	put_numbers(disguise, out, (struct bytes){ all.data, used }, field->element_size, false,
		    event->ts);
	buf_fill(out, 0, all.len - out->len);
}

/* The field's new content, into an empty buffer. */
static void put_value(struct disguise *disguise, enum treatment treatment,
		      const struct field *field, const struct event *event, struct buf *out)
{
	struct bytes data = field->kind == FIELD_STRING ? field_string(field, event)
							: field_bytes(field, event);

	switch (treatment) {
	case KEEP:
		buf_put(out, data.data, data.len);
		break;
	case WORDS:
	case PROBED_WORDS:
		put_numbers(disguise, out, data, field->element_size, treatment == PROBED_WORDS,
			    event->ts);
		break;
	case NOISE:
	case SOCKET:
		put_noise(disguise, out, data, treatment == SOCKET ? 4 : 0);
		break;
	case TEXT_OFFSET:
		store_number(buf_reserve(out, 4), 4, field->swap,
			     disguise_text_offset(disguise, field_number(field, event), event->ts));
		out->len = 4;
		break;
	case REGISTERS:
		put_registers(disguise, out, data, event->ts);
		break;
	case STACK:
		put_stack(disguise, field, event, out);
		break;
	case NAME:
		disguise_name(disguise, out, data);
		break;
	case TEXT:
		disguise_text(disguise, out, data);
		break;
	case MARKER:
		disguise_marker(disguise, out, data);
		break;
	case PRINTK_ARGUMENTS:
		repack_printk(disguise, event, data, out);
		break;
	}
}

static void place_value(struct buf *record, const struct field *field, struct buf *value)
{
	bool is_string = field->kind == FIELD_STRING;

	if (field->place == FIELD_FIXED) {
		memcpy(record->data + field->offset, buf_string(value),
		       MIN(value->len, (size_t)field->size - (is_string && field->size > 1)));
		return;
	}
	if (is_string)
		buf_putc(value, 0);

	size_t start = field->place == FIELD_TAIL ? field->offset : record->len;
	size_t len = MIN(value->len, RECORD_SIZE_LIMIT - start);
	size_t origin = field->place == FIELD_REL_LOC ? field->offset + 4 : 0;

	buf_fill(record, 0, start + len - MIN(record->len, start + len));
	memcpy(record->data + start, buf_string(value), len);
	if (field->place != FIELD_TAIL)
		store_number(record->data + field->offset, 4, field->swap,
			     len << 16 | (start - origin));
}

void record_redact(struct disguise *disguise, const struct record_plan *plan,
		   const struct event *event, struct buf *out, struct buf *scratch)
{
	const struct event_type *type = event->type;

	out->len = 0;
	buf_put(out, event->data, RECORD_HEADER_SIZE);
	buf_fill(out, 0, type->fixed_size - RECORD_HEADER_SIZE);
	for (unsigned i = 0; i < type->field_count; i++) {
		const struct field *field = &type->fields[i];

		/* A probe that could not fetch a string says so with a length of 0. */
		if (field->place != FIELD_FIXED && !field_bytes(field, event).len)
			continue;
		scratch->len = 0;
		put_value(disguise, plan->treatments[i], field, event, scratch);
		place_value(out, field, scratch);
	}
	/* The kernel pads its records in the same way. */
	if (out->len < RECORD_SIZE_LIMIT - 4)
		buf_fill(out, 0, -out->len % 4);
}

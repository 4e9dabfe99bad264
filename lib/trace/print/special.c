/* The events of the ftrace system, whose text the kernel makes without their print format. */
#include "lib/base/digits.h"
#include "lib/base/escape.h"
#include "lib/trace/frames.h"
#include "lib/trace/print/program.h"

/* Stands in a stack for a frame in one of ftrace's trampolines. */
#define TRAMPOLINE_MARK INT32_MAX

void special_prepare(struct print_program *program, const struct event_type *type)
{
	program->ip = event_type_field_of(type, "ip", FIELD_NUMBER);
	if (type->role == ROLE_MARKER)
		program->detail = event_type_field(type, "buf");
	else if (type->role == ROLE_BPUTS)
		program->detail = event_type_field_of(type, "str", FIELD_NUMBER);
	else if (type->role == ROLE_FUNCTION)
		program->detail = event_type_field_of(type, "parent_ip", FIELD_NUMBER);
	else if (type->role == ROLE_BPRINT && (program->arguments = event_type_field(type, "buf")))
		program->detail = event_type_field_of(type, "fmt", FIELD_NUMBER);
	program->is_special = event_type_is_stack(type) || (program->ip && program->detail);
}

static void put_hex(struct buf *out, const char *before, uint64_t value, unsigned digits)
{
	buf_puts(out, before);
	buf_commit(out, digits_hex(buf_reserve(out, DIGITS_ROOM), value, digits));
}

void put_user_code(struct buf *out, const struct event *event, uint64_t address,
		   enum symbol_style style)
{
	struct user_name name;
	bool in_file = frame_user_name(event, address, &name);

	if (in_file && *name.function) {
		buf_puts(out, name.function);
		if (style == SYMBOL_BARE)
			return;
		put_hex(out, "+0x", name.offset, 1);
	} else if (event->type->role == ROLE_USER_STACK) {
		put_hex(out, "<", address, 2 * event->type->trace->long_size);
		buf_putc(out, '>');
	} else {
		put_hex(out, "0x", address, 1);
	}
	if (!in_file)
		return;
	buf_puts(out, " [");
	buf_puts(out, name.file);
	if (!*name.function)
		put_hex(out, "+0x", name.offset, 1);
	buf_putc(out, ']');
}

static void put_stack(struct printer *printer, const struct event *event, struct buf *out)
{
	uint64_t frames[STACK_DEPTH_LIMIT];
	size_t depth = event_stack(event, frames);
	bool is_user = event->type->role == ROLE_USER_STACK;

	buf_puts(out, is_user ? "<user stack trace>" : "<stack trace>");
	for (size_t i = 0; i < depth; i++) {
		buf_puts(out, "\n=> ");
		if (is_user)
			put_user_code(out, event, frames[i], SYMBOL_OFFSET);
		else if (frames[i] == TRAMPOLINE_MARK)
			buf_puts(out, "[FTRACE TRAMPOLINE]");
		else
			printer_symbol(printer, frames[i], SYMBOL_BARE, out);
	}
}

/* What trace_printk packed: each number aligned to its size, or to 4 if it has 8 bytes. */
struct packed {
	struct wire wire;
	const uint8_t *start;
	const struct trace *trace;
};

static uint64_t unpack_number(struct packed *packed, struct c_type type)
{
	wire_take(&packed->wire, -(size_t)(packed->wire.at - packed->start) % MIN(type.size, 4));

	struct bytes number = wire_take(&packed->wire, type.size);

	if (!number.len)
		return 0;
	return c_convert(load_number(number.data, type.size, trace_swaps(packed->trace)), type);
}

static struct bytes unpack_string(struct packed *packed)
{
	struct wire *wire = &packed->wire;
	struct bytes text = wire_take(wire, strnlen((const char *)wire->at, wire_left(wire)));

	wire_byte(wire);
	return text;
}

static void put_packed(struct printer *printer, struct spec spec, struct packed *packed,
		       struct buf *out)
{
	if (spec.width == SPEC_STAR)
		spec_set_width(&spec, unpack_number(packed, C_INT));
	if (spec.precision == SPEC_STAR)
		spec_set_precision(&spec, unpack_number(packed, C_INT));

	struct piece piece = { .kind = piece_kind_of(&spec), symbol_style_of(&spec), spec };
	struct expr value;

	if (piece.kind == PIECE_TEXT) {
		spec_put_text(out, &spec, unpack_string(packed), false);
	} else if (piece.kind == PIECE_UNKNOWN && *spec.extension == 'e') {
		spec.letter = 'd';
		spec.type.is_signed = true;
		spec_put_number(out, &spec, unpack_number(packed, spec.type));
	} else if (piece.kind == PIECE_DATA || piece.kind == PIECE_UNKNOWN) {
		/* The kernel followed the pointer at once, and stored the text. */
		escape_terminal(out, unpack_string(packed));
	} else {
		expr_constant(&value, unpack_number(packed, spec.type), spec.type);
		piece.value = &value;
		put_piece(printer, &piece, out);
	}
}

static void put_printk(struct printer *printer, const char *format, struct bytes arguments,
		       struct buf *out)
{
	struct packed packed = { wire_over(arguments), arguments.data,
				 printer->run.event->type->trace };
	size_t start = out->len;
	struct spec spec;

	while (out->len - start < TEXT_LIMIT && !packed.wire.bad) {
		size_t len = strcspn(format, "%");

		escape_keeping_layout(
			out, (struct bytes){ (const uint8_t *)format, MIN(len, TEXT_LIMIT) });
		if (!format[len])
			break;
		format = spec_parse(&spec, format + len + 1, packed.trace->long_size);
		if (!spec.letter)
			break;
		if (spec.letter == '%')
			buf_putc(out, '%');
		else
			put_packed(printer, spec, &packed, out);
	}
	while (out->len > start && out->data[out->len - 1] == '\n')
		out->len--;
	printer->run.failed |= packed.wire.bad;
}

static void put_marker(struct printer *printer, const struct print_program *program,
		       struct buf *out)
{
	const struct event *event = printer->run.event;
	size_t start = out->len;

	printer_symbol(printer, field_unsigned(program->ip, event), SYMBOL_BARE, out);
	/* Without symbols it is still a marker, and tools look for this word. */
	if (out->len > start && out->data[start] == '0') {
		out->len = start;
		buf_puts(out, "tracing_mark_write");
	}
	buf_puts(out, ": ");
	escape_terminal(out, bytes_without_newline(field_string(program->detail, event)));
}

void special_put(struct printer *printer, const struct print_program *program, struct buf *out)
{
	const struct event *event = printer->run.event;
	enum event_role role = event->type->role;

	if (event_type_is_stack(event->type)) {
		put_stack(printer, event, out);
		return;
	}
	if (role == ROLE_MARKER) {
		put_marker(printer, program, out);
		return;
	}

	uint64_t detail = field_unsigned(program->detail, event);

	printer_symbol(printer, field_unsigned(program->ip, event), SYMBOL_BARE, out);
	if (role == ROLE_FUNCTION) {
		if (detail) {
			buf_puts(out, " <-");
			printer_symbol(printer, detail, SYMBOL_BARE, out);
		}
		return;
	}

	const char *text = map_get(&event->type->trace->strings, detail);

	buf_puts(out, ": ");
	if (!text)
		printer->run.failed = true;
	else if (role == ROLE_BPUTS)
		spec_put_text(out, &SPEC_PLAIN('s'), bytes_without_newline(bytes_of(text)), false);
	else
		put_printk(printer, text, field_bytes(program->arguments, event), out);
}

/* Prints any one conversion. run.c has quicker ways for the common ones. */
#include "lib/base/digits.h"
#include "lib/base/escape.h"
#include "lib/trace/print/program.h"

#define PAGE_SIZE_LEAST 4096
#define ERRNO_LIMIT 4095

static void put_0x(struct buf *out, uint64_t value)
{
	buf_puts(out, "0x");
	buf_put_hex(out, value);
}

enum symbol_style symbol_style_of(const struct spec *spec)
{
	char letter = *spec->extension;

	if (letter == 'B')
		return SYMBOL_RETURN;
	return letter == 's' || letter == 'f' ? SYMBOL_MODULE : SYMBOL_OFFSET;
}

bool put_symbol(struct buf *out, const struct event *event, uint64_t address,
		enum symbol_style style)
{
	const struct symbol *symbol =
		address ? symbols_find(&event->type->trace->symbols,
				       address - (style == SYMBOL_RETURN), event->ts)
			: nullptr;

	if (!symbol) {
		if (style == SYMBOL_BARE)
			buf_printf(out, address ? "0x%08llx" : "%llu", (unsigned long long)address);
		else
			put_0x(out, address);
		return false;
	}
	buf_puts(out, symbol->name);
	if (style >= SYMBOL_OFFSET) {
		buf_putc(out, '+');
		put_0x(out, address - symbol->address);
	}
	if (style == SYMBOL_OFFSET || style == SYMBOL_RETURN) {
		buf_putc(out, '/');
		put_0x(out, symbol->size);
	}
	if (*symbol->module && style != SYMBOL_BARE && style != SYMBOL_FIELD)
		buf_printf(out, " [%s]", symbol->module);
	return true;
}

/* What %s prints for a pointer; NULL if the trace does not hold the string. */
static const char *kernel_string(const struct trace *trace, uint64_t address)
{
	if (!address)
		return "(null)";
	if (address < PAGE_SIZE_LEAST || address > size_mask(trace->long_size) - ERRNO_LIMIT)
		return "(efault)";
	return map_get(&trace->strings, address);
}

static void put_flags(struct buf *out, const struct expr *expr, uint64_t flags)
{
	const char *separator = "";

	for (size_t i = 0; i < expr->table->len && flags && out->len < TEXT_LIMIT; i++) {
		const struct value_name *entry = &expr->table->items[i];

		if ((flags & entry->value) != entry->value)
			continue;
		flags &= ~entry->value;
		buf_puts(out, separator);
		buf_puts(out, entry->name);
		separator = expr->text;
	}
	if (flags) {
		buf_puts(out, separator);
		put_0x(out, flags);
	}
}

static void put_symbolic(struct buf *out, const struct name_table *table, uint64_t value)
{
	size_t i = 0;

	while (i < table->len && table->items[i].value != value)
		i++;
	/* The kernel takes an empty name for no match. */
	if (i < table->len && *table->items[i].name)
		buf_puts(out, table->items[i].name);
	else
		put_0x(out, value);
}

static void put_dump(struct evaluation *run, const struct expr *expr, struct buf *out)
{
	struct bytes data = expr_bytes(run, expr->a);
	int64_t count = expr_number(run, expr->b);
	size_t size = expr->value, len = MAX(count, 0) * size;

	if ((uint64_t)MAX(count, 0) > data.len / size) {
		run->failed = true;
		return;
	}
	if (expr->op != OP_ARRAY) {
		buf_put_hex_bytes(out, (struct bytes){ data.data, len },
				  expr->op == OP_HEX ? " " : "");
		return;
	}
	buf_putc(out, '{');
	for (size_t at = 0; at < len; at += size) {
		buf_puts(out, at ? "," : "");
		put_0x(out,
		       load_number(data.data + at, size, trace_swaps(run->event->type->trace)));
	}
	buf_putc(out, '}');
}

/* The text of one of the kernel's __print macros, or of a literal. */
static void put_made_text(struct evaluation *run, const struct expr *expr, struct buf *out)
{
	struct bytes mask;

	switch (expr->op) {
	case OP_LITERAL:
		buf_puts(out, expr->text);
		break;
	case OP_FLAGS:
		put_flags(out, expr, expr_number(run, expr->a));
		break;
	case OP_SYMBOLIC:
		put_symbolic(out, expr->table, expr_number(run, expr->a));
		break;
	case OP_BITMASK:
		mask = expr_bytes(run, expr->a);
		run->failed |= !put_bitmap(out, mask, mask.len * 8, run->event->type->trace);
		break;
	default:
		put_dump(run, expr, out);
	}
}

static struct bytes until_nul(struct bytes text)
{
	return (struct bytes){ text.data, strnlen((const char *)text.data, text.len) };
}

static void put_text(struct printer *printer, const struct spec *spec, const struct expr *expr,
		     struct buf *out)
{
	struct evaluation *run = &printer->run;

	expr = expr_chosen(run, expr);
	if (expr->kind == KIND_BYTES) {
		spec_put_text(out, spec, until_nul(expr_bytes(run, expr)), false);
	} else if (expr->kind == KIND_TEXT) {
		put_made_text(run, expr, &printer->scratch);
		spec_put_text(out, spec, buf_bytes(&printer->scratch), true);
	} else {
		const struct trace *trace = run->event->type->trace;
		uint64_t address = expr_number(run, expr) & size_mask(trace->long_size);
		const char *text = kernel_string(trace, address);

		run->failed |= !text;
		if (text)
			spec_put_text(out, spec, bytes_of(text), false);
		else
			put_0x(out, address);
	}
}

static void put_data(struct printer *printer, const struct spec *spec, struct bytes data,
		     struct buf *out)
{
	/* For bytes and bitmaps the width is a count. */
	bool padded = !strchr("hba", *spec->extension);

	printer->run.failed |= !pointer_put_data(padded ? &printer->scratch : out, spec, data,
						 printer->run.event->type->trace);
	if (padded)
		spec_put_text(out, spec, buf_bytes(&printer->scratch), true);
}

/* A probe that could not read its string stores no bytes, not even a NUL. */
static void put_probe_string(struct buf *out, struct bytes text)
{
	if (!text.len) {
		buf_puts(out, "(fault)");
		return;
	}
	buf_putc(out, '"');
	escape_terminal(out, until_nul(text));
	buf_putc(out, '"');
}

void put_piece(struct printer *printer, const struct piece *piece, struct buf *out)
{
	struct evaluation *run = &printer->run;
	struct spec spec = piece->spec;
	uint8_t character;

	printer->scratch.len = 0;
	if (piece->width)
		spec_set_width(&spec, expr_number(run, piece->width));
	if (piece->precision)
		spec_set_precision(&spec, expr_number(run, piece->precision));
	switch (piece->kind) {
	case PIECE_NUMBER:
		spec_put_number(out, &spec, expr_number(run, piece->value));
		break;
	case PIECE_CHARACTER:
		character = expr_number(run, piece->value);
		spec.precision = SPEC_ABSENT;
		spec_put_text(out, &spec, (struct bytes){ &character, 1 }, false);
		break;
	case PIECE_TEXT:
		put_text(printer, &spec, piece->value, out);
		break;
	case PIECE_ADDRESS:
		spec_put_address(out, spec, expr_number(run, piece->value));
		break;
	case PIECE_SYMBOL:
		printer_symbol(printer, expr_number(run, piece->value), piece->symbol_style,
			       &printer->scratch);
		spec_put_text(out, &spec, buf_bytes(&printer->scratch), true);
		break;
	case PIECE_DATA:
		put_data(printer, &spec, expr_bytes(run, piece->value), out);
		break;
	case PIECE_PROBE_STRING:
		put_probe_string(out, expr_bytes(run, piece->value));
		break;
	case PIECE_USER_CODE:
		put_user_code(out, run->event, expr_number(run, piece->value), piece->symbol_style);
		break;
	case PIECE_RAW_ARRAY:
		buf_puts(out, "ARRAY[");
		buf_put_hex_bytes(out, expr_bytes(run, piece->value), ", ");
		buf_putc(out, ']');
		break;
	default:
		run->failed = true;
	}
}

#include "plugins/table.h"

#include <math.h>

#include "lib/base/digits.h"
#include "lib/base/escape.h"
#include "lib/base/units.h"

static struct bytes string_of(const json_t *value)
{
	return (struct bytes){ (const uint8_t *)json_string_value(value),
			       json_string_length(value) };
}

static void put_text_cell(struct buf *out, const json_t *value, enum cell_kind kind)
{
	json_int_t number =
		json_is_real(value) ? llround(json_real_value(value)) : json_integer_value(value);
	uint64_t size = number < 0 ? -(uint64_t)number : (uint64_t)number;

	if (json_is_string(value))
		escape_terminal(out, string_of(value));
	else if (json_is_boolean(value))
		buf_puts(out, json_is_true(value) ? "yes" : "no");
	else if (!json_is_number(value))
		buf_puts(out, kind == CELL_TEXT ? "" : "-");
	else if (kind == CELL_PERCENT)
		buf_printf(out, "%.1f%%", json_number_value(value));
	else if (kind == CELL_TEXT || kind == CELL_NUMBER)
		buf_put_signed(out, number);
	else
		buf_printf(out, "%s%s", number < 0 ? "-" : "",
			   (kind == CELL_COUNT	    ? human_count(size)
			    : kind == CELL_DURATION ? human_duration(size)
			    : kind == CELL_TIME	    ? human_seconds(size)
						    : human_size(size))
				   .text);
}

/* In characters. Escaping has left only whole UTF-8. */
static size_t width_of(const struct buf *text)
{
	size_t width = 0;

	for (size_t i = 0; i < text->len; i++)
		width += (text->data[i] & 0xc0) != 0x80;
	return width;
}

/* Line 0 is the headings. */
static void set_cell(struct buf *cell, const struct table_column *column, const json_t *rows,
		     size_t line)
{
	cell->len = 0;
	if (line)
		put_text_cell(cell, json_object_get(json_array_get(rows, line - 1), column->key),
			      column->kind);
	else
		buf_puts(cell, column->heading);
}

/* Not with libsmartcols, which Debian lacks as a static library. */
static void put_text(struct buf *out, const struct table_column *columns, const json_t *rows)
{
	size_t lines = json_array_size(rows) ? json_array_size(rows) + 1 : 0;
	VEC(size_t) widths = {};
	struct buf cell = {};

	for (const struct table_column *column = columns; column->key; column++) {
		size_t widest = 0;

		for (size_t line = 0; column->heading && line < lines; line++) {
			set_cell(&cell, column, rows, line);
			widest = MAX(widest, width_of(&cell));
		}
		vec_push(&widths, widest);
	}
	for (size_t line = 0; line < lines; line++) {
		size_t start = out->len;

		for (size_t i = 0; i < widths.len; i++) {
			if (!columns[i].heading)
				continue;
			set_cell(&cell, &columns[i], rows, line);

			size_t spare = widths.items[i] - width_of(&cell);
			size_t before = columns[i].kind == CELL_TEXT ? 0 : spare;

			buf_fill(out, ' ', before);
			buf_put(out, cell.data, cell.len);
			buf_fill(out, ' ', spare - before + 2);
		}
		while (out->len > start && out->data[out->len - 1] == ' ')
			out->len--;
		buf_putc(out, '\n');
	}
	buf_free(&cell);
	vec_free(&widths);
}

static void put_csv_cell(struct buf *out, const json_t *value)
{
	if (json_is_string(value)) {
		escape_csv(out, string_of(value));
	} else if (value && !json_is_null(value)) {
		struct buf text = {};

		json_put_line(&text, json_incref((json_t *)value));
		text.len--;
		if (json_is_number(value))
			buf_put(out, text.data, text.len);
		else
			escape_csv(out, buf_bytes(&text));
		buf_free(&text);
	}
}

static void put_csv(struct buf *out, const struct table_column *columns, const json_t *rows)
{
	for (const struct table_column *column = columns; column->key; column++) {
		escape_csv(out, bytes_of(column->key));
		buf_putc(out, column[1].key ? ',' : '\n');
	}
	for (size_t i = 0; i < json_array_size(rows); i++) {
		for (const struct table_column *column = columns; column->key; column++) {
			put_csv_cell(out, json_object_get(json_array_get(rows, i), column->key));
			buf_putc(out, column[1].key ? ',' : '\n');
		}
	}
}

void table_put(struct buf *out, const struct table_column *columns, const json_t *rows,
	       enum result_format format)
{
	if (format == FORMAT_TEXT)
		put_text(out, columns, rows);
	else if (format == FORMAT_CSV)
		put_csv(out, columns, rows);
	else
		for (size_t i = 0; i < json_array_size(rows); i++)
			json_put_line(out, json_incref(json_array_get(rows, i)));
}

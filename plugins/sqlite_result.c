#include "plugins/sqlite_result.h"

#include <math.h>

#include "lib/base/digits.h"
#include "lib/base/escape.h"
#include "plugins/sqlite_names.h"
#include "plugins/sqlite_rows.h"

#define FLUSH_SIZE (64 << 10)
/* Aligning columns takes all their rows, so long text comes in pages, each with its heading. */
#define PAGE_CELLS 50000
#define PAGE_BYTES (4 << 20)

struct result {
	sqlite3_stmt *statement;
	enum result_format format;
	struct strings names;
	VEC(bool) is_unsigned;
	struct buf out, cell;
	uint64_t rows;

	struct table_column *columns;
	struct strings headings;
	json_t *page;
	size_t page_bytes;
	bool has_paged;
};

enum cell {
	IS_NULL,
	IS_NUMBER,
	IS_TEXT,
};

/* Leaves the cell's text in self->cell. */
static enum cell read_cell(struct result *self, int column)
{
	sqlite3_stmt *statement = self->statement;
	int type = sqlite3_column_type(statement, column);

	self->cell.len = 0;
	if (type == SQLITE_NULL)
		return IS_NULL;
	if (type == SQLITE_INTEGER) {
		if (self->is_unsigned.items[column])
			buf_put_unsigned(&self->cell, sqlite3_column_int64(statement, column));
		else
			buf_put_signed(&self->cell, sqlite3_column_int64(statement, column));
		return IS_NUMBER;
	}

	bool is_number = type == SQLITE_FLOAT && isfinite(sqlite3_column_double(statement, column));
	struct bytes value = { sqlite3_column_blob(statement, column), 0 };

	value.len = sqlite3_column_bytes(statement, column);
	if (type == SQLITE_BLOB)
		buf_put_hex_bytes(&self->cell, value, "");
	else
		buf_put(&self->cell, value.data, value.len);
	return is_number ? IS_NUMBER : IS_TEXT;
}

static void put_object(struct result *self)
{
	struct buf *out = &self->out;

	for (size_t i = 0; i < self->names.len; i++) {
		enum cell kind = read_cell(self, (int)i);

		buf_putc(out, i ? ',' : '{');
		escape_json(out, bytes_of(self->names.items[i]));
		buf_putc(out, ':');
		if (kind == IS_TEXT)
			escape_json(out, buf_bytes(&self->cell));
		else
			buf_puts(out, kind == IS_NULL ? "null" : buf_string(&self->cell));
	}
	buf_putc(out, '}');
}

static void put_csv_row(struct result *self)
{
	for (size_t i = 0; i < self->names.len; i++) {
		if (read_cell(self, (int)i) == IS_TEXT)
			escape_csv(&self->out, buf_bytes(&self->cell));
		else
			buf_put(&self->out, self->cell.data, self->cell.len);
		buf_putc(&self->out, i + 1 < self->names.len ? ',' : '\n');
	}
}

static void put_page(struct result *self)
{
	if (self->has_paged)
		buf_putc(&self->out, '\n');
	table_put(&self->out, self->columns, self->page, FORMAT_TEXT);
	json_array_clear(self->page);
	self->page_bytes = 0;
	self->has_paged = true;
}

static void add_to_page(struct result *self)
{
	json_t *row = json_object();

	if (json_array_size(self->page) * self->names.len >= PAGE_CELLS ||
	    self->page_bytes >= PAGE_BYTES)
		put_page(self);

	size_t row_bytes = 0;

	for (size_t i = 0; i < self->names.len; i++) {
		enum cell kind = read_cell(self, (int)i);

		if (kind == IS_NULL)
			buf_putc(&self->cell, '-');
		else
			self->columns[i].kind = kind == IS_NUMBER ? CELL_NUMBER : CELL_TEXT;
		json_object_set_new(row, self->columns[i].key, json_traced(buf_bytes(&self->cell)));
		row_bytes += self->cell.len;
	}
	json_array_append_new(self->page, row);
	self->page_bytes =
		MAX(self->page_bytes + row_bytes, row_bytes * json_array_size(self->page));
}

static void start(struct result *self)
{
	size_t count = sqlite3_column_count(self->statement);

	self->columns = mem_zalloc(count + 1, sizeof(*self->columns));
	self->page = json_array();
	for (int i = 0; i < (int)count; i++) {
		const char *type = sqlite3_column_decltype(self->statement, i);

		sql_unique_name(&self->names,
				mem_check((void *)sqlite3_column_name(self->statement, i)));
		vec_push(&self->is_unsigned, type && !strcmp(type, SQL_UNSIGNED));
		self->cell.len = 0;
		escape_terminal(&self->cell, bytes_of(self->names.items[i]));
		sql_unique_name(&self->headings, buf_string(&self->cell));
		self->columns[i].key = self->columns[i].heading = self->headings.items[i];
	}
	if (self->format == FORMAT_JSON)
		buf_puts(&self->out, "{\"columns\":[");
	for (size_t i = 0; i < count; i++) {
		bool last = i + 1 == count;

		if (self->format == FORMAT_JSON) {
			escape_json(&self->out, bytes_of(self->names.items[i]));
			buf_puts(&self->out, last ? "],\"rows\":[" : ",");
		} else if (self->format == FORMAT_CSV) {
			escape_csv(&self->out, bytes_of(self->names.items[i]));
			buf_putc(&self->out, last ? '\n' : ',');
		}
	}
}

static void put_row(struct result *self)
{
	if (self->format == FORMAT_TEXT) {
		add_to_page(self);
	} else if (self->format == FORMAT_CSV) {
		put_csv_row(self);
	} else if (self->format == FORMAT_JSON) {
		buf_puts(&self->out, self->rows ? "," : "");
		put_object(self);
	} else {
		put_object(self);
		buf_putc(&self->out, '\n');
	}
	self->rows++;
}

static int finish(struct result *self, struct error *err)
{
	if (self->format == FORMAT_JSON)
		buf_puts(&self->out, "]}\n");
	else if (self->format == FORMAT_TEXT && self->rows)
		put_page(self);
	else if (self->format == FORMAT_TEXT)
		note("the query gave no rows");
	return result_flush(&self->out, err);
}

int sql_result_write(sqlite3_stmt *statement, enum result_format format, struct error *err)
{
	struct result self = { statement, format, .rows = 0 };
	int code = sqlite3_step(statement), result = 0;

	start(&self);
	for (; code == SQLITE_ROW && !result; code = sqlite3_step(statement)) {
		put_row(&self);
		if (self.out.len >= FLUSH_SIZE)
			result = result_flush(&self.out, err);
	}
	if (!result && code != SQLITE_DONE)
		result = fail(err, "the query failed: %s",
			      sqlite3_errmsg(sqlite3_db_handle(statement)));
	if (!result)
		result = finish(&self, err);
	strings_free(&self.names);
	strings_free(&self.headings);
	vec_free(&self.is_unsigned);
	buf_free(&self.out);
	buf_free(&self.cell);
	free(self.columns);
	json_decref(self.page);
	return result;
}

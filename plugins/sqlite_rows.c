#include "plugins/sqlite_rows.h"

#include "lib/base/digits.h"
#include "lib/base/escape.h"
#include "lib/trace/frames.h"
#include "plugins/sqlite_names.h"

static bool has_symbol_column(const struct field *field, const struct event_type *type)
{
	return field->kind != FIELD_STRING && (field->is_symbol || field_is_user_code(type, field));
}

static bool has_text_column(const struct event_type *type)
{
	return type->role == ROLE_BPRINT;
}

static const char *column_type(const struct field *field)
{
	if (field->kind == FIELD_NUMBER && !field->is_kernel_string)
		return field->size == 8 && !field->is_signed ? SQL_UNSIGNED : "INTEGER";
	return field->kind == FIELD_ARRAY && field->element_size == 1 ? "BLOB" : "TEXT";
}

static void add_column(struct sql_columns *columns, const char *name, const char *suffix,
		       const char *type)
{
	static const char *const common[] = { "ts",   "cpu",	 "pid",	     "comm",
					      "host", "wall_ns", "instance", "rowid" };
	const char *prefix = "";

	for (size_t i = 0; i < COUNT_OF(common); i++)
		if (!strcasecmp(name, common[i]))
			prefix = "field_";

	char *whole = mem_printf("%s%s%s", prefix, name, suffix);

	sql_unique_name(&columns->names, whole);
	vec_push(&columns->types, type);
	free(whole);
}

void sql_columns_of(struct sql_columns *columns, const struct event_type *type)
{
	for (unsigned i = type->common_count; i < type->field_count; i++) {
		const struct field *field = &type->fields[i];

		add_column(columns, field->name, "", column_type(field));
		if (has_symbol_column(field, type))
			add_column(columns, field->name, "_sym", "TEXT");
	}
	if (has_text_column(type))
		add_column(columns, "text", "", "TEXT");
}

void sql_columns_free(struct sql_columns *columns)
{
	strings_free(&columns->names);
	vec_free(&columns->types);
}

static void bind_scratch(sqlite3_stmt *statement, int place, struct buf *scratch)
{
	sqlite3_bind_text(statement, place, buf_string(scratch), (int)scratch->len,
			  SQLITE_TRANSIENT);
}

void sql_bind_text(sqlite3_stmt *statement, int place, struct bytes text, struct buf *scratch)
{
	scratch->len = 0;
	escape_utf8(scratch, text);
	bind_scratch(statement, place, scratch);
}

static void bind_number(sqlite3_stmt *statement, int place, const struct field *field,
			const struct event *event, struct buf *scratch)
{
	uint64_t value = field_number(field, event);

	if (!field->is_kernel_string) {
		sqlite3_bind_int64(statement, place, (int64_t)value);
		return;
	}
	value = field_unsigned(field, event);

	const char *text = map_get(&event->type->trace->strings, value);

	if (text) {
		sql_bind_text(statement, place, bytes_of(text), scratch);
	} else if (value) {
		scratch->len = 0;
		buf_puts(scratch, "0x");
		buf_put_hex(scratch, value);
		bind_scratch(statement, place, scratch);
	} else {
		sqlite3_bind_null(statement, place);
	}
}

static const char *name_at(const struct field *field, const struct event *event, uint64_t address)
{
	return frame_name(event, address & size_mask(field->element_size));
}

/* As JSON. Numbers are signed, as in a column: SQLite would round a larger one to a real. */
static void bind_array(sqlite3_stmt *statement, int place, const struct field *field,
		       const struct event *event, bool as_names, struct buf *scratch)
{
	struct bytes array = field_bytes(field, event);
	uint64_t frames[STACK_DEPTH_LIMIT];
	bool is_stack = event_type_is_stack(event->type);
	size_t count = is_stack ? event_stack(event, frames) : array.len / field->element_size;

	scratch->len = 0;
	buf_putc(scratch, '[');
	for (size_t i = 0; i < count; i++) {
		uint64_t value = is_stack ? frames[i] : field_element(field, array, i);
		const char *name = as_names ? name_at(field, event, value) : nullptr;

		buf_puts(scratch, i ? "," : "");
		if (name)
			escape_json(scratch, bytes_of(name));
		else if (as_names)
			buf_puts(scratch, "null");
		else
			buf_put_signed(scratch, (int64_t)value);
	}
	buf_putc(scratch, ']');
	bind_scratch(statement, place, scratch);
}

static void bind_field(sqlite3_stmt *statement, int place, const struct field *field,
		       const struct event *event, struct buf *scratch)
{
	if (field->kind == FIELD_NUMBER) {
		bind_number(statement, place, field, event, scratch);
	} else if (field->kind == FIELD_STRING) {
		struct bytes text = field_string(field, event);

		/* The kernel adds one to every marker. */
		if (event->type->role == ROLE_MARKER)
			text = bytes_without_newline(text);
		sql_bind_text(statement, place, text, scratch);
	} else if (field->element_size == 1) {
		struct bytes array = field_bytes(field, event);

		sqlite3_bind_blob(statement, place, array.data, (int)array.len, SQLITE_TRANSIENT);
	} else {
		bind_array(statement, place, field, event, false, scratch);
	}
}

void sql_bind_fields(sqlite3_stmt *statement, int place, const struct event *event,
		     struct printer *printer, struct buf *scratch)
{
	const struct event_type *type = event->type;

	for (unsigned i = type->common_count; i < type->field_count; i++) {
		const struct field *field = &type->fields[i];

		bind_field(statement, place++, field, event, scratch);
		if (!has_symbol_column(field, type))
			continue;
		if (field->kind == FIELD_ARRAY) {
			bind_array(statement, place++, field, event, true, scratch);
			continue;
		}

		const char *name = name_at(field, event, field_number(field, event));

		if (name)
			sql_bind_text(statement, place++, bytes_of(name), scratch);
		else
			sqlite3_bind_null(statement, place++);
	}
	if (has_text_column(type)) {
		scratch->len = 0;
		printer_event(printer, event, scratch);
		bind_scratch(statement, place, scratch);
	}
}

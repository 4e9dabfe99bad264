/* The exports, on traces that the test kernels do not make. */
#include <stdio.h>
#include <sys/mman.h>

#include "lib/base/io.h"
#include "plugins/output.h"
#include "plugins/protobuf.h"
#include "plugins/sqlite_tables.h"
#include "tests/support/script.h"

#include "tests/support/unit.h"

static int add_row(void *context, int count, char **values, char **)
{
	for (int i = 0; i < count; i++)
		buf_printf(context, "%s%c", values[i] ? values[i] : "-", i + 1 < count ? ',' : ';');
	return 0;
}

/* Loads the source, which it closes. */
static void assert_rows(struct source *source, const char *query, const char *expected)
{
	struct sql_tables tables = { .source = source };
	struct buf rows = {};
	struct error err;

	assert_int_equal(sqlite3_open(":memory:", &tables.db), SQLITE_OK);
	if (sql_tables_start(&tables, &err) || sql_tables_load(&tables, &err))
		assert_string_equal(err.text, "");
	sqlite3_exec(tables.db, query, add_row, &rows, nullptr);
	assert_string_equal(sqlite3_errmsg(tables.db), "not an error");
	assert_string_equal(buf_string(&rows), expected);
	sql_tables_free(&tables);
	assert_int_equal(sqlite3_close(tables.db), SQLITE_OK);
	source_close(source);
	buf_free(&rows);
}

static void table_names_never_collide(void **)
{
	static const char *const events[][2] = {
		{ "b", "same" },	  { "a", "SAME" },   { "c", "tasks" }, { "d", "select" },
		{ "sqlite", "sqlite_x" }, { "e", "b_same" }, { "f", "x-y.z" },
	};
	struct source *source = script_open();
	struct trace *trace = script_add_trace(source, 8, false);
	uint8_t record[8];

	for (size_t i = 0; i < COUNT_OF(events); i++)
		script_add(source, script_declare(trace, events[i][0], events[i][1], "", "\"\""),
			   record, sizeof(record));
	assert_rows(source,
		    "SELECT table_name FROM event_types; SELECT count(*) FROM events;"
		    "SELECT ts FROM b_same",
		    "SAME;b_same;c_tasks;select;e_b_same;x_y_z;event_sqlite_sqlite_x_8;7;1;");
}

static void column_names_never_collide(void **)
{
	struct source *source = script_open();
	struct trace *trace = script_add_trace(source, 8, false);
	uint8_t record[] = { [8] = 1, 2, 3, 4, 5 };

	script_add(source,
		   script_declare(trace, "s", "e",
				  "u8 TS:8:1;u8 field_ts:9:1;u8 a:10:1;u8 A:11:1;u8 from:12:1",
				  "\"\""),
		   record, sizeof(record));
	assert_rows(source, "SELECT field_ts, field_ts_2, a, a_2, \"from\" FROM e", "1,2,3,4,5;");
}

static void a_merge_has_the_fields_of_each_kernel(void **)
{
	struct source *source = script_open();
	struct trace *old = script_add_trace(source, 4, true),
		     *new = script_add_trace(source, 8, false);
	uint8_t first[] = { [8] = 0xff, 0xff, 0xff, 0xfe, 7 };
	uint8_t second[] = { [8] = 9, [12] = 3, [15] = 0 };

	json_object_set_new(old->meta, "label", json_string("old"));
	json_object_set_new(new->meta, "label", json_string("new"));
	script_add(source, script_declare(old, "s", "e", "int both:8:4;u8 gone:12:1", "\"\""),
		   first, sizeof(first));
	script_add(source, script_declare(new, "s", "e", "u8 added:8:1;int both:12:4", "\"\""),
		   second, sizeof(second));
	assert_rows(source, "SELECT host, both, gone, added FROM e; SELECT count(*) FROM tasks",
		    "old,-2,7,-;new,3,-,9;2;");
}

static void the_view_of_all_events_takes_any_number_of_tables(void **)
{
	for (int count = 0; count <= 900; count += 900) {
		struct source *source = script_open();
		struct trace *trace = script_add_trace(source, 8, false);
		uint8_t record[8];
		char text[16];

		for (int i = 0; i < count; i++) {
			snprintf(text, sizeof(text), "e%d", i);
			script_add(source, script_declare(trace, "s", text, "", "\"\""), record, 8);
		}
		snprintf(text, sizeof(text), "%d;", count);
		assert_rows(source, "SELECT count(DISTINCT event) FROM events", text);
	}
}

/* Linux 3.9 to 4.1 mark preemption with a bit that the importer takes for another state. */
static void old_kernels_are_preempted_as_perfetto_expects(void **)
{
	static const char fields[] = "char prev_comm[4]:8:4;int prev_pid:12:4;int prev_prio:16:4;"
				     "int prev_state:20:4;char next_comm[4]:24:4;int next_pid:28:4;"
				     "int next_prio:32:4";
	/* Field 4, and 2048. */
	static const uint8_t preempted[] = { 0x20, 0x80, 0x10 };
	struct source *source = script_open();
	struct trace *trace = script_add_trace(source, 4, false);
	struct output_options options = { .fd = memfd_create("out", 0) };
	uint8_t record[36] = { [21] = 1024 >> 8 }, written[1024];
	struct error err;

	script_add(source,
		   script_declare(trace, "sched", "sched_switch", fields,
				  "\"%s\", REC->prev_state & 1024 ? \"+\" : \"\""),
		   record, sizeof(record));
	assert_int_equal(output_named("pftrace", &err)->write(source, &options, &err), 0);

	ssize_t len = io_read(options.fd, written, sizeof(written), 0);

	assert_non_null(memmem(written, MAX(len, 0), preempted, sizeof(preempted)));
	io_close(&options.fd);
	source_close(source);
}

static void protobuf_lengths_are_varints(void **)
{
	static const size_t lengths[] = { 0, 1, 127, 128, 16383, 16384, 2097151, 2097152 };

	for (size_t i = 0; i < COUNT_OF(lengths); i++) {
		struct buf out = {}, expected = {};
		size_t start = protobuf_begin(&out, 1);

		buf_fill(&out, 'x', lengths[i]);
		protobuf_end(&out, start);
		buf_putc(&expected, 0x0a);
		wire_put_varint(&expected, lengths[i]);
		buf_fill(&expected, 'x', lengths[i]);
		assert_int_equal(out.len, expected.len);
		assert_memory_equal(out.data, expected.data, out.len);
		buf_free(&out);
		buf_free(&expected);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(table_names_never_collide),
		cmocka_unit_test(column_names_never_collide),
		cmocka_unit_test(a_merge_has_the_fields_of_each_kernel),
		cmocka_unit_test(the_view_of_all_events_takes_any_number_of_tables),
		cmocka_unit_test(old_kernels_are_preempted_as_perfetto_expects),
		cmocka_unit_test(protobuf_lengths_are_varints),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

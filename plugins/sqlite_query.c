#include "plugins/sqlite_query.h"

#include "lib/base/suggest.h"
#include "lib/base/units.h"
#include "plugins/sqlite_result.h"
#include "plugins/sqlite_tables.h"

/* What follows the start, without a table's or a schema's name before it; or NULL. */
static const char *name_after(const char *message, const char *start)
{
	if (strncmp(message, start, strlen(start)) != 0)
		return nullptr;
	return strrchr(message, '.') ? strrchr(message, '.') + 1 : message + strlen(start);
}

static void explain_table(const struct sql_tables *tables, const char *typed, struct error *err)
{
	struct suggest near = { .typed = typed };

	for (const char *const *name = sql_fixed_tables; *name; name++)
		suggest_offer(&near, *name, *name);
	vec_for_each(table, &tables->catalog.tables) {
		suggest_offer(&near, (*table)->name, (*table)->name);
		if (strchr(typed, ':'))
			suggest_offer(&near, (*table)->event, (*table)->name);
	}
	if (!suggest_append(&near, err))
		error_append(err, "; 'SELECT * FROM event_types' lists the tables of this trace");
}

/* Only the tables that the query names exist. */
static void explain_column(const struct sql_tables *tables, const char *typed, struct error *err)
{
	static const char all[] = "SELECT t.name, c.name, c.cid FROM sqlite_master t, "
				  "pragma_table_info(t.name) c WHERE t.type = 'table'";
	struct suggest near = { .typed = typed };
	struct buf list = {};
	sqlite3_stmt *rows = nullptr;
	char *quoted = mem_printf("\"%s\"", typed);

	sqlite3_prepare_v2(tables->db, all, -1, &rows, nullptr);
	while (rows && sqlite3_step(rows) == SQLITE_ROW) {
		const char *column = (const char *)sqlite3_column_text(rows, 1);

		suggest_offer(&near, column, column);
		if (sqlite3_column_int(rows, 2))
			buf_printf(&list, ", %s", column);
		else
			buf_printf(&list, "\n  %s has %s", sqlite3_column_text(rows, 0), column);
	}
	sqlite3_finalize(rows);
	if (!suggest_append(&near, err) && strstr(tables->query, quoted))
		error_append(err, "; in SQL, text goes in single quotes");
	error_append(err, "%s", buf_string(&list));
	vec_for_each(table, &tables->catalog.tables)
		if ((*table)->exists && !(*table)->has_format)
			error_append(err,
				     "\n  %s never happened, so the trace does not know its fields",
				     (*table)->event);
	buf_free(&list);
	free(quoted);
}

/* The words that the kernel has as names, and that SQL does not take bare. */
static void explain_syntax(const char *message, struct error *err)
{
	const char *word = strchr(message, '"');
	int len = word ? (int)strcspn(++word, "\"") : 0;

	if (len && *word == ':')
		error_append(err, "; a table has the event's name without its system");
	else if (len && sqlite3_keyword_check(word, len))
		error_append(err, "; if %.*s is a name, write it in double quotes", len, word);
}

static int explain(const struct sql_tables *tables, struct error *err)
{
	char *message = mem_strdup(sqlite3_errmsg(tables->db));
	const char *name;

	error_format(err, "the query cannot run: %s", message);
	if ((name = name_after(message, "no such table: ")))
		explain_table(tables, name, err);
	else if ((name = name_after(message, "no such column: ")))
		explain_column(tables, name, err);
	else
		explain_syntax(message, err);
	free(message);
	return -1;
}

/* The next statement, or NULL if only comments are left. */
static int next_statement(const struct sql_tables *tables, const char **rest,
			  sqlite3_stmt **statement, struct error *err)
{
	for (*statement = nullptr; !*statement && **rest;)
		if (sqlite3_prepare_v2(tables->db, *rest, -1, statement, rest))
			return explain(tables, err);
	return 0;
}

/* Later statements can use what earlier ones make, so only the first can be checked. */
static int check(const struct sql_tables *tables, struct error *err)
{
	const char *rest = tables->query;
	sqlite3_stmt *statement;
	int result = next_statement(tables, &rest, &statement, err);

	if (!result && !statement)
		result = fail_usage(err, "the query is empty");
	sqlite3_finalize(statement);
	return result;
}

static bool is_last(const struct sql_tables *tables, const char *rest)
{
	sqlite3_stmt *statement;
	struct error later;
	bool is_empty = !next_statement(tables, &rest, &statement, &later) && !statement;

	sqlite3_finalize(statement);
	return is_empty;
}

static int run(const struct sql_tables *tables, enum result_format format, struct error *err)
{
	const char *rest = tables->query;

	for (;;) {
		sqlite3_stmt *statement;

		if (next_statement(tables, &rest, &statement, err))
			return -1;
		if (is_last(tables, rest)) {
			int result = sqlite3_column_count(statement)
					     ? sql_result_write(statement, format, err)
					     : fail_usage(err, "the query must end with a SELECT");

			sqlite3_finalize(statement);
			return result;
		}
		while (sqlite3_step(statement) == SQLITE_ROW)
			continue;
		if (sqlite3_finalize(statement))
			return explain(tables, err);
	}
}

int sql_query(struct source *source, const char *query, enum result_format format,
	      struct error *err)
{
	struct sql_tables tables = { .source = source, .query = query };
	/* With no name, it is an unlinked file that is made once the cache is full. */
	int code = sqlite3_open_v2("", &tables.db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
				   nullptr);

	if (code) {
		sqlite3_close(tables.db);
		return fail(err, "cannot start a database: %s", sqlite3_errstr(code));
	}
	/* SQLite would take a mistyped name in double quotes for a string. */
	sqlite3_db_config(tables.db, SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
	/* A query reads a trace; it opens no other file. */
	sqlite3_limit(tables.db, SQLITE_LIMIT_ATTACHED, 0);

	/* A stream's formats come with its events. */
	bool failed = sql_tables_start(&tables, err) ||
		      (!source->streaming && check(&tables, err)) ||
		      sql_tables_load(&tables, err) || run(&tables, format, err);

	if (!failed)
		note_loss(&tables.loss, "the table gaps says where");
	sql_tables_free(&tables);
	sqlite3_close(tables.db);
	return failed ? -1 : 0;
}

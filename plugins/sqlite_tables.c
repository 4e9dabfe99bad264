#include "plugins/sqlite_tables.h"

#include <stdarg.h>

#include "lib/base/json.h"
#include "plugins/sqlite_rows.h"

/* Past this many, the tasks that are held go to their table. */
#define TASK_LIMIT (1 << 16)
/* SQLite joins at most 500 SELECTs in one compound. */
#define UNION_LIMIT 400

struct sql_binding {
	struct sql_table *table; /* NULL until the type has been seen */
	bool is_wanted;
	sqlite3_stmt *add;
	unsigned trace_number;
};

/* The events of one task under one name, since it last went to the table. */
struct task_run {
	const struct trace *trace;
	struct task task;
	uint64_t first_ts, last_ts, events;
};

static const struct fixed_table {
	const char *name, *columns;
} fixed_tables[] = {
	{ "event_types", "event TEXT, table_name TEXT, count INTEGER" },
	{ "tasks", "pid INTEGER, tgid INTEGER, comm TEXT, first_ts INTEGER, last_ts INTEGER, "
		   "events INTEGER, host TEXT, UNIQUE (pid, comm, host)" },
	{ "gaps", "ts INTEGER, until INTEGER, cpu INTEGER, lost INTEGER, exact INTEGER, "
		  "damage INTEGER, host TEXT, instance TEXT" },
	{ "provenance", "key TEXT, value, host TEXT" },
};

static int blame(const struct sql_tables *self, struct error *err)
{
	error_format(err, "cannot fill the database: %s", sqlite3_errmsg(self->db));
	if (self->query && sqlite3_errcode(self->db) == SQLITE_FULL)
		error_append(err, "; set TMPDIR to a folder with room, or narrow the trace with "
				  "--from and --to");
	return -1;
}

/* format is sqlite3_mprintf's: %w is a name inside double quotes, and %Q a string. */
static int run(struct sql_tables *self, struct error *err, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	char *text = mem_check(sqlite3_vmprintf(format, arguments));
	int code = sqlite3_exec(self->db, text, nullptr, nullptr, nullptr);

	va_end(arguments);
	sqlite3_free(text);
	return code ? blame(self, err) : 0;
}

static int prepare(struct sql_tables *self, const char *text, sqlite3_stmt **statement,
		   struct error *err)
{
	return sqlite3_prepare_v2(self->db, text, -1, statement, nullptr) ? blame(self, err) : 0;
}

static int insert(struct sql_tables *self, sqlite3_stmt *statement, struct error *err)
{
	sqlite3_step(statement);
	return sqlite3_reset(statement) ? blame(self, err) : 0;
}

static bool is_wanted(const struct sql_tables *self, const char *table)
{
	return !self->query || sql_names(self->query, table);
}

/* The columns that begin the row of every event, with their types or without. */
static const char *common_columns(const struct sql_tables *self, bool typed)
{
	if (self->with_host)
		return typed ? "ts INTEGER, cpu INTEGER, pid INTEGER, comm TEXT, host TEXT, "
			       "wall_ns INTEGER, instance TEXT"
			     : "ts, cpu, pid, comm, host, wall_ns, instance";
	return typed ? "ts INTEGER, cpu INTEGER, pid INTEGER, comm TEXT" : "ts, cpu, pid, comm";
}

static const char *common_places(const struct sql_tables *self)
{
	return self->with_host ? "?, ?, ?, ?, ?, ?, ?" : "?, ?, ?, ?";
}

static void bind_host(struct sql_tables *self, sqlite3_stmt *statement, int place,
		      const struct trace *trace)
{
	sql_bind_text(statement, place, bytes_of(trace_origin(trace)), &self->text);
}

static void bind_instance(struct sql_tables *self, sqlite3_stmt *statement, int place,
			  const struct trace *trace)
{
	sql_bind_text(statement, place, bytes_of(trace_meta(trace, "instance")), &self->text);
}

/* Returns the place after them. */
static int bind_common(struct sql_tables *self, sqlite3_stmt *statement, const struct event *event)
{
	int64_t wall;

	sqlite3_bind_int64(statement, 1, (int64_t)event->ts);
	sqlite3_bind_int64(statement, 2, event->cpu);
	sqlite3_bind_int64(statement, 3, event->task->pid);
	sql_bind_text(statement, 4, bytes_of(event->task->comm), &self->text);
	if (!self->with_host)
		return 5;
	bind_host(self, statement, 5, event->type->trace);
	if (trace_wall_time(event->type->trace, event->ts, &wall))
		sqlite3_bind_int64(statement, 6, wall);
	else
		sqlite3_bind_null(statement, 6);
	bind_instance(self, statement, 7, event->type->trace);
	return 8;
}

/* Two kernels of a merge can give one event different fields. Its table has those of both. */
static int make_table(struct sql_tables *self, struct sql_table *table,
		      const struct sql_columns *columns, struct error *err)
{
	sqlite3_str *text = sqlite3_str_new(nullptr);

	if (!table->exists)
		sqlite3_str_appendf(text, "CREATE TABLE \"%w\" (%s", table->name,
				    common_columns(self, true));
	for (size_t i = 0; i < columns->names.len; i++) {
		const char *name = columns->names.items[i];

		if (sql_has_name(&table->columns, name))
			continue;
		strings_add(&table->columns, name);
		if (table->exists)
			sqlite3_str_appendf(text, "ALTER TABLE \"%w\" ADD \"%w\" %s;", table->name,
					    name, columns->types.items[i]);
		else
			sqlite3_str_appendf(text, ", \"%w\" %s", name, columns->types.items[i]);
	}
	sqlite3_str_appendall(text, table->exists ? ";" : ")");
	table->exists = true;

	char *statements = mem_check(sqlite3_str_finish(text));
	int result = run(self, err, "%s", statements);

	sqlite3_free(statements);
	return result;
}

static int prepare_add(struct sql_tables *self, struct sql_binding *binding,
		       const struct event_type *type, struct error *err)
{
	struct sql_columns columns = {};
	sqlite3_str *text = sqlite3_str_new(nullptr);

	sql_columns_of(&columns, type);
	sqlite3_str_appendf(text, "INSERT INTO \"%w\" (%s", binding->table->name,
			    common_columns(self, false));
	vec_for_each(name, &columns.names)
		sqlite3_str_appendf(text, ", \"%w\"", *name);
	sqlite3_str_appendf(text, ") VALUES (%s", common_places(self));
	for (size_t i = 0; i < columns.names.len; i++)
		sqlite3_str_appendall(text, ", ?");
	sqlite3_str_appendall(text, ")");

	char *statement = mem_check(sqlite3_str_finish(text));
	bool failed = make_table(self, binding->table, &columns, err) ||
		      prepare(self, statement, &binding->add, err);

	binding->table->has_format = true;
	sqlite3_free(statement);
	sql_columns_free(&columns);
	return failed ? -1 : 0;
}

static struct sql_binding *binding_of(struct sql_tables *self, const struct event_type *type)
{
	struct sql_binding *binding = vec_at(&self->bindings, type->serial);

	if (unlikely(!binding->table)) {
		binding->table = sql_catalog_table(&self->catalog, type->full_name);
		binding->is_wanted = is_wanted(self, binding->table->name);
		vec_for_each(trace, &self->source->traces)
			if (*trace == type->trace)
				binding->trace_number = trace - self->source->traces.items;
	}
	return binding;
}

static int put_task(struct sql_tables *self, const struct task_run *task, struct error *err)
{
	sqlite3_stmt *add = self->add_task;

	sqlite3_bind_int64(add, 1, task->task.pid);
	sqlite3_bind_int64(add, 2, task->task.tgid);
	sql_bind_text(add, 3, bytes_of(task->task.comm), &self->text);
	sqlite3_bind_int64(add, 4, (int64_t)task->first_ts);
	sqlite3_bind_int64(add, 5, (int64_t)task->last_ts);
	sqlite3_bind_int64(add, 6, (int64_t)task->events);
	bind_host(self, add, 7, task->trace);
	return insert(self, add, err);
}

static int put_tasks(struct sql_tables *self, struct error *err)
{
	map_for_each(entry, &self->tasks)
		if (put_task(self, entry->value, err))
			return -1;
	map_free_values(&self->tasks, free);
	return 0;
}

static int count_task(struct sql_tables *self, const struct sql_binding *binding,
		      const struct event *event, struct error *err)
{
	if (self->tasks.len >= TASK_LIMIT && put_tasks(self, err))
		return -1;

	uint64_t key = (uint64_t)binding->trace_number << 32 | (uint32_t)event->task->pid;
	struct task_run *task = map_obtain(&self->tasks, key, sizeof(*task));

	if (!task->events || memcmp(&task->task, event->task, sizeof(task->task)) != 0) {
		if (task->events && put_task(self, task, err))
			return -1;
		*task = (struct task_run){ event->type->trace, *event->task,
					   .first_ts = event->ts };
	}
	task->last_ts = event->ts;
	task->events++;
	return 0;
}

static int put_gap(struct sql_tables *self, const struct event *event, struct error *err)
{
	struct gap gap = gap_from_record(event->data);
	sqlite3_stmt *add = self->add_gap;

	loss_add(&self->loss, event);
	if (!add)
		return 0;
	sqlite3_bind_int64(add, 1, (int64_t)event->ts);
	sqlite3_bind_int64(add, 2, (int64_t)gap.until);
	sqlite3_bind_int64(add, 3, event->cpu);
	if (gap.lost == GAP_UNCOUNTED)
		sqlite3_bind_null(add, 4);
	else
		sqlite3_bind_int64(add, 4, (int64_t)gap.lost);
	sqlite3_bind_int64(add, 5, gap.exact);
	sqlite3_bind_int64(add, 6, gap.damage);
	bind_host(self, add, 7, event->type->trace);
	bind_instance(self, add, 8, event->type->trace);
	return insert(self, add, err);
}

static int put_event(struct sql_tables *self, const struct event *event, struct error *err)
{
	struct sql_binding *binding = binding_of(self, event->type);

	binding->table->rows++;
	if (self->add_task && count_task(self, binding, event, err))
		return -1;
	if (self->add_event) {
		sqlite3_bind_text(self->add_event, bind_common(self, self->add_event, event),
				  binding->table->event, -1, SQLITE_STATIC);
		if (insert(self, self->add_event, err))
			return -1;
	}
	if (!binding->is_wanted)
		return 0;
	if (!binding->add && prepare_add(self, binding, event->type, err))
		return -1;
	sql_bind_fields(binding->add, bind_common(self, binding->add, event), event, self->printer,
			&self->text);
	return insert(self, binding->add, err);
}

static int take(void *context, const struct batch *batch, struct error *err)
{
	batch_for_each(event, batch)
		if ((event_is_gap(event) ? put_gap : put_event)(context, event, err))
			return -1;
	return 0;
}

static int put_provenance(struct sql_tables *self, const struct trace *trace, struct error *err)
{
	sqlite3_stmt *add;
	const char *key;
	json_t *value;
	int result = prepare(self, "INSERT INTO provenance VALUES (?, json_extract(?, '$'), ?)",
			     &add, err);

	json_object_foreach(trace->meta, key, value)
	{
		if (result)
			break;
		sql_bind_text(add, 1, bytes_of(key), &self->text);
		self->text.len = 0;
		json_put_line(&self->text, json_incref(value));
		sqlite3_bind_text(add, 2, self->text.data, (int)self->text.len, SQLITE_TRANSIENT);
		bind_host(self, add, 3, trace);
		result = insert(self, add, err);
	}
	sqlite3_finalize(add);
	return result;
}

static int put_event_types(struct sql_tables *self, struct error *err)
{
	vec_for_each(table, &self->catalog.tables)
		if ((*table)->rows &&
		    run(self, err, "INSERT INTO event_types VALUES (%Q, %Q, %llu)", (*table)->event,
			(*table)->name, (unsigned long long)(*table)->rows))
			return -1;
	return 0;
}

/* A file has every table, so there the list of all events takes no room. */
static int make_events_view(struct sql_tables *self, struct error *err)
{
	const char *common = common_columns(self, false);
	sqlite3_str *text = sqlite3_str_new(nullptr);
	size_t count = 0;

	sqlite3_str_appendf(text, "CREATE VIEW events (%s, event) AS SELECT * FROM (", common);
	vec_for_each(table, &self->catalog.tables) {
		if (!(*table)->exists)
			continue;
		if (count)
			sqlite3_str_appendall(text, count % UNION_LIMIT
							    ? " UNION ALL "
							    : ") UNION ALL SELECT * FROM (");
		sqlite3_str_appendf(text, "SELECT %s, %Q FROM \"%w\"", common, (*table)->event,
				    (*table)->name);
		count++;
	}
	if (!count)
		sqlite3_str_appendf(text, "SELECT 0, 0, 0, '', %s'' WHERE 0",
				    self->with_host ? "'', 0, '', " : "");

	char *statement = mem_check(sqlite3_str_finish(text));
	int result = run(self, err, "%s)", statement);

	sqlite3_free(statement);
	return result;
}

static int make_events_table(struct sql_tables *self, struct error *err)
{
	char *add = mem_printf("INSERT INTO events VALUES (%s, ?)", common_places(self));
	bool failed = run(self, err, "CREATE TABLE events (%s, event TEXT)",
			  common_columns(self, true)) ||
		      prepare(self, add, &self->add_event, err);

	free(add);
	return failed ? -1 : 0;
}

/* A query may ask about an event that never happened, and the answer is no rows. */
static int make_named_tables(struct sql_tables *self, struct error *err)
{
	vec_for_each(trace, &self->source->traces) {
		vec_for_each(type, &(*trace)->types) {
			struct sql_binding *binding =
				(*type)->role == ROLE_GAP ? nullptr : binding_of(self, *type);

			if (!binding || !binding->is_wanted || binding->add)
				continue;
			event_type_parse(*type);
			if (prepare_add(self, binding, *type, err))
				return -1;
		}
	}
	vec_for_each(table, &self->catalog.tables)
		if (!(*table)->exists && is_wanted(self, (*table)->name) &&
		    make_table(self, *table, &(struct sql_columns){}, err))
			return -1;
	return 0;
}

static bool wants_type(void *context, struct event_type *type)
{
	const struct sql_tables *self = context;

	return type->serial >= self->bindings.len || !self->bindings.items[type->serial].table ||
	       self->bindings.items[type->serial].is_wanted;
}

int sql_tables_start(struct sql_tables *self, struct error *err)
{
	struct source_hints *hints = &self->source->hints;

	vec_for_each(trace, &self->source->traces)
		self->with_host |= *trace_meta(*trace, "label") || *trace_meta(*trace, "instance");
	self->printer = printer_new();
	sql_catalog_fill(&self->catalog, self->source);
	/* No journal, as a database that fails is thrown away. The cache also bounds sorting. */
	if (run(self, err,
		"PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -16384;"
		"PRAGMA temp_store = FILE; BEGIN"))
		return -1;
	for (const struct fixed_table *table = fixed_tables;
	     table < fixed_tables + COUNT_OF(fixed_tables); table++)
		if (is_wanted(self, table->name) &&
		    run(self, err, "CREATE TABLE %s (%s)", table->name, table->columns))
			return -1;
	if (is_wanted(self, "gaps") &&
	    prepare(self, "INSERT INTO gaps VALUES (?, ?, ?, ?, ?, ?, ?, ?)", &self->add_gap, err))
		return -1;
	if (is_wanted(self, "tasks") &&
	    prepare(self,
		    "INSERT INTO tasks VALUES (?, nullif(?, 0), ?, ?, ?, ?, ?) "
		    "ON CONFLICT (pid, comm, host) DO UPDATE SET "
		    "tgid = coalesce(excluded.tgid, tgid), first_ts = min(first_ts, "
		    "excluded.first_ts),"
		    "last_ts = max(last_ts, excluded.last_ts), events = events + excluded.events",
		    &self->add_task, err))
		return -1;
	if (!self->query)
		return 0;
	if ((is_wanted(self, "events") && make_events_table(self, err)) ||
	    make_named_tables(self, err))
		return -1;
	if (!hints->wants && !self->add_event && !self->add_task &&
	    !is_wanted(self, "event_types")) {
		hints->wants = wants_type;
		hints->context = self;
	}
	return 0;
}

int sql_tables_load(struct sql_tables *self, struct error *err)
{
	if (source_each(self->source, take, self, err) || put_tasks(self, err))
		return -1;
	vec_for_each(trace, &self->source->traces)
		if (is_wanted(self, "provenance") && put_provenance(self, *trace, err))
			return -1;
	if (is_wanted(self, "event_types") && put_event_types(self, err))
		return -1;
	if (self->query ? make_named_tables(self, err) : make_events_view(self, err))
		return -1;
	return run(self, err, "COMMIT");
}

void sql_tables_free(struct sql_tables *self)
{
	if (self->source->hints.context == self)
		self->source->hints.wants = nullptr;
	vec_for_each(binding, &self->bindings)
		sqlite3_finalize(binding->add);
	sqlite3_finalize(self->add_event);
	sqlite3_finalize(self->add_gap);
	sqlite3_finalize(self->add_task);
	vec_free(&self->bindings);
	map_free_values(&self->tasks, free);
	sql_catalog_free(&self->catalog);
	printer_free(self->printer);
	buf_free(&self->text);
}

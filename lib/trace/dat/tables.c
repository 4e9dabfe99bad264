#include "lib/trace/dat/tables.h"

#include "lib/base/json.h"
#include "lib/trace/dat/latency.h"
#include "lib/trace/names.h"

#define TASK_LIMIT (1 << 22)
#define TASK_COST 128

/* The text of a section that has its length first. */
static struct wire open_text(const struct dat_file *file, enum dat_id id, struct buf *room)
{
	struct wire in = dat_unpack(file, file->sections[id], room);
	bool is_absent = !in.bad && !wire_left(&in);
	struct wire text = wire_over(dat_sized(file, &in, id == DAT_TASKS ? 8 : 4));

	text.bad = in.bad && !is_absent;
	return text;
}

static void load_symbols(struct dat_tables *tables)
{
	struct symbols *symbols = &tables->symbols;
	struct buf room = {};
	struct wire text = open_text(tables->file, DAT_KALLSYMS, &room);
	size_t kept = 0;

	while (wire_left(&text) && !tables->file->is_of_last_boot) {
		struct bytes line = wire_line(&text);

		if (!trace_spend(tables->trace, SYMBOL_COST + line.len))
			break;
		symbols_add_kallsyms_line(symbols, line);
	}
	symbols_measure(symbols);
	vec_for_each(symbol, &symbols->list)
		if (*symbol->name != *DAT_END_SYMBOL || strcmp(symbol->name, DAT_END_SYMBOL) != 0)
			symbols->list.items[kept++] = *symbol;
	symbols->list.len = kept;
	tables->symbols_damaged = text.bad;
	buf_free(&room);
}

static const struct symbols *fetch_symbols(void *context)
{
	struct dat_tables *tables = context;

	if (!tables->symbols_loaded) {
		pthread_mutex_lock(&tables->loading);
		if (!tables->symbols_loaded)
			load_symbols(tables);
		tables->symbols_loaded = true;
		pthread_mutex_unlock(&tables->loading);
	}
	return &tables->symbols;
}

void dat_tables_need_symbols(struct dat_tables *tables)
{
	fetch_symbols(tables);
	if (tables->symbols_damaged)
		source_damage(tables->file->source, "the kernel's symbols are damaged");
	tables->symbols_damaged = false;
}

void dat_tables_name_task(struct dat_tables *tables, int32_t pid, struct bytes comm)
{
	if (map_get(&tables->tasks, (uint32_t)pid) || tables->tasks.len >= TASK_LIMIT)
		return;

	struct task task = task_make(pid, 0, comm);

	map_put(&tables->tasks, (uint32_t)pid, mem_dup(&task, sizeof(task)));
}

static void read_tasks(struct dat_tables *tables, struct buf *room)
{
	struct wire text = open_text(tables->file, DAT_TASKS, room);

	dat_tables_name_task(tables, 0, bytes_of("<idle>"));
	while (wire_left(&text) && trace_spend(tables->trace, TASK_COST)) {
		struct bytes line = wire_line(&text);
		char copy[64] = "", *name;

		memcpy(copy, line.data, MIN(line.len, sizeof(copy) - 1));

		long pid = strtol(copy, &name, 10);

		if (name != copy && *name == ' ' && strcmp(name + 1, "<...>") != 0)
			dat_tables_name_task(tables, (int32_t)pid, bytes_of(name + 1));
	}
	if (text.bad)
		source_damage(tables->file->source, "the names of tasks are damaged");
}

static void declare(void *context, const char *system, struct bytes text)
{
	struct dat_tables *tables = context;
	struct error ignored;

	if (trace_spend(tables->trace, 0))
		tables->bad_formats += !trace_declare(tables->trace, system, text, &ignored);
}

static void read_formats(struct dat_tables *tables, struct buf *room)
{
	const struct dat_file *file = tables->file;

	for (enum dat_id id = DAT_FTRACE_FORMATS; id <= DAT_EVENT_FORMATS; id++) {
		struct wire in = dat_unpack(file, file->sections[id], room);

		dat_walk_formats(file, &in, id, declare, tables);
		tables->bad_formats += in.bad;
	}
	if (tables->bad_formats)
		source_damage(file->source, "some event formats are damaged");
	vec_for_each(buffer, &file->buffers)
		if (buffer->is_text)
			latency_declare(tables->trace);
}

static void read_strings(struct dat_tables *tables, struct buf *room)
{
	struct wire text = open_text(tables->file, DAT_PRINTK, room);

	trace_add_printk_formats(tables->trace, wire_take(&text, wire_left(&text)));
	if (text.bad)
		source_damage(tables->file->source, "the kernel's strings are damaged");
}

static void read_clock(const struct dat_file *file, struct trace *trace)
{
	static const char *const counters[] = { "counter", "uptime", "x86-tsc", "ppc-tb" };
	const char *clock = file->converts_tsc ? "tsc2nsec" : *file->clock ? file->clock : "local";
	const json_t *pairs = json_object_get(trace->meta, "clock_pairs");

	for (size_t i = 0; i < COUNT_OF(counters); i++)
		trace->counts_ns &= strcmp(clock, counters[i]) != 0;
	json_object_set_new(trace->meta, "clock", json_text(clock));
	if (file->has_date) {
		trace_add_clock_pair(trace, (struct clock_pair){ 0, 0 });
		/* Times no longer count from a boot. */
		json_object_del(trace->meta, "boot_id");
	}
	for (size_t i = 0; !file->has_date && i + 1 < json_array_size(pairs); i += 2)
		trace_add_clock_pair(
			trace,
			(struct clock_pair){ json_integer_value(json_array_get(pairs, i)),
					     json_integer_value(json_array_get(pairs, i + 1)) });
	json_object_del(trace->meta, "clock_pairs");
}

static void read_provenance(const struct dat_file *file, struct trace *trace)
{
	json_t *meta = trace->meta, *names = json_array();

	json_object_update(meta, file->meta);
	json_object_del(meta, "instance");
	json_object_del(meta, "instances");
	json_object_set_new(meta, "cpu_count", json_integer(trace->cpu_count));
	json_object_set_new(meta, "page_size", json_integer(file->page_size));
	if (file->stats_text.len)
		json_object_set_new(meta, "cpu_stats", json_traced(buf_bytes(&file->stats_text)));
	vec_for_each(buffer, &file->buffers) {
		json_array_append_new(names, json_text(buffer->name));
		if (buffer->page_size > json_integer_value(json_object_get(meta, "page_size")))
			json_object_set_new(meta, "page_size", json_integer(buffer->page_size));
	}
	if (file->buffers.len > 1)
		json_object_set(meta, "instances", names);
	else if (file->buffers.len && *file->buffers.items[0].name)
		json_object_set(meta, "instance", json_array_get(names, 0));
	json_decref(names);
	read_clock(file, trace);
}

void dat_tables_read(struct dat_tables *tables, struct dat_file *file)
{
	struct buf room = {};

	*tables = (struct dat_tables){ .file = file,
				       .trace = trace_new(file->long_size, file->big_endian),
				       .loading = PTHREAD_MUTEX_INITIALIZER };
	tables->trace->cpu_count = file->cpu_count * MAX(file->buffers.len, 1);
	tables->trace->symbols = (struct symbols){ .fetch = fetch_symbols, .context = tables };
	read_provenance(file, tables->trace);
	read_formats(tables, &room);
	if (file->is_of_last_boot)
		note("this trace is from before a reboot and its symbols from after, so kernel "
		     "addresses get no names");
	else
		read_strings(tables, &room);
	read_tasks(tables, &room);
	buf_free(&room);
}

void dat_tables_free(struct dat_tables *tables)
{
	trace_free(tables->trace);
	map_free_values(&tables->tasks, free);
	symbols_free(&tables->symbols);
}

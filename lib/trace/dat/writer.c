#include "lib/trace/dat/writer.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "lib/base/io.h"
#include "lib/base/scratch.h"
#include "lib/trace/dat/pages.h"
#include "lib/trace/instances.h"

#define USUAL_PAGE_SIZE 4096
#define CLOCK_PAIR_LIMIT 4096

struct seen_task {
	struct task latest;
	bool began_unnamed;
};

struct dat_writer {
	struct source *source;
	const struct trace *trace; /* the first, whose tables all share */
	struct dat_plan plan;
	struct page_spool spool;
	VEC(size_t) buffer_of_trace;
	struct map lanes; /* by lane_key */
	struct map types; /* by id */
	struct map tasks; /* pid to struct seen_task */
	struct buf kallsyms, printk, names, options;
};

static uint64_t lane_key(size_t buffer, unsigned cpu)
{
	return buffer * CPU_LIMIT + cpu;
}

static bool is_unnamed(const struct task *task)
{
	return !*task->comm || !strcmp(task->comm, "<...>");
}

static void see_task(struct dat_writer *writer, const struct task *task)
{
	bool is_new = !map_get(&writer->tasks, (uint32_t)task->pid);
	struct seen_task *seen = map_obtain(&writer->tasks, (uint32_t)task->pid, sizeof(*seen));

	seen->began_unnamed |= is_new && is_unnamed(task);
	if (!is_unnamed(task))
		seen->latest = *task;
}

static int take(void *context, const struct batch *batch, struct error *err)
{
	struct dat_writer *writer = context;
	const struct task *last_task = nullptr;

	batch_for_each(event, batch) {
		size_t trace = writer->source->traces.len - 1;

		while (trace && writer->source->traces.items[trace] != event->type->trace)
			trace--;
		if (event->task != last_task)
			see_task(writer, last_task = event->task);
		if (unlikely(!map_get(&writer->types, event->type->id)))
			map_put(&writer->types, event->type->id, (void *)event->type);
		writer->plan.cpu_count = MAX(writer->plan.cpu_count, event->cpu + 1);

		uint64_t key = lane_key(writer->buffer_of_trace.items[trace], event->cpu);

		if (page_lane_add(&writer->spool,
				  map_obtain(&writer->lanes, key, sizeof(struct page_lane)), event,
				  err))
			return -1;
	}
	return 0;
}

static int by_system(const void *left, const void *right)
{
	const struct event_type *const *a = left, *const *b = right;
	int order = strcmp((*a)->system, (*b)->system);

	return order ? order : COMPARE((*a)->id, (*b)->id);
}

/* Those in use, and the tracers' own: trace-cmd needs a call's exit to print its entry. */
static void list_types(struct dat_writer *writer)
{
	vec_for_each(type, &writer->trace->types)
		if (!strcmp((*type)->system, "ftrace"))
			map_put(&writer->types, (*type)->id, *type);
	map_for_each(entry, &writer->types) {
		const struct event_type *type = entry->value;

		if (type->role != ROLE_GAP && strcmp(type->system, "unknown") != 0)
			vec_push(&writer->plan.types, type);
	}
	vec_sort(&writer->plan.types, by_system);
}

static void list_symbols(const struct symbols *symbols, struct buf *out)
{
	vec_for_each(symbol, &symbols->list) {
		const struct symbol *end = symbols->list.items + symbols->list.len;
		uint64_t after = symbol->address + symbol->size;

		/* The format has one name for an address, so a later module takes it. */
		if (!*symbol->name || (symbol + 1 < end && symbol[1].address == symbol->address))
			continue;
		buf_printf(out, "%016" PRIx64 " t %s", symbol->address, symbol->name);
		buf_printf(out, *symbol->module ? "\t[%s]\n" : "%s\n", symbol->module);
		if (after > symbol->address && (symbol + 1 == end || symbol[1].address > after))
			buf_printf(out, "%016" PRIx64 " t " DAT_END_SYMBOL "\n", after);
	}
}

static void list_strings(const struct map *strings, struct buf *out)
{
	map_for_each(entry, strings) {
		buf_printf(out, "0x%" PRIx64 " : \"", entry->key);
		for (const char *c = entry->value; *c; c++) {
			if (*c == '\n' || *c == '\t' || *c == '"')
				buf_puts(out, *c == '\n' ? "\\n" : *c == '\t' ? "\\t" : "\\\"");
			else
				buf_putc(out, *c);
		}
		buf_puts(out, "\"\n");
	}
}

static void list_tasks(const struct dat_writer *writer, struct buf *out)
{
	bool is_foreign = strncmp(trace_meta(writer->trace, "recorder"), "ktrace", 6) != 0;

	map_for_each(entry, &writer->tasks) {
		const struct seen_task *seen = entry->value;
		const char *comm = seen->latest.comm;

		/*
		 * A name that a scheduler event gave will be learnt from it again. And
		 * libtraceevent drops the rest of the list at a blank name.
		 */
		if (seen->latest.pid <= 0 || (is_foreign && seen->began_unnamed) ||
		    !comm[strspn(comm, " \t\v\f\r")])
			continue;
		buf_printf(out, "%d ", seen->latest.pid);
		for (; *comm; comm++)
			buf_putc(out, *comm == '\n' ? '?' : *comm);
		buf_putc(out, '\n');
	}
}

/* Adds the text, with its NUL, as an option, and empties it. */
static void add_option(struct dat_writer *writer, enum dat_id id, struct buf *text)
{
	buf_putc(text, 0);
	dat_put_option(&writer->options, writer->plan.big_endian, id, buf_bytes(text));
	text->len = 0;
}

/* Behind the version's string, where other readers do not look. They warn of unknown options. */
static void put_provenance(const struct trace *trace, struct buf *out)
{
	json_t *meta = json_copy(trace->meta), *pairs = json_array();

	for (size_t i = 0; i < trace->clock_pairs.len;
	     i += trace->clock_pairs.len / CLOCK_PAIR_LIMIT + 1) {
		json_array_append_new(pairs,
				      json_integer((json_int_t)trace->clock_pairs.items[i].ts));
		json_array_append_new(pairs, json_integer(trace->clock_pairs.items[i].wall));
	}
	json_object_set_new(meta, "clock_pairs", pairs);

	char *text = mem_check(json_dumps(meta, JSON_COMPACT));

	buf_putc(out, 0);
	buf_puts(out, text);
	free(text);
	json_decref(meta);
}

static int list_options(struct dat_writer *writer, bool with_date, struct error *err)
{
	const struct trace *trace = writer->trace;
	uint64_t start = writer->source->start;
	struct buf text = {};
	int64_t wall;

	if (with_date && !trace_wall_time(trace, start, &wall))
		return fail(err, "the trace has no wall clock, so its times cannot be dates");
	if (with_date) {
		buf_printf(&text, "%" PRId64, (int64_t)((uint64_t)wall - start) / 1000);
		add_option(writer, DAT_DATE, &text);
	}
	if (*trace_meta(trace, "kernel")) {
		buf_printf(&text, "Linux %s %s %s", trace_meta(trace, "host"),
			   trace_meta(trace, "kernel"), trace_meta(trace, "machine"));
		add_option(writer, DAT_UNAME, &text);
	}
	buf_puts(&text, "ktrace " KTRACE_VERSION);
	put_provenance(trace, &text);
	add_option(writer, DAT_VERSION, &text);
	buf_free(&text);
	return 0;
}

static int finish_plan(struct dat_writer *writer, bool with_date, struct error *err)
{
	struct dat_plan *plan = &writer->plan;
	const char *clock = trace_meta(writer->trace, "clock");

	plan->cpu_count = MAX(plan->cpu_count, MAX(writer->trace->cpu_count, 1));
	vec_for_each(buffer, &plan->buffers)
		buffer->sizes = mem_zalloc(plan->cpu_count, sizeof(uint64_t));
	map_for_each(entry, &writer->lanes) {
		struct page_lane *lane = entry->value;

		if (page_lane_finish(&writer->spool, lane, err))
			return -1;
		plan->buffers.items[entry->key / CPU_LIMIT].sizes[entry->key % CPU_LIMIT] =
			lane->size;
	}
	list_types(writer);
	list_symbols(symbols_all(&writer->trace->symbols), &writer->kallsyms);
	list_strings(&writer->trace->strings, &writer->printk);
	list_tasks(writer, &writer->names);
	if (list_options(writer, with_date, err))
		return -1;
	plan->clock = *clock ? clock : "local";
	plan->kallsyms = buf_bytes(&writer->kallsyms);
	plan->printk = buf_bytes(&writer->printk);
	plan->tasks = buf_bytes(&writer->names);
	plan->options = buf_bytes(&writer->options);
	return 0;
}

static int write_file(struct dat_writer *writer, int fd, struct error *err)
{
	const struct dat_plan *plan = &writer->plan;
	struct buf head = {};
	uint64_t offset = 0;
	int result = 0;

	dat_compose_head(plan, &head);
	for (size_t buffer = 0; buffer < plan->buffers.len && !result; buffer++) {
		dat_compose_buffer(plan, buffer, offset + head.len, &head);
		if (io_write(fd, head.data, head.len))
			result = fail_errno(err, "cannot write the output");
		offset += head.len;
		head.len = 0;
		for (unsigned cpu = 0; cpu < plan->cpu_count && !result; cpu++) {
			const struct page_lane *lane =
				map_get(&writer->lanes, lane_key(buffer, cpu));

			result = lane ? page_lane_copy(&writer->spool, lane, fd, err) : 0;
			offset += lane ? dat_whole_pages(plan, lane->size) : 0;
		}
	}
	buf_free(&head);
	return result;
}

static void begin_plan(struct dat_writer *writer, unsigned version)
{
	struct dat_plan *plan = &writer->plan;
	json_int_t page_size =
		json_integer_value(json_object_get(writer->trace->meta, "page_size"));

	*plan = (struct dat_plan){ .version = version == 7 ? 7 : 6,
				   .big_endian = writer->trace->big_endian,
				   .long_size = writer->trace->long_size,
				   .page_size = USUAL_PAGE_SIZE };
	while (plan->page_size < MIN(page_size, DAT_LARGEST_PAGE))
		plan->page_size *= 2;
	vec_push(&plan->buffers, (struct dat_plan_buffer){ .name = "" });
	vec_for_each(trace, &writer->source->traces) {
		const char *name = trace_meta(*trace, "instance");

		vec_push(&writer->buffer_of_trace, *name ? plan->buffers.len : 0);
		if (*name)
			vec_push(&plan->buffers, (struct dat_plan_buffer){ .name = name });
	}
}

static void free_writer(struct dat_writer *writer)
{
	vec_for_each(buffer, &writer->plan.buffers)
		free(buffer->sizes);
	vec_free(&writer->plan.buffers);
	vec_free(&writer->plan.types);
	io_close(&writer->spool.fd);
	buf_free(&writer->spool.scratch);
	vec_free(&writer->buffer_of_trace);
	map_free_values(&writer->lanes, page_lane_free);
	map_free(&writer->types);
	map_free_values(&writer->tasks, free);
	buf_free(&writer->kallsyms);
	buf_free(&writer->printk);
	buf_free(&writer->names);
	buf_free(&writer->options);
}

int dat_write(struct source *source, const struct dat_write_options *options, struct error *err)
{
	if (!instances_of_one_recording(source))
		return fail_usage(
			err, "a trace.dat holds one recording; convert the files one at a time");

	struct dat_writer writer = { .source = source, .trace = source->traces.items[0] };
	struct stat status;
	bool is_file = !fstat(options->fd, &status) && S_ISREG(status.st_mode);

	begin_plan(&writer, options->version);
	writer.spool.plan = &writer.plan;
	writer.spool.fd = scratch_open(is_file ? options->path : nullptr, err);

	bool failed = writer.spool.fd < 0 || source_each(source, take, &writer, err) ||
		      finish_plan(&writer, options->with_date, err) ||
		      write_file(&writer, options->fd, err);

	free_writer(&writer);
	return failed ? -1 : 0;
}

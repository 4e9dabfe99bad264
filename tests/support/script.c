#include "tests/support/script.h"

struct script {
	struct source source;
	struct batch *events;
	size_t taken;
};

static int read_script(struct source *source, struct batch *batch, struct error *)
{
	struct script *script = container_of(source, struct script, source);

	while (script->taken < script->events->len)
		batch_add(batch, &script->events->events[script->taken++]);
	return batch->len > 0;
}

static void close_script(struct source *source)
{
	vec_for_each(trace, &source->traces)
		trace_free(*trace);
	vec_free(&source->traces);
	batch_free(container_of(source, struct script, source)->events);
	free(source);
}

struct source *script_open(void)
{
	struct script *script = mem_new(struct script);

	source_init(&script->source);
	script->source.read = read_script;
	script->source.close = close_script;
	script->events = batch_new();
	return &script->source;
}

struct trace *script_add_trace(struct source *script, unsigned long_size, bool big_endian)
{
	vec_push(&script->traces, trace_new(long_size, big_endian));
	script->traces.items[script->traces.len - 1]->cpu_count = 1;
	return script->traces.items[script->traces.len - 1];
}

const struct event_type *script_declare(struct trace *trace, const char *system, const char *name,
					const char *fields, const char *print_format)
{
	size_t id = trace->types.len;
	struct strings each = {};
	struct buf text = {};
	struct error err;

	buf_printf(&text, "name: %s\nID: %zu\n%s", name, id, trace_common_fields);
	strings_split(&each, fields, ";");
	vec_for_each(field, &each) {
		char *size = *field, *declaration = strsep(&size, ":"),
		     *offset = strsep(&size, ":");

		buf_printf(&text, "\tfield:%s;\toffset:%s;\tsize:%s;\tsigned:%d;\n", declaration,
			   offset, size, !strncmp(declaration, "int ", 4));
	}
	buf_printf(&text, "\nprint fmt: %s\n", print_format);
	trace_declare(trace, system, buf_bytes(&text), &err);
	strings_free(&each);
	buf_free(&text);
	return trace_type(trace, id);
}

void script_add(struct source *script, const struct event_type *type, uint8_t *record, size_t size)
{
	static const struct task task = { 1, 1, "task" };
	struct batch *events = container_of(script, struct script, source)->events;
	bool swap = trace_swaps(type->trace);

	store_number(record, 2, swap, type->id);
	store_number(record + RECORD_FLAGS_AT, 2, swap, 0);
	store_number(record + RECORD_PID_AT, 4, swap, task.pid);
	batch_add(events, &(struct event){ events->len + 1, type, &task, record, size, 0 });
}

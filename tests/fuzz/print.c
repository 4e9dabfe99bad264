/*
 * A byte of settings, an event's format, a kernel string and a record, with NULs between them. A
 * format that begins with a quote is only the print format, over a field of every kind.
 */
#include "tests/fuzz/fuzz.h"

#include "tests/unit/print_sample.h"

static char *take_string(struct wire *in)
{
	char *text = mem_strndup((const char *)in->at, wire_left(in));

	wire_take(in, MIN(strlen(text) + 1, wire_left(in)));
	return text;
}

/* Twice, as the second time may come from a cache. */
static void print(const struct event *event,
		  void (*put)(struct printer *printer, const struct event *event, struct buf *out))
{
	static struct printer *printer;
	struct buf first = {}, second = {};

	if (!printer)
		printer = printer_new();
	put(printer, event, &first);
	put(printer, event, &second);
	REQUIRE(is_inert(buf_bytes(&first)));
	REQUIRE(first.len > 60000 || !strcmp(buf_string(&first), buf_string(&second)));
	buf_free(&first);
	buf_free(&second);
}

static void print_record(const struct event_type *type, struct bytes record)
{
	size_t size = MAX(MIN(record.len, RECORD_SIZE_LIMIT), type->fixed_size);
	uint8_t *data = memcpy(mem_zalloc(size + 32, 1), record.data, MIN(record.len, size));
	struct event event = { 1, type, &(struct task){ 1, 1, "task" }, data, size, 0 };

	print(&event, printer_event);
	print(&event, printer_fields);
	free(data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const systems[] = { "test", "ftrace", "kprobe", "uprobe" };
	struct wire in = wire_over((struct bytes){ data, size });
	uint8_t settings = wire_byte(&in);
	struct trace *trace = sample_trace(settings & 4 ? 4 : 8, settings & 8);
	char *format = take_string(&in), *string = take_string(&in);
	const char *system = systems[settings % COUNT_OF(systems)];
	struct sample sample = sample_record();
	struct error err;
	struct event_type *type = *format == '"'
					  ? declare(trace, system, "sample", sample_fields, format)
					  : trace_declare(trace, system, bytes_of(format), &err);

	trace_add_string(trace, 0, bytes_of(string));
	if (type) {
		event_type_parse(type);
		print_record(type, wire_take(&in, wire_left(&in)));
		print_record(type, (struct bytes){ (uint8_t *)&sample, sizeof(sample) });
	}
	trace_free(trace);
	free(format);
	free(string);
	return 0;
}

/* One row per event, with the same columns for every trace. The last holds the fields as JSON. */
#include "lib/base/digits.h"
#include "lib/base/escape.h"
#include "plugins/lines.h"
#include "plugins/origins.h"

static void put_origin(struct buf *out, const struct origins *origins, const char *host,
		       const char *instance)
{
	if (origins->with_host) {
		escape_csv(out, bytes_of(host));
		buf_putc(out, ',');
	}
	if (origins->with_instance) {
		escape_csv(out, bytes_of(instance));
		buf_putc(out, ',');
	}
}

static bool adds_wall(const struct origins *origins, const struct output_options *options)
{
	return origins->with_host && options->time != TIME_WALL;
}

static void put_task(struct lines *lines, const struct event *event)
{
	buf_put_signed(&lines->out, event->task->pid);
	buf_putc(&lines->out, ',');
	escape_csv(&lines->out, bytes_of(event->task->comm));
}

static void put_column(struct lines *lines, const struct event *event, const char *name)
{
	const struct field *field = event_type_field(event->type, name);

	buf_putc(&lines->out, ',');
	if (!field)
		return;
	if (field->kind == FIELD_STRING) {
		escape_csv(&lines->out, field_string(field, event));
	} else if (field->kind == FIELD_NUMBER && !field->is_kernel_string) {
		json_put_field(&lines->json, &lines->out, field, event);
	} else {
		buf_putc(&lines->out, '"');
		json_put_field(&lines->json, &lines->out, field, event);
		buf_putc(&lines->out, '"');
	}
}

static void put_body(struct lines *lines, const struct event *event)
{
	struct buf *out = &lines->out;

	buf_putc(out, ',');
	buf_puts(out, event->type->full_name);
	vec_for_each(name, &lines->options->columns)
		put_column(lines, event, *name);
	buf_puts(out, ",\"");
	if (event_is_gap(event)) {
		buf_putc(out, '{');
		json_put_gap(&lines->json, out, event);
		buf_putc(out, '}');
	} else {
		json_put_fields(&lines->json, out, event);
	}
	buf_puts(out, "\"\n");
}

static void put_batch(struct lines *lines, const struct batch *batch)
{
	const struct origins *origins = lines->context;
	struct wall_digits wall = {};
	struct buf *out = &lines->out;

	lines->json.in_csv = true;
	batch_for_each(event, batch) {
		buf_put_unsigned(out, event->ts);
		buf_putc(out, ',');
		if (lines->options->time != TIME_TRACE) {
			buf_put_signed(out, lines_time(lines, event));
			buf_putc(out, ',');
		}
		if (adds_wall(origins, lines->options)) {
			origins_put_wall(out, &wall, event, "");
			buf_putc(out, ',');
		}
		origins_put(origins, out, event);
		buf_put_unsigned(out, event->cpu);
		buf_putc(out, ',');
		if (unlikely(event_is_gap(event)))
			buf_putc(out, ',');
		else
			lines_put_once(lines, event->task, event, put_task);
		lines_put_once(lines, event->data, event, put_body);
	}
}

static int write_csv(struct source *source, const struct output_options *options, struct error *err)
{
	struct buf heading = {};
	struct origins origins;

	origins_init(&origins, source, options, put_origin);
	buf_puts(&heading, "ts,");
	if (options->time != TIME_TRACE)
		buf_printf(&heading, "%s,", lines_time_key(options->time));
	buf_puts(&heading, adds_wall(&origins, options) ? "wall_ns," : "");
	buf_puts(&heading, origins.with_host ? "host," : "");
	buf_puts(&heading, origins.with_instance ? "instance," : "");
	buf_puts(&heading, "cpu,pid,comm,event,");
	vec_for_each(name, &options->columns) {
		escape_csv(&heading, bytes_of(*name));
		buf_putc(&heading, ',');
	}
	buf_puts(&heading, "fields\n");

	struct lines_format format = { .heading = buf_bytes(&heading),
				       .put_batch = put_batch,
				       .context = &origins };
	int result = lines_write(source, options, &format, err);

	origins_free(&origins);
	buf_free(&heading);
	return result;
}

const struct output csv_output = { "csv", ".csv", false, write_csv };

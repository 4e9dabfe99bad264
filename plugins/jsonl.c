/* One JSON object per event. */
#include "lib/base/digits.h"
#include "lib/base/escape.h"
#include "plugins/lines.h"
#include "plugins/origins.h"

static void put_origin(struct buf *out, const struct origins *origins, const char *host,
		       const char *instance)
{
	if (origins->with_host) {
		buf_puts(out, ",\"host\":");
		escape_json(out, bytes_of(host));
	}
	if (*instance) {
		buf_puts(out, ",\"instance\":");
		escape_json(out, bytes_of(instance));
	}
}

static void put_task(struct lines *lines, const struct event *event)
{
	buf_puts(&lines->out, ",\"pid\":");
	buf_put_signed(&lines->out, event->task->pid);
	buf_puts(&lines->out, ",\"comm\":");
	escape_json(&lines->out, bytes_of(event->task->comm));
}

static void put_body(struct lines *lines, const struct event *event)
{
	buf_puts(&lines->out, ",\"event\":\"");
	buf_puts(&lines->out, event->type->full_name);
	buf_puts(&lines->out, "\",\"fields\":");
	json_put_fields(&lines->json, &lines->out, event);
	buf_puts(&lines->out, "}\n");
}

static void put_batch(struct lines *lines, const struct batch *batch)
{
	const char *time_key = lines_time_key(lines->options->time);
	const struct origins *origins = lines->context;
	struct wall_digits wall = {};
	bool adds_wall = origins->with_host && lines->options->time != TIME_WALL;
	struct buf *out = &lines->out;

	batch_for_each(event, batch) {
		buf_puts(out, "{\"ts\":");
		buf_put_unsigned(out, event->ts);
		if (time_key) {
			buf_puts(out, ",\"");
			buf_puts(out, time_key);
			buf_puts(out, "\":");
			buf_put_signed(out, lines_time(lines, event));
		}
		if (adds_wall) {
			buf_puts(out, ",\"wall_ns\":");
			origins_put_wall(out, &wall, event, "null");
		}
		origins_put(origins, out, event);
		buf_puts(out, ",\"cpu\":");
		buf_put_unsigned(out, event->cpu);
		if (unlikely(event_is_gap(event))) {
			buf_puts(out, ",\"event\":\"gap\",");
			json_put_gap(&lines->json, out, event);
			buf_puts(out, "}\n");
			continue;
		}
		lines_put_once(lines, event->task, event, put_task);
		lines_put_once(lines, event->data, event, put_body);
	}
}

static int write_jsonl(struct source *source, const struct output_options *options,
		       struct error *err)
{
	struct origins origins;
	struct lines_format format = { .put_batch = put_batch, .context = &origins };

	origins_init(&origins, source, options, put_origin);

	int result = lines_write(source, options, &format, err);

	origins_free(&origins);
	return result;
}

const struct output jsonl_output = { "jsonl", ".jsonl", false, write_jsonl };

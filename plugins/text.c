/* trace-cmd's line layout, with the kernel's own text for each event. */
#include "plugins/text.h"

#include <inttypes.h>
#include <stdio.h>

#include "lib/base/digits.h"
#include "lib/base/escape.h"
#include "lib/base/units.h"
#include "lib/trace/print/print.h"
#include "plugins/graph_line.h"

#define NAME_WIDTH 20

struct origin {
	const struct trace *trace;
	struct buf prefix;
};

struct text {
	bool (*put_own_body)(struct lines *lines, const struct event *event);
	VEC(struct origin) origins; /* empty if lines have no prefix */
};

/* The text before the decimal point changes seldom. */
struct whole_seconds {
	uint64_t from, span; /* the sizes of time that it is for */
	bool negative;
	size_t len;
	char text[DIGITS_ROOM];
};

static void put_task(struct lines *lines, const struct event *event)
{
	bool narrow = lines->options->latency_flags;
	struct bytes comm = bytes_of(event->task->comm);
	size_t width = narrow ? 8 : 16;
	struct buf *out = &lines->out;

	comm.len = MIN(comm.len, width);
	buf_fill(out, ' ', width - comm.len);
	escape_terminal(out, comm);

	char *start = buf_reserve(out, DIGITS_ROOM + 8), *end;

	*start = '-';
	end = digits_signed(start + 1, event->task->pid);
	memset(end, ' ', 6);
	buf_commit(out, MAX(end, start + 6) + 1);
}

static char *put_latency_flags(char *out, const struct event *event)
{
	unsigned flags = event->data[RECORD_FLAGS_AT], count = event->data[RECORD_PREEMPT_AT];

	out += sprintf(out, "%3u", event->cpu);
	*out++ = ".dbD"[!!(flags & RECORD_IRQS_OFF) + 2 * !!(flags & RECORD_BH_OFF)];
	*out++ = ".lnbpLNB"[!!(flags & RECORD_RESCHED_LAZY) + 2 * !!(flags & RECORD_RESCHED) +
			    4 * !!(flags & RECORD_PREEMPT_RESCHED)];
	*out++ = ".hsHzZzZ"[!!(flags & RECORD_HARD_IRQ) + 2 * !!(flags & RECORD_SOFT_IRQ) +
			    4 * !!(flags & RECORD_NMI)];
	*out++ = ".123456789abcdef"[count & 15];
	*out++ = ".123456789abcdef"[count >> 4];
	return out;
}

static inline char *put_cpu(char *out, unsigned cpu)
{
	*out = '[';
	out = likely(cpu < 1000) ? digits_three(out + 1, cpu) : digits_unsigned(out + 1, cpu);
	*out++ = ']';
	return out;
}

static void find_seconds(struct whole_seconds *whole, enum time_style style, uint64_t ns,
			 bool negative)
{
	uint64_t seconds = ns / NS_PER_S;

	*whole = (struct whole_seconds){ .from = seconds * NS_PER_S, NS_PER_S, negative };
	if (style == TIME_WALL)
		whole->len = sprintf(whole->text, "%.19s.", human_wall_time(whole->from).text);
	else
		whole->len =
			sprintf(whole->text, negative ? "-%" PRIu64 "." : "%5" PRIu64 ".", seconds);
}

[[gnu::always_inline]] static inline char *put_time(char *out, const struct output_options *options,
						    struct whole_seconds *whole, int64_t time,
						    bool counts_ns)
{
	bool nanoseconds = options->nanoseconds, negative = time < 0;

	if (unlikely(!counts_ns))
		return out + sprintf(out, "%12" PRId64, time);

	uint64_t ns = (negative ? -(uint64_t)time : (uint64_t)time) + (nanoseconds ? 0 : 500);

	if (unlikely(ns - whole->from >= whole->span || negative != whole->negative))
		find_seconds(whole, options->time, ns, negative);

	uint32_t fraction = ns - whole->from, microseconds = fraction / 1000;

	memcpy(out, whole->text, sizeof(whole->text));
	out = digits_three(digits_three(out + whole->len, microseconds / 1000),
			   microseconds % 1000);
	return nanoseconds ? digits_three(out, fraction % 1000) : out;
}

/* As trace-cmd's --ts-diff has it: between the times as they are shown. */
static void put_time_difference(struct lines *lines, const struct event *event, uint64_t previous)
{
	uint64_t unit =
		event->type->trace->counts_ns && !lines->options->nanoseconds ? NS_PER_US : 1;
	char text[DIGITS_ROOM] = "";

	if (previous)
		snprintf(text, sizeof(text), "(+%" PRId64 ")",
			 (int64_t)((event->ts + unit / 2) / unit - (previous + unit / 2) / unit));
	buf_printf(&lines->out, ": %-8s", text);
}

static void make_event_name(struct buf *name, const struct lines *lines,
			    const struct event_type *type)
{
	buf_printf(name, "%s %s: %*s", lines->options->time_differences ? "" : ":", type->name,
		   (int)(NAME_WIDTH - MIN(strlen(type->name), NAME_WIDTH)), "");
	buf_reserve(name, COPY_STEP);
}

[[gnu::always_inline]] static inline void put_event_name(struct lines *lines,
							 const struct event_type *type)
{
	struct buf *name = vec_at(&lines->type_text, type->serial);

	if (unlikely(!name->len))
		make_event_name(name, lines, type);
	buf_put_padded(&lines->out, name->data, name->len);
}

static inline bool try_own_body(struct lines *lines, const struct event *event)
{
	const struct text *text = lines->context;

	return text->put_own_body && text->put_own_body(lines, event);
}

static void put_body(struct lines *lines, const struct event *event)
{
	put_event_name(lines, event->type);
	if (lines->options->raw_fields)
		printer_fields(lines->printer, event, &lines->out);
	else if (!try_own_body(lines, event))
		printer_event(lines->printer, event, &lines->out);
	buf_putc(&lines->out, '\n');
}

static void put_graph_body(struct lines *lines, const struct graph_layout *layout,
			   const struct event *event)
{
	put_event_name(lines, event->type);
	if (!try_own_body(lines, event)) {
		uint32_t function =
			function_number(&lines->functions, event, graph_address(layout, event));
		struct bytes name = intern_get(&lines->functions.names, function);
		unsigned depth = graph_depth(layout, event);

		if (event->type->role == ROLE_GRAPH_ENTRY) {
			graph_line_put(&lines->out, lines->leaf ? GRAPH_LEAF : GRAPH_OPEN, name,
				       depth, lines->leaf);
		} else {
			struct graph_result result = graph_result(layout, event);

			graph_line_put(&lines->out, GRAPH_CLOSE, name, depth, &result);
		}
	}
	buf_putc(&lines->out, '\n');
}

static void put_origin(struct lines *lines, const struct trace *trace)
{
	const struct text *text = lines->context;

	vec_for_each(origin, &text->origins)
		if (origin->trace == trace)
			buf_put(&lines->out, origin->prefix.data, origin->prefix.len);
}

/* Begins as trace-cmd's line does, for the scripts that look for it. */
static void put_gap(struct lines *lines, struct whole_seconds *whole, const struct event *event,
		    int64_t time)
{
	struct gap gap = gap_from_record(event->data);
	const int64_t times[] = { time, (int64_t)((uint64_t)time + gap.until - event->ts) };
	char text[2 * DIGITS_ROOM];

	buf_printf(&lines->out, "CPU:%u [", event->cpu);
	if (gap.lost != GAP_UNCOUNTED)
		buf_printf(&lines->out, "%" PRIu64 " ", gap.lost);
	buf_puts(&lines->out, "EVENTS DROPPED]");
	for (size_t i = 0; i < COUNT_OF(times); i++) {
		*put_time(text, lines->options, whole, times[i], event->type->trace->counts_ns) = 0;
		buf_printf(&lines->out, " %s %s", i ? "to" : "from", text + strspn(text, " "));
	}
	if (gap.damage)
		buf_puts(&lines->out, " (the file is damaged here)");
	else if (!gap.exact && gap.lost != GAP_UNCOUNTED)
		buf_puts(&lines->out, " (about; the CPU's total is exact)");
	buf_putc(&lines->out, '\n');
}

static void put_batch(struct lines *lines, const struct batch *batch)
{
	struct whole_seconds whole = {};
	const struct output_options options = *lines->options;
	bool has_origins = ((const struct text *)lines->context)->origins.len;

	batch_for_each(event, batch) {
		size_t index = event - batch->events;
		enum leaf_part part = lines->leafy->parts[index];

		if (part == LEAF_EXIT)
			continue;

		uint64_t previous = lines->previous_ts;
		int64_t time = lines_time(lines, event);

		if (has_origins)
			put_origin(lines, event->type->trace);
		if (unlikely(event_is_gap(event))) {
			put_gap(lines, &whole, event, time);
			continue;
		}
		lines_put_once(lines, event->task, event, put_task);

		char *out = buf_reserve(&lines->out, 4 * DIGITS_ROOM);

		out = options.latency_flags ? put_latency_flags(out, event)
					    : put_cpu(out, event->cpu);
		*out++ = ' ';
		buf_commit(&lines->out,
			   put_time(out, &options, &whole, time, event->type->trace->counts_ns));
		if (unlikely(options.time_differences))
			put_time_difference(lines, event, previous);

		const struct graph_layout *layout = graph_layout_of(&lines->graph_layouts, event);

		if (!layout || options.raw_fields) {
			lines_put_once(lines, event->data, event, put_body);
			continue;
		}
		lines->leaf = part == LEAF_ENTRY ? &lines->leafy->results[index] : nullptr;
		put_graph_body(lines, layout, event);
	}
}

/* Names the host and the buffer of each trace, right-aligned to one width. */
static void name_origins(struct text *text, const struct source *source)
{
	struct buf name = {};
	size_t width = 0;

	vec_for_each(trace, &source->traces) {
		const char *host = source->traces.len > 1 ? trace_meta(*trace, "label") : "";
		const char *instance = trace_meta(*trace, "instance");
		struct origin origin = { .trace = *trace };

		name.len = 0;
		buf_printf(&name, "%.64s%s%.64s", host, *host && *instance ? "/" : "", instance);
		escape_terminal(&origin.prefix, buf_bytes(&name));
		width = MAX(width, origin.prefix.len);
		vec_push(&text->origins, origin);
	}
	vec_for_each(origin, &text->origins) {
		struct buf padded = {};

		if (width)
			buf_printf(&padded, "%*s%c ", (int)width, buf_string(&origin->prefix),
				   origin->prefix.len ? ':' : ' ');
		buf_free(&origin->prefix);
		origin->prefix = padded;
	}
	if (!width)
		text->origins.len = 0;
	buf_free(&name);
}

int text_write(struct source *source, const struct output_options *options,
	       bool (*put_own_body)(struct lines *, const struct event *), struct error *err)
{
	struct text text = { .put_own_body = put_own_body };
	char heading[32];

	snprintf(heading, sizeof(heading), "cpus=%u\n", source->traces.items[0]->cpu_count);
	name_origins(&text, source);

	struct lines_format format = { bytes_of(heading), put_batch, &text, !options->raw_fields };
	int result = lines_write(source, options, &format, err);

	vec_for_each(origin, &text.origins)
		buf_free(&origin->prefix);
	vec_free(&text.origins);
	return result;
}

static int write_text(struct source *source, const struct output_options *options,
		      struct error *err)
{
	return text_write(source, options, nullptr, err);
}

const struct output text_output = { "text", ".txt", false, write_text };

#include "lib/trace/trace.h"

#include "lib/base/json.h"
#include "lib/base/search.h"

#define COMMON_FIELDS                                                                  \
	"format:\n"                                                                    \
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"         \
	"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"         \
	"\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n" \
	"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"

/* Besides their text. */
#define TYPE_COST 512
#define STRING_COST 96

const char trace_common_fields[] = COMMON_FIELDS;

static const char gap_format[] =
	"name: gap\nID: 0\n" COMMON_FIELDS "\tfield:u64 lost;\toffset:8;\tsize:8;\tsigned:0;\n"
	"\tfield:u64 until;\toffset:16;\tsize:8;\tsigned:0;\n"
	"\tfield:u8 exact;\toffset:24;\tsize:1;\tsigned:0;\n"
	"\tfield:u8 damage;\toffset:25;\tsize:1;\tsigned:0;\n\n";

struct trace *trace_new(unsigned long_size, bool big_endian)
{
	struct trace *trace = mem_new(struct trace);
	struct error never;

	trace->long_size = long_size;
	trace->big_endian = big_endian;
	trace->counts_ns = true;
	trace->meta = mem_check(json_object());
	event_type_parse(mem_check(trace_declare(trace, "", bytes_of(gap_format), &never)));
	return trace;
}

void trace_free(struct trace *trace)
{
	if (!trace)
		return;
	vec_for_each(type, &trace->types)
		event_type_free(*type);
	vec_free(&trace->types);
	map_free(&trace->types_by_id);
	symbols_free(&trace->symbols);
	user_names_clear(&trace->user_names);
	map_free_values(&trace->strings, free);
	vec_free(&trace->clock_pairs);
	json_decref(trace->meta);
	free(trace);
}

bool trace_spend(const struct trace *trace, size_t bytes)
{
	atomic_size_t *spent = (atomic_size_t *)&(trace->payer ? trace->payer : trace)->spent;

	bytes = MIN(bytes, TRACE_BUDGET + 1);
	return atomic_load(spent) <= TRACE_BUDGET &&
	       atomic_fetch_add(spent, bytes) + bytes <= TRACE_BUDGET;
}

struct event_type *trace_declare(struct trace *trace, const char *system, struct bytes text,
				 struct error *err)
{
	struct event_type *type = event_type_new(trace, system, text, err);

	trace_spend(trace, TYPE_COST + text.len);
	if (!type)
		return nullptr;

	struct event_type *earlier = map_get(&trace->types_by_id, type->id);

	if (earlier) {
		event_type_free(type);
		return earlier;
	}
	vec_push(&trace->types, type);
	map_put(&trace->types_by_id, type->id, type);
	return type;
}

struct event_type *trace_type_unparsed(struct trace *trace, uint16_t id)
{
	struct event_type *type = map_get(&trace->types_by_id, id);

	if (!type) {
		char *text = mem_printf("name: type_%u\nID: %u\n" COMMON_FIELDS
					"\tfield:u8 data[];\toffset:8;\tsize:0;\tsigned:0;\n\n",
					id, id);
		struct error never;

		type = mem_check(trace_declare(trace, "unknown", bytes_of(text), &never));
		free(text);
	}
	return type;
}

struct event_type *trace_type(struct trace *trace, uint16_t id)
{
	struct event_type *type = trace_type_unparsed(trace, id);

	event_type_parse(type);
	return type;
}

struct event_type *trace_type_named(struct trace *trace, const char *full_name)
{
	vec_for_each(type, &trace->types)
		if (!strcmp((*type)->full_name, full_name))
			return trace_type(trace, (*type)->id);
	return nullptr;
}

void trace_add_string(struct trace *trace, uint64_t address, struct bytes text)
{
	if (trace_spend(trace, STRING_COST + text.len) && !map_get(&trace->strings, address))
		map_put(&trace->strings, address, mem_dup(text.data, text.len));
}

/* 0xffffffff81f7fb52 : "text", in which the kernel escapes only newline, tab and quote. */
static void add_printk_line(struct trace *trace, const char *line)
{
	const char *open = strchr(line, '"'), *close = strrchr(line, '"');
	struct buf text = {};

	if (open == close)
		return;
	for (const char *c = open + 1; c < close; c++) {
		if (*c == '\\' && c + 1 < close && strchr("nt\"", c[1])) {
			c++;
			buf_putc(&text, *c == 'n' ? '\n' : *c == 't' ? '\t' : '"');
		} else {
			buf_putc(&text, *c);
		}
	}
	trace_add_string(trace, strtoull(line, nullptr, 16), buf_bytes(&text));
	buf_free(&text);
}

void trace_add_printk_formats(struct trace *trace, struct bytes text)
{
	struct wire in = wire_over(text);

	while (wire_left(&in)) {
		struct bytes line = wire_line(&in);

		if (!trace_spend(trace, STRING_COST + 2 * line.len))
			return;

		char *copy = mem_dup(line.data, line.len);

		add_printk_line(trace, copy);
		free(copy);
	}
}

const char *trace_meta(const struct trace *trace, const char *key)
{
	return json_member_text(trace->meta, key);
}

const char *trace_origin(const struct trace *trace)
{
	const char *label = trace_meta(trace, "label");

	return *label ? label : trace_meta(trace, "host");
}

bool trace_is_narrowed(const struct trace *trace)
{
	return json_is_false(json_object_get(trace->meta, "whole_machine"));
}

bool trace_had_enabled(const struct trace *trace, const char *pattern)
{
	const json_t *enabled = json_object_get(trace->meta, "events_enabled");

	for (size_t i = 0; i < json_array_size(enabled); i++) {
		const char *name = json_string_value(json_array_get(enabled, i));

		if (name && event_full_name_matches(pattern, name))
			return true;
	}
	return false;
}

void trace_add_clock_pair(struct trace *trace, struct clock_pair pair)
{
	size_t count = trace->clock_pairs.len;

	if (!count || pair.ts > trace->clock_pairs.items[count - 1].ts)
		vec_push(&trace->clock_pairs, pair);
}

bool trace_wall_time(const struct trace *trace, uint64_t ts, int64_t *wall)
{
	if (!trace->clock_pairs.len || !trace->counts_ns)
		return false;

	/* The latest pair at or before ts, so that a step of the wall clock stays a step. */
	size_t passed = vec_count_up_to(&trace->clock_pairs, ts, ts);
	const struct clock_pair *pair = &trace->clock_pairs.items[passed ? passed - 1 : 0];

	*wall = (int64_t)((uint64_t)pair->wall + (ts - pair->ts));
	return true;
}

bool trace_time_at_wall(const struct trace *trace, int64_t wall, uint64_t *ts)
{
	const struct clock_pair *best = trace->clock_pairs.items;

	if (!trace->clock_pairs.len || !trace->counts_ns)
		return false;
	vec_for_each(pair, &trace->clock_pairs)
		if (pair->wall <= wall)
			best = pair;

	int64_t since_boot = (int64_t)(best->ts + ((uint64_t)wall - (uint64_t)best->wall));

	*ts = MAX(since_boot, 0);
	return true;
}

#include "plugins/count_table.h"

#include <inttypes.h>

#include "lib/base/escape.h"
#include "lib/base/units.h"

/* A key such as an address can differ for every event. */
#define ROW_LIMIT (1 << 20)
#define RANGED_ROW_LIMIT (1 << 17)
#define KEY_BYTES_LIMIT (128 << 20)
#define BAR_WIDTH 40

struct ranked_row {
	const struct count_row *row;
	struct bytes key;
	uint64_t weight;
};

struct result {
	const struct count_table *table;
	const struct count_facts *facts;
	struct count_row total;
	bool has_several_events;
	struct strings names; /* of the keys in a row */
	json_t *rows;
};

static bool is_full(const struct count_table *table)
{
	return table->rows.len >= (table->spec->hist ? RANGED_ROW_LIMIT : ROW_LIMIT) ||
	       table->keys.store.len >= KEY_BYTES_LIMIT;
}

void count_table_add(struct count_table *table, struct bytes key, uint64_t count, uint64_t sum,
		     unsigned range)
{
	if (unlikely(is_full(table))) {
		table->overflow += count;
		return;
	}

	uint32_t number = intern_add(&table->keys, key.data, key.len);
	struct count_row *row = vec_at(&table->rows, number);

	row->count += count;
	row->sum += sum;
	if (!table->spec->hist)
		return;
	if (!row->ranges)
		row->ranges = mem_zalloc(COUNT_RANGES, sizeof(*row->ranges));
	row->ranges[range] += count;
}

void count_table_clear(struct count_table *table)
{
	vec_for_each(row, &table->rows)
		free(row->ranges);
	vec_free(&table->rows);
	intern_free(&table->keys);
	*table = (struct count_table){ .spec = table->spec, .sum_is_signed = table->sum_is_signed };
}

static json_t *number_json(uint64_t number, enum key_part part)
{
	if (part == PART_ADDRESS || (part == PART_UNSIGNED && number > INT64_MAX))
		return json_sprintf("0x%" PRIx64, number);
	return json_integer((json_int_t)number);
}

static json_t *sum_json(const struct count_table *table, uint64_t sum)
{
	return number_json(sum, table->sum_is_signed ? PART_SIGNED : PART_UNSIGNED);
}

static json_t *take_part(struct wire *key)
{
	enum key_part part = wire_byte(key);

	if (part < PART_TEXT)
		return number_json(load_le(wire_take(key, 8).data, 8), part);

	struct bytes text = wire_bytes(key);

	if (part == PART_TEXT)
		return json_traced(text);

	json_t *frames = json_array();

	for (size_t at = 0; at < text.len; at += strlen((const char *)text.data + at) + 1)
		json_array_append_new(frames, json_text((const char *)text.data + at));
	return frames;
}

/* An end that is not there is null. */
static json_t *ranges_json(const uint64_t *ranges)
{
	json_t *list = json_array();

	for (unsigned i = 0; i < COUNT_RANGES; i++) {
		uint64_t top = i < 2 ? (uint64_t)i - 1 : 1ULL << (i - 2) % 64;
		uint64_t bottom = i < 3 ? top : (1ULL << (i - 3)) + 1;

		if (ranges[i])
			json_array_append_new(
				list, json_pack("{so so so}", "from",
						i ? json_count(bottom) : json_null(), "to",
						i < COUNT_RANGES - 2 ? json_integer((json_int_t)top)
								     : json_null(),
						"count", json_count(ranges[i])));
	}
	return list;
}

static json_t *row_json(struct result *result, const struct ranked_row *ranked)
{
	const struct count_spec *spec = result->table->spec;
	const struct count_row *row = ranked->row;
	struct wire key = wire_over(ranked->key);
	json_t *object = json_object();

	if (result->facts->is_interval)
		json_object_set_new(object, "ts", json_count(result->facts->to));
	json_object_set_new(object, "event", take_part(&key));
	vec_for_each(name, &result->names)
		json_object_set_new(object, *name, take_part(&key));
	json_object_set_new(object, "count", json_count(row->count));
	json_object_set_new(
		object, "share",
		json_real(100.0 * (double)row->count / (double)MAX(result->total.count, 1)));
	if (spec->sum)
		json_object_set_new(object, "sum", sum_json(result->table, row->sum));
	if (spec->hist)
		json_object_set_new(object, "histogram", ranges_json(row->ranges));
	return object;
}

static int by_weight(const void *a, const void *b)
{
	const struct ranked_row *left = a, *right = b;

	if (left->weight != right->weight)
		return COMPARE(right->weight, left->weight);

	int order = memcmp(left->key.data, right->key.data, MIN(left->key.len, right->key.len));

	return order ? order : COMPARE(left->key.len, right->key.len);
}

static void name_keys(struct result *result)
{
	static const char *const taken[] = { "ts", "event", "count", "share", "sum", "histogram" };
	const struct count_spec *spec = result->table->spec;

	for (size_t i = 0; i < spec->by_count; i++) {
		bool clashes = false;

		for (size_t j = 0; j < COUNT_OF(taken); j++)
			clashes |= !strcmp(taken[j], spec->by[i]);
		vec_push(&result->names, mem_printf("%s%s", clashes ? "by_" : "", spec->by[i]));
	}
}

static bool is_of_same_event(struct bytes a, struct bytes b)
{
	struct wire left = wire_over(a), right = wire_over(b);

	wire_byte(&left);
	wire_byte(&right);
	a = wire_bytes(&left);
	b = wire_bytes(&right);
	return a.len == b.len && !memcmp(a.data, b.data, a.len);
}

static void gather_rows(struct result *result, size_t limit)
{
	const struct count_table *table = result->table;
	VEC(struct ranked_row) ranking = {};

	for (size_t i = 0; i < table->rows.len; i++) {
		const struct count_row *row = &table->rows.items[i];
		uint64_t size =
			table->sum_is_signed && (int64_t)row->sum < 0 ? -row->sum : row->sum;

		vec_push(&ranking, (struct ranked_row){ row, intern_get(&table->keys, i),
							table->spec->sum ? size : row->count });
		result->total.count += row->count;
		result->total.sum += row->sum;
		result->has_several_events |=
			!is_of_same_event(ranking.items[i].key, ranking.items[0].key);
	}
	vec_sort(&ranking, by_weight);
	for (size_t i = 0; i < MIN(ranking.len, limit); i++)
		json_array_append_new(result->rows, row_json(result, &ranking.items[i]));
	vec_free(&ranking);
}

static void put_rows(struct buf *out, const struct result *result, const json_t *rows,
		     enum result_format format)
{
	const struct count_spec *spec = result->table->spec;
	struct table_column columns[COUNT_KEY_LIMIT + 7] = {}, *next = columns;
	char *sum_heading = mem_printf("sum of %s", spec->sum ? spec->sum : "");
	bool shows_event = result->has_several_events || !spec->by_count;

	if (result->facts->is_interval)
		*next++ = (struct table_column){ "ts", nullptr, CELL_TIME };
	*next++ = (struct table_column){ "count", "count", CELL_COUNT };
	*next++ = (struct table_column){ "share", "share", CELL_PERCENT };
	if (spec->sum)
		*next++ = (struct table_column){ "sum", sum_heading, CELL_COUNT };
	*next++ = (struct table_column){ "event", shows_event ? "event" : nullptr, CELL_TEXT };
	for (size_t i = 0; i < spec->by_count; i++) {
		const char *name = result->names.items[i];
		bool is_stack = json_is_array(json_object_get(json_array_get(rows, 0), name));

		*next++ =
			(struct table_column){ name, is_stack ? nullptr : spec->by[i], CELL_TEXT };
	}
	if (spec->hist)
		*next = (struct table_column){ "histogram", nullptr, CELL_TEXT };
	table_put(out, columns, rows, format);
	free(sum_heading);
}

static void put_ranges(struct buf *out, const json_t *ranges)
{
	json_int_t most = 1;

	for (size_t i = 0; i < json_array_size(ranges); i++)
		most = MAX(most, json_amount(json_array_get(ranges, i), "count"));
	for (size_t i = 0; i < json_array_size(ranges); i++) {
		const json_t *range = json_array_get(ranges, i);
		json_int_t from = json_amount(range, "from"), to = json_amount(range, "to");
		json_int_t count = json_amount(range, "count");
		char *label = to < 0	   ? mem_strdup("negative")
			      : to == from ? mem_strdup(human_count(to).text)
					   : mem_printf("%s - %s", human_count(from).text,
							to ? human_count(to).text : "");

		buf_printf(out, "    %25s %13s  ", label, human_count(count).text);
		buf_fill(out, '#', MAX((size_t)((double)count * BAR_WIDTH / (double)most), 1));
		buf_putc(out, '\n');
		free(label);
	}
}

static void put_details(struct buf *out, const struct result *result, const json_t *row)
{
	vec_for_each(name, &result->names) {
		const json_t *frames = json_object_get(row, *name);

		for (size_t i = 0; i < json_array_size(frames); i++) {
			buf_puts(out, "    ");
			escape_terminal(out,
					bytes_of(json_string_value(json_array_get(frames, i))));
			buf_putc(out, '\n');
		}
	}
	put_ranges(out, json_object_get(row, "histogram"));
}

/* Each row of the table is one line, and its stacks and ranges go under it. */
static void put_text_rows(struct buf *out, const struct result *result)
{
	struct buf table = {};

	put_rows(&table, result, result->rows, FORMAT_TEXT);

	char *rest = buf_string(&table);

	buf_printf(out, "\n%s\n", strsep(&rest, "\n"));
	for (size_t i = 0; rest && i < json_array_size(result->rows); i++) {
		buf_printf(out, "%s\n", strsep(&rest, "\n"));
		put_details(out, result, json_array_get(result->rows, i));
	}
	buf_free(&table);
}

static void put_text(struct buf *out, const struct result *result)
{
	const struct count_facts *facts = result->facts;
	size_t shown = json_array_size(result->rows), rows = result->table->rows.len;

	escape_terminal(out, bytes_of(result->table->spec->event));
	buf_printf(out, ": %s event%s", human_count(result->total.count).text,
		   plural(result->total.count));
	if (facts->is_interval)
		buf_printf(out, " from %s to %s", human_seconds(facts->from).text,
			   human_seconds(facts->to).text);
	buf_printf(out, ", counted %s\n", facts->in_kernel ? "in the kernel" : "from events");
	if (shown)
		put_text_rows(out, result);
	if (shown < rows)
		buf_printf(out, "\n%s more row%s; --top shows more\n",
			   human_count(rows - shown).text, plural(rows - shown));
}

static json_t *result_json(const struct result *result)
{
	const struct count_table *table = result->table;
	const struct count_facts *facts = result->facts;
	json_t *object =
		json_pack("{so ss so so so}", "event", json_text(table->spec->event), "source",
			  facts->in_kernel ? "kernel" : "events", "count",
			  json_count(result->total.count), "distinct", json_count(table->rows.len),
			  "dropped", json_count(facts->dropped + table->overflow));

	result_set_loss(object, &facts->loss);
	if (facts->is_interval) {
		json_object_set_new(object, "from", json_count(facts->from));
		json_object_set_new(object, "to", json_count(facts->to));
	}
	if (table->spec->sum)
		json_object_set_new(object, "sum", sum_json(table, result->total.sum));
	json_object_set(object, "rows", result->rows);
	return object;
}

static void tell_missing(struct buf *out, const struct result *result, enum result_format format)
{
	const struct count_facts *facts = result->facts;
	json_t *notes = json_array();

	if (facts->dropped)
		json_array_append_new(
			notes, json_sprintf("%s more events found no room in the kernel's table; "
					    "give a larger --table-size, or --events",
					    human_count(facts->dropped).text));
	if (result->table->overflow)
		json_array_append_new(
			notes, json_sprintf("%s more events came when the table was full; count by "
					    "fewer fields, or filter with -f",
					    human_count(result->table->overflow).text));
	notes_add_loss(notes, &facts->loss, "the counts can be too low");
	notes_put(out, notes, format);
	json_decref(notes);
}

void count_table_put(struct buf *out, const struct count_table *table,
		     const struct count_facts *facts, size_t limit, enum result_format format)
{
	struct result result = { .table = table, .facts = facts, .rows = json_array() };
	struct buf rows = {};

	name_keys(&result);
	gather_rows(&result, limit);
	if (format == FORMAT_JSON) {
		json_put_line(out, result_json(&result));
	} else if (format == FORMAT_TEXT) {
		put_text(out, &result);
	} else {
		put_rows(&rows, &result, result.rows, format);

		const char *text = buf_string(&rows);

		buf_puts(out,
			 format == FORMAT_CSV && facts->continues ? strchr(text, '\n') + 1 : text);
	}
	tell_missing(out, &result, format);
	buf_free(&rows);
	strings_free(&result.names);
	json_decref(result.rows);
}

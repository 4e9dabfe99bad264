#include "lib/capture/hist_trigger.h"

#define USUAL_TABLE_SIZE 8192
#define LEAST_TABLE_SIZE 128

struct count_record {
	struct own_header header;
	struct hist_row row;
};

/* The kernel would follow a char pointer, even one into a user's memory. */
static bool is_plain_number(const struct field *field)
{
	return field->kind == FIELD_NUMBER && !field->is_kernel_string &&
	       !(field->is_pointer && strstr(field->c_type, "char"));
}

static bool key_suits(const struct count_key *key)
{
	const struct field *field = key->field;

	/* The kernel's keys hold 16 frames at most. */
	if (key->kind != KEY_FIELD)
		return key->kind != KEY_STACK && key->kind != KEY_USER_STACK;
	return is_plain_number(field) ||
	       (field->kind == FIELD_STRING && field->place == FIELD_FIXED &&
		field->size <= HIST_STRING_WIDTH);
}

bool hist_trigger_suits(const struct hist_trigger *trigger, const struct capture *capture)
{
	const struct count_spec *spec = &capture->spec->counts;
	const struct field *sum = trigger->fields.sum, *hist = trigger->fields.hist;

	if (spec->by_count + !!hist > HIST_KEY_LIMIT || (sum && !is_plain_number(sum)) ||
	    (hist && (!is_plain_number(hist) || hist->size > capture->trace->long_size)))
		return false;
	for (size_t i = 0; i < spec->by_count; i++)
		if (!key_suits(&trigger->fields.keys[i]))
			return false;
	return true;
}

static void put_keys(struct buf *text, const struct hist_trigger *trigger, size_t count)
{
	/* common_pid.execname would not do for the name: it keeps the one from before an exec. */
	static const char *const names[] = { [KEY_PID] = "common_pid",
					     [KEY_COMM] = "common_comm",
					     [KEY_CPU] = "common_cpu" };

	for (size_t i = 0; i < count; i++) {
		const struct count_key *key = &trigger->fields.keys[i];

		buf_printf(text, "%s%s", i ? "," : "",
			   key->field ? key->field->name : names[key->kind]);
	}
	if (trigger->fields.hist)
		buf_printf(text, "%s%s", count ? "," : "", trigger->fields.hist->name);
	else if (!count)
		buf_puts(text, "common_type");
}

static int add_table(const struct hist_trigger *trigger, const struct capture *capture, bool paused,
		     bool of_positives, struct error *err)
{
	const struct count_spec *spec = &capture->spec->counts;
	const struct field *hist = trigger->fields.hist;
	unsigned usual = spec->by_count || hist ? USUAL_TABLE_SIZE : LEAST_TABLE_SIZE;
	struct buf text = {};

	buf_puts(&text, "hist:keys=");
	put_keys(&text, trigger, spec->by_count);
	if (hist && of_positives)
		buf_puts(&text, ".log2");
	if (trigger->fields.sum)
		buf_printf(&text, ":vals=%s", trigger->fields.sum->name);
	buf_printf(&text, ":size=%u%s", spec->table_size ? spec->table_size : usual,
		   paused ? ":pause" : "");
	if (hist)
		buf_printf(&text, " if %s %s 0", hist->name, of_positives ? ">" : "<=");
	if (trigger->filter)
		buf_printf(&text, hist ? " && (%s)" : " if %s", trigger->filter);

	int result =
		instance_append(capture->instance, event_file(trigger->kernel_name, "trigger").path,
				buf_string(&text), err);

	buf_free(&text);
	return result;
}

int hist_trigger_add(struct hist_trigger *trigger, const struct capture *capture, bool paused,
		     struct error *err)
{
	size_t by_count = capture->spec->counts.by_count;
	struct hist_layout *layout = &trigger->layout;

	layout->key_count = MAX(by_count + !!trigger->fields.hist, 1);
	layout->has_sum = trigger->fields.sum;
	for (size_t i = 0; i < by_count; i++) {
		const struct count_key *key = &trigger->fields.keys[i];

		layout->is_string[i] =
			key->field ? key->field->kind == FIELD_STRING : key->kind == KEY_COMM;
	}
	if (add_table(trigger, capture, paused, true, err))
		return -1;
	/* The kernel's .log2 takes 0 for 1, and on some kernels a negative number too. */
	return trigger->fields.hist ? add_table(trigger, capture, paused, false, err) : 0;
}

struct declaration {
	struct own_field fields[HIST_KEY_LIMIT + 3];
	size_t count;
	struct strings texts;
	struct buf format, arguments;
};

/* like: the event's own field, or NULL. */
static void declare_field(struct declaration *out, const char *prefix, const char *word,
			  size_t offset, bool is_string, const struct field *like)
{
	bool is_signed = like && like->is_signed, is_address = like && like->is_pointer;
	bool is_symbol = like && like->is_symbol;
	const char *type = is_address ? "void *" : is_signed ? "s64" : "u64";
	const char *conversion = is_symbol ? "pS" : is_address ? "llx" : is_signed ? "lld" : "llu";
	unsigned size = is_string ? sizeof(union hist_key) : sizeof(uint64_t);
	char *text = is_string ? mem_printf("char %s%s[%u]", prefix, word, size)
			       : mem_printf("%s %s%s", type, prefix, word);

	vec_push(&out->texts, text);
	out->fields[out->count++] = (struct own_field){ text, offset, size, is_signed };
	buf_printf(&out->format, " %s%s=%%%s", prefix, word, is_string ? "s" : conversion);
	buf_printf(&out->arguments, ", %sREC->%s%s", is_symbol ? "(void *)" : "", prefix, word);
}

int hist_trigger_declare(struct hist_trigger *trigger, struct capture *capture, unsigned number,
			 struct error *err)
{
	const struct count_spec *spec = &capture->spec->counts;
	const size_t keys_at = offsetof(struct count_record, row.keys);
	struct declaration out = {};

	declare_field(&out, "", "hits", offsetof(struct count_record, row.hits), false, nullptr);
	for (size_t i = 0; i < spec->by_count; i++)
		declare_field(&out, COUNT_KEY_PREFIX, spec->by[i],
			      keys_at + i * sizeof(union hist_key), trigger->layout.is_string[i],
			      trigger->fields.keys[i].field);
	if (spec->hist)
		declare_field(&out, COUNT_HIST_PREFIX, spec->hist,
			      keys_at + spec->by_count * sizeof(union hist_key), false,
			      &(struct field){ .is_signed = trigger->fields.hist->is_signed });
	if (spec->sum)
		declare_field(&out, COUNT_SUM_PREFIX, spec->sum,
			      offsetof(struct count_record, row.sum), false,
			      &(struct field){ .is_signed = trigger->fields.sum->is_signed });

	char *name = mem_printf("count_%u", number);
	char *format = mem_printf("\"%s%s\"%s", trigger->name, buf_string(&out.format),
				  buf_string(&out.arguments));

	trigger->record_id = OWN_COUNT + number;

	int result = own_declare(capture->trace, trigger->record_id, name, out.fields, format, err);

	free(name);
	free(format);
	strings_free(&out.texts);
	buf_free(&out.format);
	buf_free(&out.arguments);
	return result;
}

/* Leaves in the row what it has gained. */
static void subtract_stored(struct hist_trigger *trigger, struct hist_row *row)
{
	uint32_t number = intern_add(&trigger->keys, row->keys,
				     trigger->layout.key_count * sizeof(*row->keys));
	struct hist_total *stored = vec_at(&trigger->stored, number);

	row->hits -= stored->hits;
	row->sum -= stored->sum;
	stored->hits += row->hits;
	stored->sum += row->sum;
}

static int by_keys(const void *a, const void *b)
{
	const struct hist_row *left = a, *right = b;
	int order = 0;

	for (size_t i = 0; i < HIST_KEY_LIMIT && !order; i++)
		order = memcmp(left->keys[i].text, right->keys[i].text, sizeof(left->keys[i].text));
	return order;
}

/* Strings that differ only in spaces at their end read as one key. */
static void merge_equal_keys(struct hist_table *table)
{
	struct hist_row *rows = table->rows.items;
	size_t kept = 0;

	vec_sort(&table->rows, by_keys);
	vec_for_each(row, &table->rows) {
		if (!kept || by_keys(row, &rows[kept - 1])) {
			rows[kept++] = *row;
		} else {
			rows[kept - 1].hits += row->hits;
			rows[kept - 1].sum += row->sum;
		}
	}
	table->rows.len = kept;
}

/* The top of the highest range does not fit a signed field. */
static void clamp_range(const struct hist_trigger *trigger, struct hist_row *row)
{
	uint64_t *top = &row->keys[trigger->layout.key_count - 1].number;

	if (trigger->fields.hist && trigger->fields.hist->is_signed && *top == 1ULL << 63)
		*top = INT64_MAX;
}

int hist_trigger_store(struct hist_trigger *trigger, struct capture *capture,
		       struct own_records *records, uint64_t ts, uint64_t *dropped,
		       struct error *err)
{
	char *text =
		instance_read(capture->instance, event_file(trigger->kernel_name, "hist").path);
	struct hist_table table = {};
	int result = text ? hist_text_parse(&table, &trigger->layout, text, err)
			  : fail_errno(err, "cannot read the kernel's table");

	if (result)
		error_append(err, " for %s; --events counts without it", trigger->name);
	merge_equal_keys(&table);
	for (size_t i = 0; i < table.rows.len && !result; i++) {
		struct count_record record = { { .type = trigger->record_id },
					       table.rows.items[i] };

		subtract_stored(trigger, &record.row);
		clamp_range(trigger, &record.row);
		if (record.row.hits || record.row.sum)
			result = own_records_add(records, capture->writer,
						 (struct lane_id){ 0, TRACK_COUNTS }, ts, &record,
						 sizeof(record), err);
	}
	*dropped += table.dropped - trigger->dropped;
	trigger->dropped = table.dropped;
	vec_free(&table.rows);
	free(text);
	return result;
}

void hist_trigger_free(struct hist_trigger *trigger)
{
	free(trigger->kernel_name);
	free(trigger->filter);
	intern_free(&trigger->keys);
	vec_free(&trigger->stored);
}

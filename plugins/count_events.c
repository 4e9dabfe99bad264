#include "plugins/count_events.h"

#include "lib/base/digits.h"
#include "lib/trace/frames.h"

/* In a hard interrupt, a soft one or an NMI: each can come between an event and its stack. */
#define CONTEXT_FLAGS (RECORD_HARD_IRQ | RECORD_SOFT_IRQ | RECORD_NMI)

struct counted_type {
	const char *name; /* NULL if it is not counted */
	struct count_fields fields;
	const struct field *hits; /* of a row of the kernel's table */
	struct filter_program *filter;
	const char *hosts[COUNT_KEY_LIMIT]; /* the value of each key that is the host */
	bool waits_for[2];		    /* a kernel stack, a user stack */
};

/* An event, kept until its stacks have come. */
struct waiting {
	const struct counted_type *counted; /* NULL if there is none */
	struct event event;
	struct task task;
	struct buf record;
	struct buf stacks[2];
};

static const json_t *recorded_tables(const struct trace *trace)
{
	return json_object_get(json_object_get(trace->meta, "counts"), "events");
}

static const char *table_event(const struct counter *counter, const struct trace *trace,
			       size_t number)
{
	const char *name = json_string_value(json_array_get(recorded_tables(trace), number));

	return name && event_full_name_matches(counter->table.spec->event, name) ? name : nullptr;
}

bool counter_finds_tables(const struct counter *counter, const struct trace *trace)
{
	for (size_t i = 0; i < json_array_size(recorded_tables(trace)); i++)
		if (table_event(counter, trace, i))
			return true;
	return false;
}

int counter_refuse(const char *option, const char *word, struct error *err)
{
	return fail(err,
		    "this trace holds what the kernel counted, not the events, so it cannot serve "
		    "%s%s; count again with that, or with --events",
		    option, word);
}

/* The type's host if the word stands for that, or else NULL. A field of that name wins. */
static const char *host_named(const char *word, const struct event_type *type, const char *prefix)
{
	char *name = mem_printf("%s%s", prefix, word);
	bool is_host = !strcmp(word, COUNT_BY_HOST) && !event_type_field(type, name);

	free(name);
	return is_host ? trace_origin(type->trace) : nullptr;
}

static int find_in_table(const struct field **field, const struct event_type *type,
			 const char *option, const char *prefix, const char *word,
			 struct error *err)
{
	char *name = mem_printf("%s%s", prefix, word ? word : "");

	*field = word ? event_type_field(type, name) : nullptr;
	free(name);
	if (*field && (*field)->kind != FIELD_NUMBER && strcmp(prefix, COUNT_KEY_PREFIX) != 0)
		*field = nullptr;
	return word && !*field ? counter_refuse(option, word, err) : 0;
}

static int learn_table(const struct counter *counter, struct counted_type *counted,
		       const struct event_type *type, struct error *err)
{
	const struct count_spec *spec = counter->table.spec;
	const char *filter = trace_meta(type->trace, "counts_filter");
	struct count_fields *fields = &counted->fields;

	counted->hits = event_type_field_of(type, "hits", FIELD_NUMBER);
	if (counted->hits)
		counted->name = table_event(counter, type->trace,
					    strtoul(type->name + strlen("count_"), nullptr, 10));
	if (!counted->name)
		return 0;
	if (spec->filter && strcmp(filter, spec->filter) != 0)
		return counter_refuse("-f ", spec->filter, err);
	for (size_t i = 0; i < spec->by_count; i++) {
		counted->hosts[i] = host_named(spec->by[i], type, COUNT_KEY_PREFIX);
		if (!counted->hosts[i] && find_in_table(&fields->keys[i].field, type, "--by ",
							COUNT_KEY_PREFIX, spec->by[i], err))
			return -1;
	}
	if (find_in_table(&fields->sum, type, "--sum ", COUNT_SUM_PREFIX, spec->sum, err))
		return -1;
	return find_in_table(&fields->hist, type, "--hist ", COUNT_HIST_PREFIX, spec->hist, err);
}

static int learn_event(struct counter *counter, struct counted_type *counted,
		       const struct event_type *type, struct error *err)
{
	const struct count_spec *spec = counter->table.spec;
	struct count_spec of_event = *spec;
	char *words[COUNT_KEY_LIMIT];

	/* The host is not in the event, so a word that suits every event holds its place. */
	for (size_t i = 0; i < spec->by_count; i++) {
		counted->hosts[i] = host_named(spec->by[i], type, "");
		words[i] = counted->hosts[i] ? "common_cpu" : spec->by[i];
	}
	of_event.by = words;
	if (count_fields_find(&counted->fields, &of_event, type, err) ||
	    (counter->filter && !(counted->filter = filter_compile(counter->filter, type, err))))
		return -1;
	counted->name = type->full_name;
	for (size_t i = 0; i < spec->by_count; i++) {
		enum count_key_kind kind = counted->fields.keys[i].kind;

		counted->waits_for[0] |= kind == KEY_STACK;
		counted->waits_for[1] |= kind == KEY_USER_STACK;
	}
	counter->wants_stacks |= counted->waits_for[0] || counted->waits_for[1];
	return 0;
}

static const struct counted_type *learn(struct counter *counter, const struct event_type *type,
					struct error *err)
{
	struct counted_type *counted = *vec_at(&counter->types, type->serial) =
		mem_new(struct counted_type);
	int result = 0;

	if (!strncmp(type->full_name, "ktrace:count_", strlen("ktrace:count_")))
		result = learn_table(counter, counted, type, err);
	else if (type->role != ROLE_GAP && !event_type_is_stack(type) &&
		 strcmp(type->name, "counts_read") != 0 &&
		 event_name_matches(counter->table.spec->event, type->system, type->name))
		result = learn_event(counter, counted, type, err);
	counter->has_events |= counted->name != nullptr;
	counter->table.sum_is_signed |= counted->fields.sum && counted->fields.sum->is_signed;
	return result ? nullptr : counted;
}

/* The kernel's tables cannot tell spaces at the end from their padding. */
static void put_string(struct buf *key, struct bytes text)
{
	while (text.len && text.data[text.len - 1] == ' ')
		text.len--;
	key_put_text(key, PART_TEXT, text);
}

static void put_array(struct counter *counter, const struct field *field, const struct event *event)
{
	struct bytes array = field_bytes(field, event);
	struct buf *text = &counter->text;

	text->len = 0;
	for (size_t i = 0; i < array.len / field->element_size; i++) {
		if (i)
			buf_putc(text, ' ');
		if (field->is_signed)
			buf_put_signed(text, (int64_t)field_element(field, array, i));
		else
			buf_put_unsigned(text, field_element(field, array, i));
	}
	key_put_text(&counter->key, PART_TEXT, buf_bytes(text));
}

static void put_address(struct counter *counter, const struct field *field,
			const struct event *event)
{
	const struct trace *trace = event->type->trace;
	uint64_t address = field_number(field, event);
	const char *string = field->is_kernel_string ? map_get(&trace->strings, address) : nullptr;
	const struct symbol *symbol =
		field->is_symbol ? symbols_find(&trace->symbols, address, event->ts) : nullptr;

	if (string || symbol)
		key_put_text(&counter->key, PART_TEXT, bytes_of(string ? string : symbol->name));
	else
		key_put_number(&counter->key, PART_ADDRESS, address);
}

static void put_field(struct counter *counter, const struct field *field, const struct event *event)
{
	if (field->kind == FIELD_STRING)
		put_string(&counter->key, field_string(field, event));
	else if (field->kind == FIELD_ARRAY)
		put_array(counter, field, event);
	else if (field->is_pointer || field->is_symbol || field->is_kernel_string)
		put_address(counter, field, event);
	else
		key_put_number(&counter->key, field->is_signed ? PART_SIGNED : PART_UNSIGNED,
			       field_number(field, event));
}

static void add(struct counter *counter, const struct counted_type *counted,
		const struct event *event, const struct buf *stacks)
{
	const struct count_fields *fields = &counted->fields;
	struct buf *key = &counter->key;

	key->len = 0;
	key_put_text(key, PART_TEXT, bytes_of(counted->name));
	for (size_t i = 0; i < counter->table.spec->by_count; i++) {
		enum count_key_kind kind = fields->keys[i].kind;

		if (unlikely(counted->hosts[i]))
			key_put_text(key, PART_TEXT, bytes_of(counted->hosts[i]));
		else if (kind == KEY_FIELD)
			put_field(counter, fields->keys[i].field, event);
		else if (kind == KEY_COMM)
			put_string(key, bytes_of(event->task->comm));
		else if (kind == KEY_PID || kind == KEY_CPU)
			key_put_number(key, PART_UNSIGNED,
				       kind == KEY_PID ? (uint32_t)event->task->pid : event->cpu);
		else if (stacks)
			key_put_text(key, PART_STACK, buf_bytes(&stacks[kind == KEY_USER_STACK]));
	}
	count_table_add(&counter->table, buf_bytes(key),
			counted->hits ? field_number(counted->hits, event) : 1,
			fields->sum ? field_number(fields->sum, event) : 0,
			fields->hist ? count_range_of(field_number(fields->hist, event),
						      fields->hist->is_signed)
				     : 0);
}

static void end_wait(struct counter *counter, struct waiting *waiting)
{
	if (waiting->counted)
		add(counter, waiting->counted, &waiting->event, waiting->stacks);
	waiting->counted = nullptr;
}

static void begin_wait(struct waiting *waiting, const struct counted_type *counted,
		       const struct event *event)
{
	waiting->record.len = waiting->stacks[0].len = waiting->stacks[1].len = 0;
	buf_put(&waiting->record, event->data, event->size);
	waiting->counted = counted;
	waiting->task = *event->task;
	waiting->event = *event;
	waiting->event.task = &waiting->task;
	waiting->event.data = (const uint8_t *)waiting->record.data;
}

static void take_stack(struct counter *counter, struct waiting *waiting, const struct event *event)
{
	bool is_user = event->type->role == ROLE_USER_STACK;
	struct buf *text = &waiting->stacks[is_user];
	uint64_t frames[STACK_DEPTH_LIMIT];

	if (!waiting->counted || !waiting->counted->waits_for[is_user] || text->len ||
	    event->task->pid != waiting->task.pid)
		return;
	for (size_t i = 0, depth = event_stack(event, frames); i < depth; i++) {
		const char *name = frame_name(event, frames[i]);

		buf_puts(text, name ? name : "0x");
		if (!name)
			buf_put_hex(text, frames[i]);
		buf_putc(text, 0);
	}
	counter->has_stacks = true;
	if (is_user || !waiting->counted->waits_for[1])
		end_wait(counter, waiting);
}

/* Returns the place where this event would wait. */
static struct waiting *follow_stacks(struct counter *counter, const struct event *event)
{
	/* Serials differ between traces, so the first tells merged machines apart. */
	uint64_t cpu = (uint64_t)event->type->trace->types.items[0]->serial << 16 | event->cpu;
	uint64_t context = cpu << 8 | (event->data[RECORD_FLAGS_AT] & CONTEXT_FLAGS);
	struct waiting *waiting = map_obtain(&counter->waiting, context, sizeof(*waiting));

	if (event_type_is_stack(event->type)) {
		take_stack(counter, waiting, event);
	} else if (event_is_gap(event)) {
		map_for_each(entry, &counter->waiting)
			if (entry->key >> 8 == cpu)
				end_wait(counter, entry->value);
	} else {
		end_wait(counter, waiting);
	}
	return waiting;
}

int counter_take(struct counter *counter, const struct event *event, bool is_in_scope,
		 struct error *err)
{
	unsigned serial = event->type->serial;
	const struct counted_type *counted =
		serial < counter->types.len ? counter->types.items[serial] : nullptr;

	if (unlikely(!counted) && !(counted = learn(counter, event->type, err)))
		return -1;

	struct waiting *waiting = counter->wants_stacks ? follow_stacks(counter, event) : nullptr;

	if (!counted->name || !is_in_scope ||
	    (counted->filter && !filter_matches(counted->filter, event)))
		return 0;
	if (waiting && (counted->waits_for[0] || counted->waits_for[1]))
		begin_wait(waiting, counted, event);
	else
		add(counter, counted, event, nullptr);
	return 0;
}

void counter_settle(struct counter *counter)
{
	map_for_each(entry, &counter->waiting)
		end_wait(counter, entry->value);
}

static void free_waiting(void *value)
{
	struct waiting *waiting = value;

	buf_free(&waiting->record);
	buf_free(&waiting->stacks[0]);
	buf_free(&waiting->stacks[1]);
	free(waiting);
}

void counter_free(struct counter *counter)
{
	vec_for_each(counted, &counter->types) {
		if (*counted && (*counted)->filter)
			filter_program_free((*counted)->filter);
		free(*counted);
	}
	vec_free(&counter->types);
	map_free_values(&counter->waiting, free_waiting);
	buf_free(&counter->key);
	buf_free(&counter->text);
	count_table_clear(&counter->table);
}

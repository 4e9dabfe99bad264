/* Keeps a redacted copy of each trace's tables, and hands out events that refer to the copy. */
#include <sys/random.h>

#include "lib/base/digits.h"
#include "lib/base/json.h"
#include "lib/trace/names.h"
#include "lib/trace/redact.h"
#include "lib/trace/redact/record.h"

#define WHOLE_MACHINE "the whole machine"

struct copy {
	const struct trace *original;
	struct trace *trace;
	struct disguise *disguise;
	struct copy *owner; /* of the disguise and the symbols, which a file's instances share */
	size_t types_done, symbols_done, strings_done;
};

struct bound_type {
	struct copy *copy;
	struct record_plan plan;
};

struct redacted {
	struct source source;
	struct source *inner;
	VEC(struct copy *) copies;
	VEC(struct bound_type) types; /* by the original's serial */
	struct batch *pending;	      /* copies can be larger, so one batch may fill two */
	size_t taken;
	struct buf record, scratch;
};

/* Facts whose text says nothing of the user's. The text of any other is replaced. */
static const char *const kept_facts[] = {
	"recorder", "kernel",	       "machine",	 "cpus_online", "clock",
	"tracer",   "ended_by",	       "events_enabled", "probes",	"sections",
	"counts",   "graph_functions", "block_devices",
};

/* NOLINTNEXTLINE(misc-no-recursion): jansson bounds the depth */
static json_t *redact_json(struct disguise *disguise, json_t *value, bool kept, struct buf *text)
{
	json_t *copy, *item;
	const char *key;
	size_t index;

	if (json_is_array(value)) {
		copy = json_array();
		json_array_foreach(value, index, item)
			json_array_append_new(copy, redact_json(disguise, item, kept, text));
	} else if (json_is_object(value)) {
		copy = json_object();
		json_object_foreach(value, key, item)
		{
			json_t *member = redact_json(disguise, item, kept, text);

			text->len = 0;
			disguise_name(disguise, text, bytes_of(key));
			json_object_set_new(copy, buf_string(text), member);
		}
	} else if (json_is_string(value)) {
		text->len = 0;
		if (kept)
			disguise_name(disguise, text, bytes_of(json_string_value(value)));
		else
			disguise_text(disguise, text, bytes_of(json_string_value(value)));
		copy = json_traced(buf_bytes(text));
	} else if (json_is_integer(value) && disguise->original->long_size == 8) {
		copy = json_integer(
			(json_int_t)disguise_word(disguise, json_integer_value(value), 0));
	} else {
		copy = json_incref(value);
	}
	return copy;
}

static void copy_host(struct copy *copy, const char *key, struct buf *text)
{
	if (!*trace_meta(copy->original, key))
		return;
	text->len = 0;
	disguise_host(copy->disguise, text, trace_meta(copy->original, key));
	json_object_set_new(copy->trace->meta, key, json_traced(buf_bytes(text)));
}

/* Which CPUs were recorded stays, since views go by it. The names before that are the user's. */
static void copy_scope(struct copy *copy, struct buf *text)
{
	const char *scope = trace_meta(copy->original, "scope"), *list = scope + strlen(scope);
	struct bytes tasks = bytes_of(scope);
	size_t label = strlen(SCOPE_CPUS);

	while (list > scope && strchr("0123456789,-", list[-1]))
		list--;
	if ((size_t)(list - scope) >= label && !strncmp(list - label, SCOPE_CPUS, label))
		tasks.len = list - label - scope;
	text->len = 0;
	if (tasks.len == strlen(WHOLE_MACHINE) && !strncmp(scope, WHOLE_MACHINE, tasks.len))
		buf_puts(text, WHOLE_MACHINE);
	else
		disguise_text(copy->disguise, text, tasks);
	buf_puts(text, scope + tasks.len);
	json_object_set_new(copy->trace->meta, "scope", json_traced(buf_bytes(text)));
}

static void copy_facts(struct copy *copy, struct buf *text)
{
	json_t *meta = copy->trace->meta, *value;
	const char *key;

	json_object_foreach(copy->original->meta, key, value)
	{
		bool kept = false;

		for (size_t i = 0; i < COUNT_OF(kept_facts); i++)
			kept |= !strcmp(key, kept_facts[i]);
		json_object_set_new(meta, key, redact_json(copy->disguise, value, kept, text));
	}
	if (*trace_meta(copy->original, "scope"))
		copy_scope(copy, text);
	copy_host(copy, "host", text);
	copy_host(copy, "label", text);
	if (*trace_meta(copy->original, "stext")) {
		text->len = 0;
		buf_put_hex(text, disguise_text_start(copy->disguise));
		json_object_set_new(meta, "stext", json_traced(buf_bytes(text)));
	}
	json_object_del(meta, "cpu_stats");
	json_object_set_new(meta, "redacted", json_true());
}

/* New symbols are sorted in among the old, so all are copied again. */
static void copy_symbols(struct copy *copy)
{
	const struct symbols *symbols = symbols_all(&copy->original->symbols);

	if (copy->owner != copy || copy->symbols_done == symbols->list.len)
		return;
	symbols_free(&copy->trace->symbols);
	vec_for_each(symbol, &symbols->list)
		symbols_add(&copy->trace->symbols, disguise_symbol(copy->disguise, symbol),
			    symbol->size, symbol->since, bytes_of(symbol->name),
			    bytes_of(symbol->module));
	symbols_sort(&copy->trace->symbols);
	copy->symbols_done = symbols->list.len;
}

static void copy_strings(struct copy *copy, struct buf *text)
{
	if (copy->strings_done == copy->original->strings.len)
		return;
	map_for_each(entry, &copy->original->strings) {
		text->len = 0;
		disguise_addresses(copy->disguise, text, bytes_of(entry->value));
		trace_add_string(copy->trace, disguise_word(copy->disguise, entry->key, 0),
				 buf_bytes(text));
	}
	copy->strings_done = copy->original->strings.len;
}

static void copy_types(struct redacted *self, struct copy *copy)
{
	for (; copy->types_done < copy->original->types.len; copy->types_done++) {
		const struct event_type *type = copy->original->types.items[copy->types_done];
		struct error ignored;

		/* A probe at a bare address is named after it. */
		self->scratch.len = 0;
		disguise_addresses(copy->disguise, &self->scratch, bytes_of(type->text));
		trace_declare(copy->trace, type->system, buf_bytes(&self->scratch), &ignored);
		vec_at(&self->types, type->serial)->copy = copy;
	}
}

static void copy_tables(struct redacted *self, bool with_facts)
{
	vec_for_each(each, &self->copies) {
		struct copy *copy = *each;
		const struct trace *original = copy->original;

		copy_symbols(copy);
		copy_strings(copy, &self->scratch);
		copy_types(self, copy);
		for (size_t i = copy->trace->clock_pairs.len; i < original->clock_pairs.len; i++)
			trace_add_clock_pair(copy->trace, original->clock_pairs.items[i]);
		if (copy->trace->cpu_count < original->cpu_count)
			copy->trace->cpu_count = original->cpu_count;
		/* User addresses stay, and these names hold no folder, so the table is borrowed. */
		if (with_facts || self->source.streaming)
			copy->trace->user_names = original->user_names;
		if (with_facts)
			copy_facts(copy, &self->scratch);
	}
}

static void add_event(struct redacted *self, const struct event *event, struct batch *batch)
{
	struct bound_type *bound = vec_at(&self->types, event->type->serial);
	struct disguise *disguise = bound->copy->disguise;
	struct event copy = *event;

	if (!bound->plan.copy_type)
		record_plan_make(&bound->plan, event->type,
				 trace_type(bound->copy->trace, event->type->id));
	self->scratch.len = 0;
	/* A log line has its file's name in place of a task's. */
	if (!event->task->pid && !strcmp(event->type->full_name, "ktrace:log"))
		disguise_text(disguise, &self->scratch, bytes_of(event->task->comm));
	else
		disguise_name(disguise, &self->scratch, bytes_of(event->task->comm));

	struct task task =
		task_make(event->task->pid, event->task->tgid, buf_bytes(&self->scratch));

	copy.task = &task;
	copy.type = bound->plan.copy_type;
	if (!event_is_gap(event)) {
		record_redact(disguise, &bound->plan, event, &self->record, &self->scratch);
		copy.data = (const uint8_t *)self->record.data;
		copy.size = self->record.len;
	}
	batch_add(batch, &copy);
}

static int read_redacted(struct source *source, struct batch *batch, struct error *err)
{
	struct redacted *self = container_of(source, struct redacted, source);
	struct batch *pending = self->pending;

	if (self->taken == pending->len) {
		batch_clear(pending);
		self->taken = 0;

		int more = source_read_through(source, self->inner, pending, err);

		copy_tables(self, source->streaming && !more);
		if (more <= 0)
			return more;
	}
	while (self->taken < pending->len && !batch_full(batch))
		add_event(self, &pending->events[self->taken++], batch);
	source->settled = self->inner->settled;
	if (self->taken < pending->len)
		source->settled = MIN(source->settled, batch->events[batch->len - 1].ts);
	return 1;
}

static void close_redacted(struct source *source)
{
	struct redacted *self = container_of(source, struct redacted, source);

	vec_for_each(copy, &self->copies) {
		if ((*copy)->owner == *copy)
			disguise_free((*copy)->disguise);
		(*copy)->trace->user_names = (struct user_names){};
		trace_free((*copy)->trace);
		free(*copy);
	}
	vec_for_each(bound, &self->types)
		free(bound->plan.treatments);
	vec_free(&self->copies);
	vec_free(&self->types);
	vec_free(&source->traces);
	buf_free(&self->record);
	buf_free(&self->scratch);
	batch_free(self->pending);
	source_close(self->inner);
	free(self);
}

static const struct symbols *symbols_of_owner(void *owner)
{
	return &((struct copy *)owner)->trace->symbols;
}

static void add_copy(struct redacted *self, const struct trace *original, const uint8_t *key)
{
	struct copy *copy = mem_new(struct copy);

	copy->original = original;
	copy->owner = copy;
	copy->trace = trace_new(original->long_size, original->big_endian);
	copy->trace->counts_ns = original->counts_ns;
	vec_for_each(other, &self->copies)
		if (symbols_all(&(*other)->original->symbols) == symbols_all(&original->symbols))
			copy->owner = (*other)->owner;
	if (copy->owner == copy) {
		copy->disguise = disguise_new(original, key);
	} else {
		copy->disguise = copy->owner->disguise;
		copy->trace->symbols =
			(struct symbols){ .fetch = symbols_of_owner, .context = copy->owner };
	}
	vec_push(&self->copies, copy);
	vec_push(&self->source.traces, copy->trace);
}

static int add_copies(struct redacted *self, struct error *err)
{
	uint8_t key[DISGUISE_KEY_SIZE];

	if (getentropy(key, sizeof(key)))
		return fail_errno(err, "cannot get a random key to redact with");
	vec_for_each(each, &self->inner->traces) {
		const struct trace *original = *each;

		if (strstr(trace_meta(original, "machine"), "s390"))
			return fail(err, "cannot redact a trace from s390, where kernel addresses "
					 "look like any other number");
		add_copy(self, original, key);
	}
	return 0;
}

struct source *redact_apply(struct source *source, struct error *err)
{
	struct redacted *self = mem_new(struct redacted);

	self->source = *source;
	self->source.read = read_redacted;
	self->source.close = close_redacted;
	memset(&self->source.traces, 0, sizeof(self->source.traces));
	self->inner = source;
	self->pending = batch_new();
	if (add_copies(self, err)) {
		close_redacted(&self->source);
		return nullptr;
	}
	copy_tables(self, true);
	return &self->source;
}

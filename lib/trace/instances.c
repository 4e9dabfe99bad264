#include "lib/trace/instances.h"

#include "lib/base/json.h"

#define INSTANCE_LIMIT 256
#define KEY_COST 256

struct renumbered {
	struct source source;
	struct source *inner;
	unsigned cpus; /* of each instance */
	size_t types_shared;
};

static const json_t *names_of(const struct trace *trace)
{
	return json_object_get(trace->meta, "instances");
}

static struct renumbered *wrap(struct source *inner, unsigned cpus)
{
	struct renumbered *self = mem_new(struct renumbered);

	*self = (struct renumbered){ .source = *inner, .inner = inner, .cpus = cpus };
	memset(&self->source.traces, 0, sizeof(self->source.traces));
	return self;
}

static const struct symbols *shared_symbols(void *joined)
{
	return symbols_all(&((struct trace *)joined)->symbols);
}

/* Brings the instances up to date with the tables of the joined trace. */
static void share_tables(struct renumbered *self)
{
	const struct trace *joined = self->inner->traces.items[0];
	struct error never;

	vec_for_each(each, &self->source.traces) {
		struct trace *trace = *each;

		for (size_t i = self->types_shared; i < joined->types.len && trace_spend(trace, 0);
		     i++)
			trace_declare(trace, joined->types.items[i]->system,
				      bytes_of(joined->types.items[i]->text), &never);
		trace->strings = joined->strings;
		for (size_t i = trace->clock_pairs.len;
		     i < joined->clock_pairs.len &&
		     trace_spend(trace, 2 * sizeof(struct clock_pair));
		     i++)
			trace_add_clock_pair(trace, joined->clock_pairs.items[i]);
	}
	self->types_shared = joined->types.len;
}

static int read_split(struct source *source, struct batch *batch, struct error *err)
{
	struct renumbered *self = container_of(source, struct renumbered, source);

	self->inner->hints.from = source->hints.from;
	self->inner->hints.to = source->hints.to;
	self->inner->hints.is_one_of_many = source->hints.is_one_of_many;

	int more = source_read_through(source, self->inner, batch, err);

	if (source->streaming)
		share_tables(self);
	for (struct event *event = batch->events; event < batch->events + batch->len; event++) {
		size_t instance = MIN(event->cpu / self->cpus, source->traces.len - 1);

		event->type = trace_type(source->traces.items[instance], event->type->id);
		event->cpu %= self->cpus;
	}
	return more;
}

static void close_joined(struct source *source)
{
	struct renumbered *self = container_of(source, struct renumbered, source);

	vec_free(&source->traces);
	source_close(self->inner);
	free(self);
}

static void close_split(struct source *source)
{
	vec_for_each(trace, &source->traces) {
		(*trace)->strings = (struct map){};
		trace_free(*trace);
	}
	close_joined(source);
}

struct source *instances_split(struct source *joined)
{
	struct trace *whole = joined->traces.items[0];
	const json_t *names = names_of(whole);
	size_t count = json_array_size(names);

	if (count < 2 || count > INSTANCE_LIMIT || whole->cpu_count < count)
		return joined;

	struct renumbered *self = wrap(joined, whole->cpu_count / count);

	self->source.read = read_split;
	self->source.close = close_split;
	for (size_t i = 0; i < count; i++) {
		struct trace *trace = trace_new(whole->long_size, whole->big_endian);
		const char *name = json_string_value(json_array_get(names, i));

		trace->payer = whole;
		trace->cpu_count = self->cpus;
		trace->counts_ns = whole->counts_ns;
		trace->symbols = (struct symbols){ .fetch = shared_symbols, .context = whole };
		if (trace_spend(trace, KEY_COST * json_object_size(whole->meta)))
			json_object_update(trace->meta, whole->meta);
		json_object_set_new(trace->meta, "cpu_count", json_integer(self->cpus));
		json_object_set_new(trace->meta, "instance", json_text(name ? name : ""));
		vec_push(&self->source.traces, trace);
	}
	share_tables(self);
	return &self->source;
}

bool instances_of_one_recording(const struct source *source)
{
	const json_t *names = names_of(source->traces.items[0]);

	if (source->traces.len == 1)
		return true;
	for (size_t i = 0; i < source->traces.len; i++)
		if (!json_equal(json_array_get(names, i),
				json_object_get(source->traces.items[i]->meta, "instance")))
			return false;
	return json_array_size(names) == source->traces.len;
}

static int read_joined(struct source *source, struct batch *batch, struct error *err)
{
	struct renumbered *self = container_of(source, struct renumbered, source);
	int more = source_read_through(source, self->inner, batch, err);

	for (struct event *event = batch->events; event < batch->events + batch->len; event++) {
		size_t instance = self->inner->traces.len - 1;

		while (instance && self->inner->traces.items[instance] != event->type->trace)
			instance--;
		event->type = trace_type(source->traces.items[0], event->type->id);
		event->cpu += instance * self->cpus;
	}
	return more;
}

struct source *instances_join(struct source *split)
{
	if (split->traces.len == 1 || !instances_of_one_recording(split))
		return split;

	struct trace *first = split->traces.items[0];
	struct renumbered *self = wrap(split, first->cpu_count);

	self->source.read = read_joined;
	self->source.close = close_joined;
	first->cpu_count *= split->traces.len;
	json_object_del(first->meta, "instance");
	vec_push(&self->source.traces, first);
	return &self->source;
}

#include "lib/trace/merge.h"

#define SHIFT_KEY "shift_ns"
#define COPY_SLOTS 1024

/* Where a record or task of an input already is in the batch being filled. */
struct copy {
	const void *original;
	const void *copy;
};

struct input {
	struct merge_input given;
	struct batch *batch;
	size_t taken;
	uint64_t next_ts; /* shifted; while nothing is pending, the earliest that may come */
	bool ended;
};

struct merge {
	struct source source;
	VEC(struct input) inputs;
	bool started;
	size_t leading; /* inputs that have not ended and follow no other */
	uint64_t reached;
	/* Outputs print a record once for all the events that share it, so the sharing is kept. */
	struct copy copies[COPY_SLOTS];
};

int64_t merge_shift_of(const struct trace *trace)
{
	return json_integer_value(json_object_get(trace->meta, SHIFT_KEY));
}

/* 0 stands for always. */
static void shift_since(uint64_t *since, int64_t shift)
{
	if (*since)
		*since = MAX(time_shifted(*since, shift), 1);
}

static void shift_tables(struct source *source, int64_t shift, int64_t wall_shift)
{
	if (!shift && !wall_shift)
		return;
	vec_for_each(each, &source->traces) {
		struct trace *trace = *each;

		vec_for_each(symbol, &trace->symbols.list)
			shift_since(&symbol->since, shift);
		map_for_each(owner, &trace->user_names.owners)
			vec_for_each(epoch, (struct user_epochs *)owner->value)
				shift_since(&epoch->since, shift);
		vec_for_each(pair, &trace->clock_pairs) {
			uint64_t ts = time_shifted(pair->ts, shift);
			uint64_t held_back = ts - (pair->ts + shift);

			*pair = (struct clock_pair){ ts, (int64_t)(held_back + pair->wall +
								   wall_shift) };
		}
	}
}

static uint64_t latest_end(const struct merge *self)
{
	uint64_t end = 0;

	vec_for_each(input, &self->inputs) {
		const struct merge_input *given = &input->given;

		if (given->follows)
			continue;
		if (!given->source->end)
			return 0;
		end = MAX(end, time_shifted(given->source->end, given->shift));
	}
	return end;
}

static void gather_state(struct merge *self)
{
	unsigned damage_count = 0;

	self->source.end = latest_end(self);
	self->source.bytes = 0;
	vec_for_each(input, &self->inputs) {
		self->source.bytes += input->given.source->bytes;
		damage_count += input->given.source->damage_count;
	}
	if (damage_count == self->source.damage_count)
		return;
	self->source.damage_count = 0;
	self->source.damage.text[0] = 0;
	vec_for_each(input, &self->inputs) {
		const char *name = input->given.name;
		struct strings places = {};

		strings_split(&places, input->given.source->damage.text, "\n");
		vec_for_each(place, &places)
			source_damage(&self->source, "%s%s%s", name ? name : "", name ? ": " : "",
				      *place + strspn(*place, " "));
		strings_free(&places);
	}
	self->source.damage_count = damage_count;
}

static void pass_hints_down(struct merge *self)
{
	vec_for_each(input, &self->inputs) {
		struct source_hints *hints = &input->given.source->hints;

		*hints = self->source.hints;
		hints->is_one_of_many |= self->leading > 1;
		if (hints->from)
			hints->from = time_shifted(hints->from, -input->given.shift);
		if (hints->to != UINT64_MAX)
			hints->to = time_shifted(hints->to, -input->given.shift);
	}
	self->started = true;
}

static inline bool is_pending(const struct input *input)
{
	return input->taken < input->batch->len;
}

static inline void find_next_ts(struct input *input)
{
	const struct source *source = input->given.source;

	if (likely(is_pending(input)))
		input->next_ts =
			time_shifted(input->batch->events[input->taken].ts, input->given.shift);
	else if (source->streaming)
		input->next_ts =
			MAX(input->next_ts, time_shifted(source->settled, input->given.shift));
}

static void end_input(struct merge *self, struct input *input)
{
	const struct merge_input *given = &input->given;

	input->ended = true;
	if (given->follows)
		return;
	self->reached = MAX(self->reached, time_shifted(given->source->settled, given->shift));
	if (--self->leading)
		return;
	vec_for_each(other, &self->inputs)
		if (other->given.follows)
			other->given.source->hints.to = self->reached;
}

static int refill(struct merge *self, struct input *input, struct error *err)
{
	const struct merge_input *given = &input->given;
	struct source *source = given->source;

	batch_clear(input->batch);
	input->taken = 0;
	memset(self->copies, 0, sizeof(self->copies));
	/* A stream adds to its tables in its own time. */
	if (source->streaming)
		shift_tables(source, -given->shift, -given->wall_shift);

	int more = source->read(source, input->batch, err);

	if (source->streaming)
		shift_tables(source, given->shift, given->wall_shift);
	gather_state(self);
	find_next_ts(input);
	if (more < 0 && given->name)
		error_prefix(err, "%s: ", given->name);
	if (!more)
		end_input(self, input);
	return more < 0 ? -1 : 0;
}

/* The input whose turn it is, or NULL at the end, and the time up to which it stays so. */
static inline struct input *earliest(struct merge *self, uint64_t *limit)
{
	struct input *best = nullptr;

	*limit = self->leading ? UINT64_MAX : self->reached;
	vec_for_each(input, &self->inputs) {
		if (input->ended)
			continue;
		if (best && input->next_ts >= best->next_ts) {
			*limit = MIN(*limit, input->next_ts);
			continue;
		}
		if (best)
			*limit = MIN(*limit, best->next_ts - 1);
		best = input;
	}
	return best && best->next_ts <= *limit ? best : nullptr;
}

static inline const void *copy_once(struct merge *self, struct batch *batch, const void *original,
				    size_t size)
{
	struct copy *slot = &self->copies[hash_number((uintptr_t)original) % COPY_SLOTS];

	if (slot->original != original)
		*slot = (struct copy){ original, memcpy(batch_alloc(batch, size), original, size) };
	return slot->copy;
}

static inline void take_event(struct merge *self, struct input *input, struct batch *batch)
{
	struct event event = input->batch->events[input->taken++];

	event.ts = input->next_ts;
	if (unlikely(event_is_gap(&event))) {
		struct gap gap = gap_from_record(event.data);

		gap.until = time_shifted(gap.until, input->given.shift);
		batch_add_gap(batch, event.type->trace, event.cpu, event.ts, &gap);
	} else {
		event.size = MIN(event.size, RECORD_SIZE_LIMIT);
		event.task = copy_once(self, batch, event.task, sizeof(*event.task));
		event.data = copy_once(self, batch, event.data, event.size);
		batch->events[batch->len++] = event;
	}
	find_next_ts(input);
}

static int read_merged(struct source *source, struct batch *batch, struct error *err)
{
	struct merge *self = container_of(source, struct merge, source);
	bool has_waited = false;
	struct input *input;
	uint64_t limit;

	if (!self->started)
		pass_hints_down(self);
	memset(self->copies, 0, sizeof(self->copies));
	while ((input = earliest(self, &limit))) {
		bool may_wait = !is_pending(input) && input->given.source->streaming;

		if (batch_full(batch) || (may_wait && (batch->len || has_waited))) {
			source->settled = MAX(source->settled, input->next_ts);
			return 1;
		}
		has_waited |= may_wait;
		if (!is_pending(input)) {
			if (refill(self, input, err))
				return -1;
			continue;
		}
		while (is_pending(input) && input->next_ts <= limit && !batch_full(batch))
			take_event(self, input, batch);
		self->reached = MAX(self->reached, batch->events[batch->len - 1].ts);
	}
	source->settled = MAX(source->settled, self->reached);
	return batch->len > 0;
}

static void close_merged(struct source *source)
{
	struct merge *self = container_of(source, struct merge, source);

	vec_for_each(input, &self->inputs) {
		source_close(input->given.source);
		batch_free(input->batch);
	}
	vec_free(&self->inputs);
	vec_free(&source->traces);
	free(self);
}

static void add_input(struct merge *self, const struct merge_input *given)
{
	struct source *inner = given->source, *merged = &self->source;
	uint64_t start = time_shifted(inner->start, given->shift);

	vec_push(&self->inputs, (struct input){ .given = *given, .batch = batch_new() });
	shift_tables(inner, given->shift, given->wall_shift);
	vec_for_each(trace, &inner->traces) {
		vec_push(&merged->traces, *trace);
		if (given->shift)
			json_object_set_new((*trace)->meta, SHIFT_KEY, json_integer(given->shift));
	}
	merged->streaming |= inner->streaming;
	if (given->follows)
		return;
	if (inner->start && (!merged->start || start < merged->start))
		merged->start = start;
	self->leading++;
}

struct source *merge_open(const struct merge_input *inputs, size_t count)
{
	struct merge *self = mem_new(struct merge);

	source_init(&self->source);
	self->source.read = read_merged;
	self->source.close = close_merged;
	for (size_t i = 0; i < count; i++)
		add_input(self, &inputs[i]);
	gather_state(self);
	return &self->source;
}

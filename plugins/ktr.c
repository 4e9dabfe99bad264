/* Writes any source as a .ktr file. */
#include "lib/base/units.h"
#include "lib/trace/ktr/writer.h"
#include "plugins/output.h"

/* A reader of a pipe holds what comes between two marks, so marks cannot be too far apart. */
#define MARK_EVERY (1 << 20)

struct conversion {
	struct source *source;
	struct trace *trace;
	struct ktr_writer *writer;
	struct encoder *encoder;
	struct map lanes;
	struct names names;
	uint64_t since_mark;
	uint64_t last_ts;
	uint64_t last_mark;
	size_t pairs_written;
	bool shows_damage; /* some gap says that the input was damaged */
};

static void name_tasks(void *context, struct encoder *encoder, const int32_t *, size_t, uint64_t)
{
	const struct conversion *self = context;

	encoder_name_tasks(encoder, &self->names);
}

static int mark(struct conversion *self, uint64_t settled, struct error *err)
{
	const struct trace *trace = self->trace;

	map_for_each(entry, &self->lanes)
		if (ktr_writer_flush(self->writer, self->encoder, entry->value, err))
			return -1;
	names_free(&self->names);
	self->since_mark = 0;
	self->last_mark = settled;
	do {
		bool has_pair = self->pairs_written < trace->clock_pairs.len;

		if (ktr_writer_mark(self->writer, settled,
				    has_pair ? &trace->clock_pairs.items[self->pairs_written++]
					     : nullptr,
				    err))
			return -1;
	} while (self->pairs_written < trace->clock_pairs.len);
	return 0;
}

static void remember_task(struct conversion *self, const struct event *event)
{
	const struct task_history *history = names_history(&self->names, event->task->pid);

	if (!history ||
	    memcmp(&history_at(history, event->ts)->task, event->task, sizeof(struct task)) != 0)
		names_set(&self->names, event->ts, event->task);
}

static int take(void *context, const struct batch *batch, struct error *err)
{
	struct conversion *self = context;
	const struct task *last_task = nullptr;

	batch_for_each(event, batch) {
		struct lane *lane = map_obtain(&self->lanes, event->cpu, sizeof(*lane));

		if (event->task != last_task && !event_is_gap(event))
			remember_task(self, event);
		self->shows_damage |= event_is_gap(event) && gap_from_record(event->data).damage;
		last_task = event->task;
		lane->id.cpu = event->cpu;
		lane_add(lane, event->ts, event->data, event->size);
		self->last_ts = MAX(self->last_ts, event->ts);
		if (lane_is_full(lane, self->lanes.len) &&
		    ktr_writer_flush(self->writer, self->encoder, lane, err))
			return -1;
	}
	self->since_mark += batch->len;
	if (self->since_mark < MARK_EVERY)
		return 0;
	return mark(self, MAX(self->last_ts - 1, self->last_mark), err);
}

/* Damage to formats or names has no gap, and the new file must not pass for all that was there. */
static void record_damage(struct conversion *self)
{
	uint64_t end = MAX(self->last_ts, self->last_mark);
	uint8_t record[GAP_RECORD_SIZE];

	gap_to_record(&(struct gap){ GAP_UNCOUNTED, end, false, true }, record);
	lane_add(map_obtain(&self->lanes, 0, sizeof(struct lane)), end, record, sizeof(record));
}

static int finish(struct conversion *self, struct error *err)
{
	const struct source *source = self->source;

	if (source->damage_count && !self->shows_damage)
		record_damage(self);
	if (mark(self, MAX(self->last_ts, MIN(source->settled, source->hints.to)), err))
		return -1;
	return ktr_writer_finish(self->writer, source->streaming ? self->trace->meta : nullptr,
				 err);
}

static void free_lane(void *lane)
{
	lane_free(lane);
	free(lane);
}

static int write_ktr(struct source *source, const struct output_options *options, struct error *err)
{
	if (source->traces.len > 1)
		return fail_usage(
			err, "a .ktr file holds one recording; convert the files one at a time");

	struct conversion self = { .source = source, .trace = source->traces.items[0] };
	struct ktr_writer_calls calls = { .name_tasks = name_tasks, .context = &self };

	json_object_set_new(self.trace->meta, "cpu_count", json_integer(self.trace->cpu_count));
	json_object_set_new(self.trace->meta, "clock_counts_ns",
			    json_boolean(self.trace->counts_ns));
	self.writer = ktr_writer_open(self.trace, options->fd, -1, &calls, err);
	self.encoder = encoder_new(trace_swaps(self.trace));

	bool failed = !self.writer || mark(&self, MAX(source->start, source->hints.from), err) ||
		      source_each(source, take, &self, err) || finish(&self, err);

	ktr_writer_free(self.writer);
	encoder_free(self.encoder);
	map_free_values(&self.lanes, free_lane);
	names_free(&self.names);
	return failed ? -1 : 0;
}

const struct output ktr_output = { "ktr", ".ktr", true, write_ktr };

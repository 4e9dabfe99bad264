#include "lib/trace/ktr/reader.h"

#include <inttypes.h>
#include <zstd.h>

#include "lib/base/units.h"
#include "lib/trace/ktr/lane_queue.h"
#include "lib/trace/ktr/unpacker.h"

/* A batch keeps alive each chunk that it has taken from. */
#define ENDED_CHUNKS_PER_BATCH (8 << 20)

struct read_lane {
	struct lane_id id;
	bool queued;
	struct decoded_chunk *chunk; /* NULL between chunks */
	const struct decoded_row *next_row;
	bool is_broken; /* the rest of its chunk is to become a gap */
	struct chunk_ref *first, *last;
	uint64_t accounted; /* events kept or lost in the chunks passed so far */
	uint64_t last_ts;
};

struct reader {
	struct source source;
	struct trace *trace;
	struct catalog catalog;
	struct map lanes;
	struct lane_queue queue; /* by each lane's next record, or else its next chunk */
	struct unpacker *unpacker;
	struct chunk_ref *passed; /* of a seekable file, which the unpacker still looks at */
	size_t ended_memory;	  /* of the chunks that the batch at hand has taken to their end */
};

static bool lacks_chunks(const struct read_lane *lane)
{
	return lane->first->summary.before > lane->accounted;
}

/* When the lane's next chunk begins, or the gap for those that are missing before it. */
static uint64_t next_chunk_ts(const struct reader *reader, const struct read_lane *lane)
{
	const struct chunk_ref *ref = lane->first;
	uint64_t sound_until = MAX(lane->last_ts, MAX(ref->sound_until, reader->source.start));

	return lacks_chunks(lane) ? MIN(sound_until, ref->summary.first_ts) : ref->summary.first_ts;
}

static uint32_t lane_key(struct lane_id id)
{
	return (uint32_t)id.cpu << 16 | id.track;
}

static void add_chunk(struct source *source, struct chunk_ref *ref)
{
	struct reader *reader = container_of(source, struct reader, source);
	struct lane_id id = ref->summary.lane;

	struct read_lane *lane = map_obtain(&reader->lanes, lane_key(id), sizeof(*lane));

	lane->id = id;
	reader->trace->cpu_count = MAX(reader->trace->cpu_count, id.cpu + 1U);
	/* Only the first can give a gap in time, and a pipe may bring any number of them. */
	if (ref->summary.first_ts > source->hints.to && lane->first &&
	    lane->last->summary.first_ts > source->hints.to) {
		free(ref);
		return;
	}
	*(lane->first ? &lane->last->next : &lane->first) = ref;
	lane->last = ref;
	if (!source->streaming)
		unpacker_expect(reader->unpacker, ref);
	if (!lane->queued)
		lane_queue_add(&reader->queue, (struct queued_lane){ next_chunk_ts(reader, lane),
								     lane_key(id), lane });
	lane->queued = true;
}

static void add_rare(struct source *source, struct chunk_ref *ref)
{
	struct reader *reader = container_of(source, struct reader, source);
	const struct read_lane *lane = map_get(&reader->lanes, lane_key(ref->summary.lane));
	struct chunk_ref *whole = lane ? lane->last : nullptr;

	if (whole && !whole->rare && whole->summary.before == ref->summary.before &&
	    whole->summary.kept > ref->summary.kept)
		whole->rare = ref;
	else
		free(ref);
}

static void add_hole(struct reader *reader, struct batch *batch, const struct read_lane *lane,
		     uint64_t lost, uint64_t from, uint64_t until)
{
	struct gap gap = { lost, until, lost != GAP_UNCOUNTED, true };

	source_damage(&reader->source, "events of CPU %u from %s to %s are damaged", lane->id.cpu,
		      human_seconds(from).text, human_seconds(until).text);
	batch_add_gap(batch, reader->trace, lane->id.cpu, from, &gap);
}

static bool give_chunk(struct read_lane *lane, struct decoded_chunk *chunk)
{
	lane->chunk = chunk;
	lane->next_row = chunk ? chunk->rows.items : nullptr;
	return chunk;
}

/* Starts on the lane's next chunk, or steps over it. Adds one gap at most. */
static void open_chunk(struct reader *reader, struct read_lane *lane, struct batch *batch)
{
	struct chunk_ref *ref = lane->first;
	const struct events_summary *summary = &ref->summary;

	if (lacks_chunks(lane)) {
		add_hole(reader, batch, lane, summary->before - lane->accounted,
			 reader->queue.items->ts, summary->first_ts);
		lane->accounted = summary->before;
		return;
	}
	if (!ref->offset)
		batch_add_gap(batch, reader->trace, lane->id.cpu, summary->first_ts,
			      &(struct gap){ GAP_UNCOUNTED, summary->last_ts, false, true });
	else if (unpacker_wants(reader->unpacker, summary) &&
		 !give_chunk(lane, unpacker_take(reader->unpacker, ref)))
		add_hole(reader, batch, lane, summary->kept + summary->lost, summary->first_ts,
			 summary->last_ts);
	lane->accounted += summary->kept + summary->lost;
	lane->last_ts = summary->last_ts;
	lane->first = ref->next;
	if (reader->source.streaming) {
		free(ref);
		return;
	}
	ref->is_passed = true;
	ref->next = reader->passed;
	reader->passed = ref;
}

/* For a lane with no row at hand: the next piece, the next chunk, or a gap. */
static void move_on(struct reader *reader, struct read_lane *lane, struct batch *batch)
{
	struct decoded_chunk *ended = lane->chunk;

	if (ended) {
		give_chunk(lane,
			   ended->rest ? unpacker_take_next(reader->unpacker, ended) : nullptr);
		lane->is_broken = ended->rest && !lane->chunk;
		reader->ended_memory += decoded_memory(ended);
		unpacker_retire(reader->unpacker, ended);
	} else if (lane->is_broken) {
		add_hole(reader, batch, lane, GAP_UNCOUNTED, reader->queue.items->ts,
			 lane->last_ts);
		lane->is_broken = false;
	} else {
		open_chunk(reader, lane, batch);
	}
}

/* False once the lane has no row at hand. */
static inline bool take_rows(struct read_lane *lane, struct batch *batch, uint64_t limit)
{
	struct decoded_chunk *chunk = lane->chunk;

	if (unlikely(!chunk))
		return false;
	batch_hold(batch, &chunk->loan);
	lane->next_row = decoded_emit(chunk, lane->next_row, limit, batch);
	return lane->next_row < chunk->rows.items + chunk->rows.len;
}

/* Takes from the earliest lane until another is earlier. */
static inline int step(struct reader *reader, struct batch *batch, uint64_t limit,
		       struct error *err)
{
	struct lane_queue *queue = &reader->queue;
	struct read_lane *lane = queue->items->lane;
	size_t rival = lane_queue_child(queue, 0);

	if (rival && queue->items[rival].ts <= limit)
		limit = MAX(queue->items[rival].ts, queue->items->ts + 1) - 1;
	if (unlikely(!take_rows(lane, batch, limit))) {
		move_on(reader, lane, batch);
		if (unpacker_check(reader->unpacker, err))
			return -1;
	}
	if (likely(lane->chunk)) {
		lane_queue_delay(queue, lane->next_row->ts);
	} else if (lane->is_broken || lane->first) {
		lane_queue_delay(queue, lane->is_broken ? batch->events[batch->len - 1].ts
							: next_chunk_ts(reader, lane));
	} else {
		lane->queued = false;
		lane_queue_drop_first(queue);
	}
	return 0;
}

static inline bool has_enough(const struct reader *reader, const struct batch *batch)
{
	return batch_full(batch) || reader->ended_memory > ENDED_CHUNKS_PER_BATCH;
}

static void free_refs(struct chunk_ref *ref)
{
	for (struct chunk_ref *next; ref; ref = next) {
		next = ref->next;
		free(ref->rare);
		free(ref);
	}
}

static int read_batch(struct source *source, struct batch *batch, struct error *err)
{
	struct reader *reader = container_of(source, struct reader, source);
	struct catalog *catalog = &reader->catalog;

	reader->ended_memory = 0;
	unpacker_reclaim(reader->unpacker);
	for (;;) {
		uint64_t limit = MIN(catalog->horizon, source->hints.to);

		while (reader->queue.len && reader->queue.items->ts <= limit &&
		       !has_enough(reader, batch))
			if (step(reader, batch, limit, err))
				return -1;
		if (batch->len)
			source->settled = MAX(source->settled, batch->events[batch->len - 1].ts);
		if (has_enough(reader, batch))
			return 1;

		uint64_t mark = MIN(catalog->last_mark, MAX(catalog->horizon, source->start));
		bool moved = source->settled < mark;

		source->settled = MAX(source->settled, mark);
		if (batch->len || (moved && !catalog->ended))
			return 1;
		if (catalog->ended) {
			unpacker_shrink(reader->unpacker);
			return 0;
		}
		catalog_read_next(catalog);
	}
}

static void free_lane(void *value)
{
	struct read_lane *lane = value;

	free_refs(lane->first);
	free(lane);
}

static void close_reader(struct source *source)
{
	struct reader *reader = container_of(source, struct reader, source);

	vec_for_each(queued, &reader->queue)
		unpacker_retire(reader->unpacker, queued->lane->chunk);
	unpacker_free(reader->unpacker);
	free_refs(reader->passed);
	map_free_values(&reader->lanes, free_lane);
	vec_free(&reader->queue);
	vec_free(&reader->catalog.cpu_last_ts);
	ktr_input_close(&reader->catalog.input);
	ZSTD_freeDCtx(reader->catalog.zstd);
	trace_free(reader->trace);
	vec_free(&source->traces);
	free(reader);
}

struct source *ktr_source_open(int fd, struct bytes start, const struct source_options *options,
			       struct error *err)
{
	struct ktr_head head;

	if (ktr_parse_head(start, &head, err))
		return nullptr;

	struct reader *reader = mem_new(struct reader);
	struct source *source = &reader->source;
	struct catalog *catalog = &reader->catalog;

	source_init(source);
	source->read = read_batch;
	source->close = close_reader;
	reader->trace = trace_new(head.long_size, head.big_endian);
	vec_push(&source->traces, reader->trace);
	*catalog = (struct catalog){ .source = source,
				     .zstd = mem_check(ZSTD_createDCtx()),
				     .add_chunk = add_chunk,
				     .add_rare = add_rare };
	reader->unpacker = unpacker_new(catalog);
	if (ktr_input_open(&catalog->input, fd, err)) {
		close_reader(source);
		return nullptr;
	}
	source->streaming = !catalog->input.seekable;
	if (catalog->input.seekable) {
		source->bytes = catalog->input.size;
		catalog_read_all(catalog, options->verify);
	}
	/* The first mark gives the start and the wall clock. */
	while (!catalog->ended && !catalog->last_mark && !reader->queue.len)
		catalog_read_next(catalog);
	if (!source->start && reader->queue.len)
		source->start = reader->queue.items->ts;
	return source;
}

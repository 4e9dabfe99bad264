#include "lib/trace/ktr/catalog.h"

#include <inttypes.h>
#include <stdio.h>

#include "lib/base/units.h"
#include "lib/trace/ktr/tables.h"

/* For a part of the file that is gone with whatever told what it held. */
static void report_missing(struct catalog *catalog, const char *cause, const char *verb)
{
	if (!catalog->in_doubt)
		catalog->sound_until = catalog->last_mark;
	catalog->in_doubt = true;
	catalog->heard_from = (struct cpus){};
	source_damage(catalog->source, "%s: events after %s %s missing", cause,
		      catalog->last_mark ? human_seconds(catalog->last_mark).text : "the start",
		      verb);
}

static unsigned cpu_count(const struct catalog *catalog)
{
	return MAX(catalog->source->traces.items[0]->cpu_count, 1);
}

static void add_chunk(struct catalog *catalog, struct chunk_ref *ref)
{
	struct events_summary summary = ref->summary;

	ref->sound_until = catalog->in_doubt ? catalog->sound_until : 0;
	catalog->add_chunk(catalog->source, ref);
	catalog->last_ts = MAX(catalog->last_ts, summary.last_ts);
	if (summary.lane.track)
		return;
	*vec_at(&catalog->cpu_last_ts, summary.lane.cpu) = summary.last_ts;
	if (catalog->in_doubt) {
		cpus_add(&catalog->heard_from, summary.lane.cpu);
		catalog->in_doubt = cpus_count(&catalog->heard_from) < cpu_count(catalog);
	}
}

static void add_missing_chunks(struct catalog *catalog)
{
	const struct source *source = catalog->source;
	uint64_t from = catalog->sound_until ? catalog->sound_until : source->start;

	for (unsigned cpu = 0; cpu < cpu_count(catalog); cpu++) {
		if (cpus_has(&catalog->heard_from, cpu))
			continue;

		struct chunk_ref *ref = mem_new(struct chunk_ref);

		ref->summary = (struct events_summary){
			.lane.cpu = cpu,
			.first_ts = MAX(from, *vec_at(&catalog->cpu_last_ts, cpu)),
			.last_ts = source->end,
		};
		catalog->add_chunk(catalog->source, ref);
	}
}

/* NULL if the summary is past the limits. */
static struct chunk_ref *ref_of(const struct catalog *catalog, const struct chunk *chunk)
{
	size_t body_len = !catalog->input.seekable && chunk->body_is_sound ? chunk->body.len : 0;
	struct chunk_ref *ref = mem_zalloc(1, sizeof(*ref) + chunk->summary.len + body_len);

	ref->offset = chunk->offset;
	memcpy(ref->bytes, chunk->summary.data, chunk->summary.len);
	if (body_len)
		ref->body = (struct bytes){ memcpy(ref->bytes + chunk->summary.len,
						   chunk->body.data, body_len),
					    body_len };
	if (events_summary_parse((struct bytes){ ref->bytes, chunk->summary.len }, &ref->summary))
		return ref;
	free(ref);
	return nullptr;
}

static void take_events(struct catalog *catalog, const struct chunk *chunk)
{
	struct chunk_ref *ref = ref_of(catalog, chunk);

	if (ref) {
		add_chunk(catalog, ref);
		return;
	}

	char cause[100];

	snprintf(cause, sizeof(cause), "the chunk at byte %" PRIu64 " is past the format's limits",
		 chunk->offset);
	report_missing(catalog, cause, "may be");
}

/* A pipe has no use for them, as it reads every chunk anyway. */
static void take_rare(struct catalog *catalog, const struct chunk *chunk)
{
	struct chunk_ref *ref = catalog->input.seekable ? ref_of(catalog, chunk) : nullptr;

	if (ref)
		catalog->add_rare(catalog->source, ref);
}

static void take_mark(struct catalog *catalog, struct bytes summary)
{
	struct wire in = wire_over(summary);
	uint64_t settled = wire_varint(&in);
	struct clock_pair pair = { .ts = wire_varint(&in) };

	pair.wall = (int64_t)wire_varint(&in);
	catalog->last_mark = MAX(catalog->last_mark, settled);
	if (!catalog->source->start)
		catalog->source->start = settled;
	/*
	 * The first mark only gives the start: events of that very time follow it. And the gap of a
	 * CPU in doubt must come before the others' events, which wait for it.
	 */
	if (catalog->last_mark > catalog->source->start && !catalog->in_doubt)
		catalog->horizon = catalog->last_mark;
	if (!in.bad)
		trace_add_clock_pair(catalog->source->traces.items[0], pair);
}

static void take(struct catalog *catalog, const struct chunk *chunk)
{
	if (chunk->kind == CHUNK_EVENTS)
		take_events(catalog, chunk);
	else if (chunk->kind == CHUNK_MARK)
		take_mark(catalog, chunk->summary);
	else if (ktr_is_table(chunk->kind))
		ktr_read_table(catalog, chunk);
	else if (!chunk->body_is_sound)
		source_damage(catalog->source, "the %s at byte %" PRIu64 " is damaged",
			      chunk->kind == CHUNK_RARE ? "copy of rare events" : "index",
			      chunk->offset);
	else if (chunk->kind == CHUNK_RARE)
		take_rare(catalog, chunk);
}

static bool is_within_limits(const struct catalog *catalog)
{
	return trace_spend(catalog->source->traces.items[0],
			   ktr_input_is_tangled(&catalog->input) ? SIZE_MAX : 0);
}

static void end(struct catalog *catalog)
{
	is_within_limits(catalog);
	symbols_sort(&catalog->source->traces.items[0]->symbols);
	catalog->source->end = MAX(catalog->last_mark, catalog->last_ts);
	if (catalog->in_doubt)
		add_missing_chunks(catalog);
	catalog->ended = true;
	catalog->horizon = UINT64_MAX;
}

static bool find_next(struct catalog *catalog, struct chunk *chunk)
{
	struct ktr_input *input = &catalog->input;
	uint64_t start = input->position;
	bool found = is_within_limits(catalog) && ktr_input_next(input, chunk);
	char cause[200];

	if (input->read_error) {
		snprintf(cause, sizeof(cause), "reading failed after byte %" PRIu64 " (%s)",
			 input->position, strerror(input->read_error));
		report_missing(catalog, cause, "are");
	} else if (!found && !catalog->has_tail) {
		report_missing(catalog, "it is cut short, or still being written", "are");
	} else if (found && chunk->offset > start) {
		snprintf(cause, sizeof(cause), "bytes %" PRIu64 " to %" PRIu64 " are damaged",
			 start, chunk->offset);
		report_missing(catalog, cause, "may be");
	}
	return found;
}

void catalog_read_next(struct catalog *catalog)
{
	struct source *source = catalog->source;
	struct chunk chunk;

	if (!find_next(catalog, &chunk)) {
		end(catalog);
	} else if (catalog->has_tail) {
		source_damage(source, "another trace follows at byte %" PRIu64 " and was not read",
			      chunk.offset);
		end(catalog);
	} else {
		catalog->has_tail = chunk.kind == CHUNK_TAIL;
		source->bytes = MAX(source->bytes, catalog->input.position);
		take(catalog, &chunk);
		if (chunk.kind == CHUNK_SYMBOLS && source->streaming)
			symbols_sort(&source->traces.items[0]->symbols);
	}
}

/* Collects the parts of the index, last first. False unless all are sound. */
static bool find_index(struct catalog *catalog, struct buf **parts, size_t *count)
{
	struct ktr_input *input = &catalog->input;
	uint64_t limit = input->size - MIN(input->size, CHUNK_HEAD_SIZE + TAIL_SUMMARY_SIZE),
		 total = 0;
	struct chunk chunk;
	size_t room = 0;

	if (!ktr_input_at(input, limit, &chunk) || chunk.kind != CHUNK_TAIL ||
	    chunk.summary.len != TAIL_SUMMARY_SIZE || load_le(chunk.summary.data + 8, 8) != limit)
		return false;
	for (uint64_t offset = load_le(chunk.summary.data, 8); offset;) {
		if (offset >= limit || !ktr_input_at(input, offset, &chunk) ||
		    chunk.kind != CHUNK_INDEX || !chunk.body_is_sound)
			return false;

		struct wire summary = wire_over(chunk.summary), body = wire_over(chunk.body);

		if (*count == room)
			*parts = mem_grow(*parts, &room, room + 1, sizeof(**parts));
		if (!chunk_decompress(catalog->zstd, &body, &(*parts)[(*count)++]))
			return false;
		/* An index repeats bytes of the file, so it cannot be the larger. */
		total += (*parts)[*count - 1].len;
		if (total > input->size)
			return false;
		limit = offset;
		offset = wire_varint(&summary);
	}
	return *count;
}

static void take_index_part(struct catalog *catalog, struct bytes part, uint64_t *last_offset)
{
	struct wire in = wire_over(part);

	while (wire_left(&in) && is_within_limits(catalog)) {
		struct chunk chunk = { .kind = wire_byte(&in), .body_is_sound = true }, whole;

		chunk.offset = wire_varint(&in);
		chunk.summary = wire_bytes(&in);
		if (in.bad || chunk.offset < *last_offset + KTR_HEAD_SIZE) {
			report_missing(catalog, "the index makes no sense", "may be");
			return;
		}
		*last_offset = chunk.offset;
		if (ktr_is_table(chunk.kind)) {
			if (ktr_input_at(&catalog->input, chunk.offset, &whole) &&
			    whole.kind == chunk.kind)
				chunk = whole;
			else
				chunk.body_is_sound = false;
		}
		take(catalog, &chunk);
	}
}

void catalog_read_all(struct catalog *catalog, bool thorough)
{
	struct buf *parts = nullptr;
	uint64_t last_offset = 0;
	size_t count = 0;
	bool indexed = !thorough && find_index(catalog, &parts, &count);

	while (count--) {
		if (indexed)
			take_index_part(catalog, buf_bytes(&parts[count]), &last_offset);
		buf_free(&parts[count]);
	}
	free(parts);
	if (indexed)
		end(catalog);
	while (!catalog->ended)
		catalog_read_next(catalog);
}

/* Lays out the records of a chunk that has been started, a piece at a time. */
#include "lib/trace/ktr/decoder_state.h"

[[gnu::noinline]] static bool fill_members(struct decoder *decoder, struct group *group)
{
	size_t count = group->next_member - group->members;

	if (count > group->left)
		return false;
	for (size_t i = 0; i < group->column_count && count; i++)
		column_read(&decoder->columns.items[group->first_column + i], group->members, count,
			    (uint8_t *)decoder->out->records.data, decoder->swap);
	group->left -= count;
	group->next_member = group->members;
	return true;
}

/* Moves the task on to its name at ts, and returns when the next begins. */
static inline uint64_t find_name(struct chunk_task *task, const struct task_name *names,
				 uint64_t ts)
{
	for (; unlikely(task->name < task->last_name); task->name++)
		if (names[task->name + 1].since > ts)
			return names[task->name + 1].since;
	return UINT64_MAX;
}

/* Gives the shape a new last record. Its columns are filled in later, with those of others. */
static inline bool add_record(struct decoder *decoder, struct shape *shape, uint32_t name,
			      uint64_t ts, uint64_t opened)
{
	struct buf *records = &decoder->out->records;
	struct group *group = &decoder->groups.items[shape->group];
	uint32_t pid = decoder->names.items[name].task.pid;
	uint32_t at = records->len, same_shape_at = shape->at ? shape->at : at * shape->was_used;
	char *record = buf_reserve(records, shape->size + 2 * COPY_STEP);

	if (unlikely(at >= CHUNK_RECORDS_LIMIT))
		return false;
	records->len += aligned(shape->size);
	shape->at = at;
	copy_in_steps(record, decoder->content.data + shape->bytes_at, shape->size);
	store_number(record + RECORD_PID_AT, 4, decoder->swap, pid);
	if (!group->column_count) {
		shape->name = name;
		return true;
	}
	*group->next_member = (struct member){
		{ [ANCHOR_TIME] = ts,
		  [ANCHOR_OPENED] = shape->level < LEVELS ? opened : 0,
		  [ANCHOR_PID] = pid },
		at,
		same_shape_at,
	};
	return likely(++group->next_member < group->members_end) || fill_members(decoder, group);
}

static bool add_rows(struct decoder *decoder, const struct sequence_row *row, size_t count)
{
	struct decoded_chunk *out = decoder->out;
	struct decoded_row *next = out->rows.items + out->rows.len;
	struct shape *shapes = decoder->shapes.items;
	uint32_t task = NO_TASK, name = 0;
	uint64_t renamed = 0;

	for (const struct sequence_row *end = row + count; row < end; row++) {
		struct shape *shape = &shapes[row->shape];
		uint64_t ts = row->ts, opened = decoder->opened[shape->level];

		decoder->opened[shape->level] = ts;
		if (!shape->size)
			continue;
		if (row->task != task || unlikely(ts >= renamed)) {
			task = row->task;
			renamed = find_name(&decoder->tasks.items[task], decoder->names.items, ts);
			name = decoder->tasks.items[task].name;
		}
		if (shape->name != name && !add_record(decoder, shape, name, ts, opened))
			return false;
		*next++ =
			(struct decoded_row){ ts, shape->at / RECORD_ALIGNMENT, name, shape->form };
	}
	out->rows.len = next - out->rows.items;
	return true;
}

/* It errs low if a group's shapes differ much in size, as nothing tells which are common. */
static uint64_t likely_group_bytes(const struct group *group)
{
	uint64_t size = MIN(group->shape_bytes / group->shape_count, 2 * group->smallest_shape);

	/* A shape without columns needs a record each time that another task has it. */
	return group->column_count ? size * group->count : 2 * (uint64_t)group->shape_bytes;
}

static size_t likely_record_bytes(const struct decoder *decoder, size_t rows)
{
	uint64_t bytes = 0;

	vec_for_each(group, &decoder->groups)
		bytes += group->wanted && group->shape_count ? likely_group_bytes(group) : 0;
	return MIN(bytes * rows / MAX(decoder->wanted_count, 1) + 4 * COPY_STEP,
		   CHUNK_RECORDS_LIMIT);
}

/* How many rows are enough for a piece that was asked to have so many. */
static size_t piece_rows(const struct decoder *decoder, size_t asked)
{
	size_t rest = decoder->wanted_left;

	/* Pieces save nothing if the decoder, which they keep open, is the larger. */
	if (rest * sizeof(struct decoded_row) + likely_record_bytes(decoder, rest) <=
	    decoder_memory(decoder))
		return rest;
	/* Each takes a step for every shape and name. */
	return MIN(MAX(asked, decoder->shapes.len + decoder->names.len), rest);
}

static void begin_piece(struct decoder *decoder, struct decoded_chunk *out, size_t rows)
{
	decoder->out = out;
	out->cpu = decoder->cpu;
	vec_renew(&out->rows, MIN(decoder->left, rows + BLOCK_ROWS));
	buf_renew(&out->records, likely_record_bytes(decoder, rows));
	/* No record is at 0. */
	buf_fill(&out->records, 0, RECORD_ALIGNMENT);
	vec_assign(&out->forms, &decoder->forms);
	vec_assign(&out->names, &decoder->names);
}

/* The next piece cannot reach this one's records. */
static void keep_last_records(struct decoder *decoder)
{
	vec_for_each(shape, &decoder->shapes) {
		if (!shape->at)
			continue;
		memcpy(decoder->content.data + shape->bytes_at,
		       decoder->out->records.data + shape->at, shape->size);
		shape->at = 0;
		shape->name = NO_NAME;
		shape->was_used = true;
	}
}

bool decoder_run(struct decoder *decoder, struct decoded_chunk *out, size_t enough)
{
	struct sequence_row rows[BLOCK_ROWS];

	enough = MAX(piece_rows(decoder, enough), 1);
	begin_piece(decoder, out, enough);
	while (decoder->left && out->rows.len < enough) {
		size_t count = MIN(decoder->left, BLOCK_ROWS);

		if (!sequence_read(&decoder->sequence, rows, count) ||
		    !add_rows(decoder, rows, count))
			return false;
		decoder->left -= count;
	}
	vec_for_each(group, &decoder->groups)
		if (!fill_members(decoder, group))
			return false;
	if (out->rows.len < enough || out->rows.len > decoder->wanted_left ||
	    (decoder->record_bytes += out->records.len) > CHUNK_RECORDS_LIMIT)
		return false;
	decoder->wanted_left -= out->rows.len;
	if (decoder->wanted_left)
		keep_last_records(decoder);
	return true;
}

bool decoder_has_more(const struct decoder *decoder)
{
	return decoder->wanted_left;
}

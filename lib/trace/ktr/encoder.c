#include "lib/trace/ktr/encoder.h"

#include <zstd.h>

#include "lib/base/intern.h"
#include "lib/trace/ktr/columns.h"
#include "lib/trace/ktr/layout.h"

#define SAMPLE_SIZE 160
#define ZSTD_LEVEL 3
/* Shorter matches among tokens are chance, and cost more than they save. */
#define ZSTD_LEAST_MATCH 7

/* The records of one type in the chunk at hand. */
struct group {
	struct layout *layout;
	uint8_t *shape_mask;
	struct column_code columns[COLUMN_LIMIT];
	unsigned column_count;
	uint32_t count;
	uint32_t first; /* in encoder.members */
	uint32_t done;
};

struct shape {
	uint32_t followers[FOLLOWERS];
	int64_t pid; /* that last had it */
	uint32_t last_member;
};

struct encoder {
	bool swap;
	ZSTD_CCtx *zstd;
	VEC(struct group *) groups_by_id;
	VEC(struct group *) groups;

	/* Rows sorted by type, and for each of them: */
	VEC(uint32_t) members, same_shape;
	VEC(uint64_t) opened;
	VEC(uint64_t) values, left, times, pids, errors; /* of one type */

	struct intern shape_bytes;
	VEC(struct shape) shapes;
	struct map task_numbers; /* pid to number + 1 */
	VEC(int32_t) task_pids;
	struct events_summary summary;
	struct step_model steps;

	struct buf directory, shape_table, shape_tokens, task_tokens, step_tokens, column_tokens;
	VEC(struct bytes) parts;
	struct buf bits, scratch, summary_bytes, body;
	struct encoded_chunk result;
};

struct encoder *encoder_new(bool swap)
{
	struct encoder *encoder = mem_new(struct encoder);

	encoder->swap = swap;
	encoder->zstd = mem_check(ZSTD_createCCtx());
	ZSTD_CCtx_setParameter(encoder->zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
	ZSTD_CCtx_setParameter(encoder->zstd, ZSTD_c_minMatch, ZSTD_LEAST_MATCH);
	ZSTD_CCtx_setParameter(encoder->zstd, ZSTD_c_contentSizeFlag, 0);
	return encoder;
}

void encoder_free(struct encoder *encoder)
{
	if (!encoder)
		return;
	struct buf *bufs[] = { &encoder->directory,	&encoder->shape_table,
			       &encoder->shape_tokens,	&encoder->task_tokens,
			       &encoder->step_tokens,	&encoder->column_tokens,
			       &encoder->bits,		&encoder->scratch,
			       &encoder->summary_bytes, &encoder->body };
	void *arrays[] = { encoder->groups_by_id.items,	  encoder->groups.items,
			   encoder->members.items,	  encoder->same_shape.items,
			   encoder->opened.items,	  encoder->values.items,
			   encoder->left.items,		  encoder->times.items,
			   encoder->pids.items,		  encoder->errors.items,
			   encoder->shapes.items,	  encoder->task_pids.items,
			   encoder->parts.items,	  encoder->result.types.items,
			   encoder->result.symbols.items, encoder->result.strings.items };

	vec_for_each(group, &encoder->groups_by_id) {
		if (*group) {
			layout_free((*group)->layout);
			free((*group)->shape_mask);
			free(*group);
		}
	}
	for (size_t i = 0; i < COUNT_OF(bufs); i++)
		buf_free(bufs[i]);
	for (size_t i = 0; i < COUNT_OF(arrays); i++)
		free(arrays[i]);
	intern_free(&encoder->shape_bytes);
	map_free(&encoder->task_numbers);
	ZSTD_freeCCtx(encoder->zstd);
	free(encoder);
}

static inline uint16_t type_id(const struct encoder *encoder, const uint8_t *record)
{
	return load_number(record, 2, encoder->swap);
}

static inline struct group *group_of(const struct encoder *encoder, const uint8_t *record)
{
	return encoder->groups_by_id.items[type_id(encoder, record)];
}

static struct group *add_group(struct encoder *encoder, uint16_t id,
			       const struct encoder_calls *calls)
{
	struct group **group = vec_at(&encoder->groups_by_id, id);

	if (!*group) {
		*group = mem_new(struct group);
		(*group)->layout = layout_new(calls->type(calls->context, id));
		(*group)->shape_mask = mem_zalloc((*group)->layout->fixed_size, 1);
	}
	vec_push(&encoder->groups, *group);
	vec_push(&encoder->result.types, (*group)->layout->type);
	return *group;
}

/* Gives a record that is shorter than its format says the missing zeroes, as a reader expects. */
static void pad_record(struct lane *lane, struct lane_row *row, size_t size)
{
	char *copy = buf_reserve(&lane->records, size + 8);

	memset(copy, 0, size);
	memcpy(copy, lane->records.data + row->offset, row->size);
	*row = (struct lane_row){ row->ts, lane->records.len, size };
	lane->records.len += size;
}

/* Counts the records of each type, and finds the chunk's span and loss. */
static void survey(struct encoder *encoder, struct lane *lane, const struct encoder_calls *calls)
{
	struct events_summary summary = { lane->id,	  UINT64_MAX, 0,    lane->kept + lane->lost,
					  lane->rows.len, 0,	      { 0 } };

	vec_for_each(row, &lane->rows) {
		const uint8_t *record = (const uint8_t *)lane->records.data + row->offset;
		uint16_t id = type_id(encoder, record);
		struct group *group =
			id < encoder->groups_by_id.len ? group_of(encoder, record) : NULL;

		if (unlikely(!group || !group->count))
			group = add_group(encoder, id, calls);
		group->count++;
		summary.first_ts = MIN(summary.first_ts, row->ts);
		summary.last_ts = MAX(summary.last_ts, row->ts);
		if (unlikely(row->size < group->layout->type->fixed_size))
			pad_record(lane, row, group->layout->type->fixed_size);
		if (unlikely(id == GAP_TYPE_ID)) {
			struct gap gap = gap_from_record(lane_record(lane, row - lane->rows.items));

			summary.kept--;
			summary.lost += gap.lost == GAP_UNCOUNTED ? 0 : gap.lost;
			summary.last_ts = MAX(summary.last_ts, gap.until);
		}
	}
	encoder->summary = summary;
}

static void sort_by_type(struct encoder *encoder, const struct lane *lane)
{
	uint32_t first = 0;

	vec_for_each(group, &encoder->groups) {
		(*group)->first = first;
		(*group)->done = 0;
		first += (*group)->count;
	}
	vec_reserve(&encoder->members, lane->rows.len);
	vec_reserve(&encoder->same_shape, lane->rows.len);
	vec_reserve(&encoder->opened, lane->rows.len);
	for (size_t row = 0; row < lane->rows.len; row++) {
		struct group *group = group_of(encoder, lane_record(lane, row));

		encoder->members.items[group->first + group->done++] = row;
	}
}

static void choose_columns(struct encoder *encoder, const struct lane *lane, struct group *group)
{
	const uint32_t *members = encoder->members.items + group->first;
	size_t count = MIN(group->count, SAMPLE_SIZE);
	const uint8_t *records[SAMPLE_SIZE];
	uint64_t sample[SAMPLE_SIZE];

	for (size_t i = 0; i < count; i++)
		records[i] = lane_record(lane, members[i * group->count / count]);
	memcpy(group->shape_mask, group->layout->field_mask, group->layout->fixed_size);
	group->column_count = 0;
	group->done = 0;
	vec_for_each(number, &group->layout->numbers) {
		for (size_t i = 0; i < count; i++)
			sample[i] = load_number(records[i] + number->offset, number->size, false);
		if (group->column_count < COLUMN_LIMIT && column_varies(sample, count)) {
			group->columns[group->column_count++] = *number;
			memset(group->shape_mask + number->offset, 0, number->size);
		}
	}
}

static void collect_addresses(struct encoder *encoder, const struct layout *layout,
			      const uint8_t *record, size_t size)
{
	const struct event event = { .type = layout->type, .data = record, .size = size };

	vec_for_each(field, &layout->addresses) {
		struct bytes array = field_bytes(*field, &event);
		unsigned width = (*field)->element_size;

		for (size_t i = 0; i < array.len / width; i++) {
			uint64_t address = field_element(*field, array, i) & size_mask(width);

			if (layout->text_start)
				vec_push(&encoder->result.symbols,
					 layout->text_start + sign_extend(address, width));
			else if (address && (*field)->is_symbol)
				vec_push(&encoder->result.symbols, address);
			if (address && (*field)->is_kernel_string)
				vec_push(&encoder->result.strings, address);
		}
	}
}

/* The number of the record's shape. A new shape joins the table. */
static inline uint32_t find_shape(struct encoder *encoder, const struct group *group,
				  const uint8_t *record, size_t size)
{
	const struct layout *layout = group->layout;
	uint8_t *shape = (uint8_t *)encoder->scratch.data;
	size_t len = layout->type->fixed_size;

	for (size_t at = 0; at < layout->fixed_size; at += 8)
		store_number(shape + at, 8, false,
			     load_number(record + at, 8, false) &
				     load_number(group->shape_mask + at, 8, false));
	if (layout->has_tail || layout->dynamic.len)
		len = layout_data_end(layout, record, size);
	if (len > layout->fixed_size)
		memcpy(shape + layout->fixed_size, record + layout->fixed_size,
		       len - layout->fixed_size);

	uint32_t number = intern_add(&encoder->shape_bytes, shape, len);

	if (unlikely(number == encoder->shapes.len)) {
		vec_push(&encoder->shapes,
			 (struct shape){ { number + 1 }, INT64_MIN, MAX(group->done, 1) - 1 });
		wire_put_bytes(&encoder->shape_table, (struct bytes){ shape, len });
		collect_addresses(encoder, layout, shape, len);
	}
	return number;
}

static inline void put_shape(struct encoder *encoder, uint32_t last, uint32_t number, bool is_new)
{
	uint32_t *followers = encoder->shapes.items[last].followers;
	unsigned place = is_new ? FOLLOWERS : 0;

	while (place < FOLLOWERS && followers[place] != number)
		place++;
	wire_put_varint(&encoder->shape_tokens, is_new		    ? SHAPE_NEW
						: place < FOLLOWERS ? place
								    : SHAPE_NUMBERED + number);
	if (followers[0] != number)
		followers_promote(followers, MIN(place, FOLLOWERS - 1), number);
}

/* Tasks are numbered as they first appear. */
static void put_task(struct encoder *encoder, int32_t pid, int32_t expected,
		     const struct shape *shape)
{
	uintptr_t known = (uintptr_t)map_get(&encoder->task_numbers, (uint32_t)pid);

	wire_put_varint(&encoder->task_tokens, !known		   ? TASK_NEW
					       : pid == expected   ? TASK_EXPECTED
					       : pid == shape->pid ? TASK_OF_SHAPE
								   : TASK_NUMBERED + known - 1);
	if (known)
		return;
	vec_push(&encoder->task_pids, pid);
	map_put(&encoder->task_numbers, (uint32_t)pid, (void *)(uintptr_t)encoder->task_pids.len);
}

/* Coarse clocks step in multiples of some unit. */
static uint64_t time_unit(const struct lane *lane, uint64_t first_ts)
{
	uint64_t unit = 0, last = first_ts;

	vec_for_each(row, &lane->rows) {
		for (uint64_t step = row->ts - last; step;) {
			uint64_t rest = unit % step;

			unit = step;
			step = rest;
		}
		if (unit == 1)
			break;
		last = row->ts;
	}
	return MAX(unit, 1);
}

/* Codes each record's shape, task and time, in order. */
static void put_rows(struct encoder *encoder, const struct lane *lane, uint64_t unit)
{
	struct bit_writer bits = { .at = (uint8_t *)buf_reserve(&encoder->bits,
								8 * lane->rows.len + 16) };
	uint8_t *steps = (uint8_t *)buf_reserve(&encoder->step_tokens, lane->rows.len);
	uint64_t last_ts = encoder->summary.first_ts, opened[LEVELS] = { 0 };
	uint32_t last_shape = 0;
	int32_t last_pid = 0, expected = 0;
	uint16_t last_type = 0;

	memset(&encoder->steps, 0, sizeof(encoder->steps));
	vec_for_each(row, &lane->rows) {
		const uint8_t *record = (const uint8_t *)lane->records.data + row->offset;
		struct group *group = group_of(encoder, record);
		size_t known = encoder->shapes.len, member = group->first + group->done;
		uint32_t number = find_shape(encoder, group, record, row->size);
		struct shape *shape = &encoder->shapes.items[number];
		int32_t pid = load_number(record + RECORD_PID_AT, 4, encoder->swap);
		uint16_t type = type_id(encoder, record), next_pid_at = group->layout->next_pid_at;
		struct step_guess guess =
			step_guess(&encoder->steps, last_shape, number, last_type, type);
		uint64_t step = row->ts - last_ts;
		uint8_t token = step_put(&bits, unit == 1 ? step : step / unit);

		put_shape(encoder, last_shape, number, number == known);
		if (known && pid == last_pid && pid == expected)
			buf_putc(&encoder->task_tokens, TASK_EXPECTED);
		else
			put_task(encoder, pid, expected, shape);
		last_pid = shape->pid = pid;
		expected = next_pid_at
				   ? (int32_t)load_number(record + next_pid_at, 4, encoder->swap)
				   : pid;
		*steps++ = token - guess.token;
		step_learn(guess, token);
		last_type = type;
		encoder->same_shape.items[member] = shape->last_member;
		shape->last_member = group->done++;
		if (group->layout->depth_at) {
			encoder->opened.items[member] = opened[record[group->layout->depth_at]];
			opened[record[group->layout->depth_at]] = row->ts;
		}
		last_shape = number;
		last_ts = row->ts;
	}
	encoder->step_tokens.len = lane->rows.len;
	buf_commit(&encoder->bits, bits_end(&bits));
}

static void put_columns(struct encoder *encoder, const struct lane *lane, struct group *group)
{
	const uint32_t *members = encoder->members.items + group->first;
	uint64_t *values = vec_reserve(&encoder->values, group->count);
	uint64_t *left = vec_reserve(&encoder->left, group->count);
	uint64_t *times = vec_reserve(&encoder->times, group->count);
	uint64_t *pids = vec_reserve(&encoder->pids, group->count);
	struct column_input input = {
		.count = group->count,
		.anchors = { [ANCHOR_TIME] = times, [ANCHOR_PID] = pids },
		.same_shape = encoder->same_shape.items + group->first,
		.errors = vec_reserve(&encoder->errors, group->count),
	};

	if (group->layout->depth_at)
		input.anchors[ANCHOR_OPENED] = encoder->opened.items + group->first;
	for (size_t i = 0; i < group->count; i++) {
		times[i] = lane->rows.items[members[i]].ts;
		pids[i] = load_number(lane_record(lane, members[i]) + RECORD_PID_AT, 4,
				      encoder->swap);
	}
	for (struct column_code *code = group->columns; code < group->columns + group->column_count;
	     code++) {
		size_t bits_before = encoder->bits.len;
		uint64_t *spare = left;

		for (size_t i = 0; i < group->count; i++)
			values[i] = load_number(lane_record(lane, members[i]) + code->offset,
						code->size, encoder->swap);
		input.values = values;
		column_encode(code, &input, &encoder->column_tokens, &encoder->bits);
		wire_put_varint(&encoder->directory, code->offset);
		buf_putc(&encoder->directory, (char)code->size);
		buf_putc(&encoder->directory, (char)(code->anchor * 2 + code->caches_errors));
		buf_putc(&encoder->directory, (char)code->shift);
		wire_put_varint(&encoder->directory, encoder->bits.len - bits_before);
		input.anchors[ANCHOR_LEFT] = left = values;
		values = spare;
	}
}

void encoder_name_tasks(struct encoder *encoder, const struct names *names)
{
	const struct events_summary *summary = &encoder->summary;
	struct buf *out = &encoder->directory;
	int32_t last_pid = 0;

	wire_put_varint(out, encoder->task_pids.len);
	vec_for_each(pid, &encoder->task_pids) {
		const struct task_history *history = names_history(names, *pid);
		const struct task_name *first =
			history ? history_at(history, summary->first_ts) : NULL;
		const struct task_name *last =
			history ? history_at(history, summary->last_ts) : NULL;

		wire_put_varint(out, zigzag((int64_t)*pid - last_pid));
		wire_put_varint(out, history ? last - first + 1 : 0);
		for (const struct task_name *name = first; name && name <= last; name++) {
			if (name > first)
				wire_put_varint(out, name->since - summary->first_ts);
			wire_put_varint(out, name->task.tgid
						     ? zigzag((int64_t)*pid - name->task.tgid) + 1
						     : 0);
			wire_put_bytes(out, bytes_of(name->task.comm));
		}
		last_pid = *pid;
	}
}

static void put_body(struct encoder *encoder)
{
	const struct buf *streams[] = { &encoder->shape_table, &encoder->shape_tokens,
					&encoder->task_tokens };
	const uint8_t *tokens = (const uint8_t *)encoder->column_tokens.data;

	for (size_t i = 0; i < COUNT_OF(streams); i++)
		wire_put_varint(&encoder->directory, streams[i]->len);
	vec_push(&encoder->parts, buf_bytes(&encoder->directory));
	for (size_t i = 0; i < COUNT_OF(streams); i++)
		vec_push(&encoder->parts, buf_bytes(streams[i]));
	vec_push(&encoder->parts, buf_bytes(&encoder->step_tokens));
	vec_for_each(group, &encoder->groups) {
		for (unsigned i = 0; i < (*group)->column_count; i++, tokens += (*group)->count)
			vec_push(&encoder->parts, (struct bytes){ tokens, (*group)->count });
	}
	chunk_compress(encoder->zstd, encoder->parts.items, encoder->parts.len, &encoder->body);
	buf_put(&encoder->body, encoder->bits.data, encoder->bits.len);
	encoder->result.body = buf_bytes(&encoder->body);
}

static void put_summary(struct encoder *encoder)
{
	encoder->scratch.len = 0;
	vec_for_each(group, &encoder->groups) {
		wire_put_varint(&encoder->scratch, (*group)->layout->type->id);
		wire_put_varint(&encoder->scratch, (*group)->count);
	}
	encoder->summary.types = buf_bytes(&encoder->scratch);
	events_summary_put(&encoder->summary_bytes, &encoder->summary);
	encoder->result.summary = buf_bytes(&encoder->summary_bytes);
}

static void reset(struct encoder *encoder)
{
	vec_for_each(group, &encoder->groups)
		(*group)->count = 0;
	intern_clear(&encoder->shape_bytes);
	map_free(&encoder->task_numbers);
	encoder->groups.len = encoder->shapes.len = encoder->task_pids.len = encoder->parts.len = 0;
	encoder->directory.len = encoder->shape_table.len = encoder->shape_tokens.len = 0;
	encoder->task_tokens.len = encoder->step_tokens.len = encoder->column_tokens.len = 0;
	encoder->bits.len = encoder->scratch.len = encoder->summary_bytes.len = encoder->body.len =
		0;
	encoder->result.types.len = encoder->result.symbols.len = encoder->result.strings.len = 0;
	buf_reserve(&encoder->scratch, RECORD_SIZE_LIMIT + 8);
}

const struct encoded_chunk *encoder_run(struct encoder *encoder, struct lane *lane,
					const struct encoder_calls *calls)
{
	reset(encoder);
	survey(encoder, lane, calls);
	sort_by_type(encoder, lane);
	vec_for_each(group, &encoder->groups)
		choose_columns(encoder, lane, *group);

	uint64_t unit = time_unit(lane, encoder->summary.first_ts);

	put_rows(encoder, lane, unit);
	wire_put_varint(&encoder->directory, unit);
	wire_put_varint(&encoder->directory, encoder->bits.len);
	vec_for_each(group, &encoder->groups) {
		wire_put_varint(&encoder->directory, (*group)->layout->depth_at);
		wire_put_varint(&encoder->directory, (*group)->layout->next_pid_at);
		wire_put_varint(&encoder->directory, (*group)->column_count);
		if ((*group)->column_count)
			put_columns(encoder, lane, *group);
	}
	calls->name_tasks(calls->context, encoder, encoder->task_pids.items, encoder->task_pids.len,
			  encoder->summary.last_ts);
	put_body(encoder);
	put_summary(encoder);
	encoder->result.kept = encoder->summary.kept;
	encoder->result.lost = encoder->summary.lost;
	lane->rows.len = 0;
	lane->records.len = 0;
	return &encoder->result;
}

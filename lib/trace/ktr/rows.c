/*
 * Each pass is a loop of its own, small enough to run in registers, on a copy of the lane that
 * no store can change.
 */
#include "lib/trace/ktr/rows.h"

static inline bool has_shape(const struct group *group, struct bytes record, struct bytes shape)
{
	const size_t fixed = group->layout->least_size;
	const uint8_t *mask = group->shape_mask;

	if (record.len != shape.len)
		return false;
	for (size_t at = 0; at < fixed; at += 8)
		if ((load_number(record.data + at, 8, false) ^
		     load_number(shape.data + at, 8, false)) &
		    load_number(mask + at, 8, false))
			return false;
	return record.len == fixed ||
	       !memcmp(record.data + fixed, shape.data + fixed, record.len - fixed);
}

/* The number of the record's shape. A new shape joins the table. */
static uint32_t look_up_shape(struct chunk_rows *rows, struct group *group, struct bytes record,
			      bool swap)
{
	const struct layout *layout = group->layout;
	uint8_t *shape = (uint8_t *)rows->scratch.data;
	size_t fixed = layout->least_size;

	for (size_t at = 0; at < fixed; at += 8)
		store_number(shape + at, 8, false,
			     load_number(record.data + at, 8, false) &
				     load_number(group->shape_mask + at, 8, false));
	if (record.len > fixed)
		memcpy(shape + fixed, record.data + fixed, record.len - fixed);

	uint32_t number = intern_add(&rows->shape_bytes, shape, record.len);

	if (number == rows->shapes.len)
		vec_push(&rows->shapes,
			 (struct row_shape){
				 .followers = { number + 1 },
				 .group = group,
				 .pid = INT64_MIN,
				 .next_pid = load_number(shape + layout->next_pid_at, 4, swap),
				 .last_member = UINT32_MAX,
				 .has_next_pid = layout->next_pid_at,
				 .type_id = layout->type->id,
			 });
	return number;
}

/* Where to remember the shape of a record that begins like this one, after the same shape. */
static inline uint32_t *guess_for(struct chunk_rows *rows, const struct group *group,
				  const uint8_t *record, uint32_t last)
{
	uint64_t fields =
		load_number(record + 8, 8, false) & load_number(group->shape_mask + 8, 8, false);
	uint64_t key =
		(load_number(record, 8, false) + fields + last) * 0x9e3779b97f4a7c15 + fields;

	return &rows->guesses[key * 0x9e3779b97f4a7c15 >> (64 - GUESS_BITS)];
}

static inline uint64_t shape_token(uint32_t *followers, uint32_t number)
{
	unsigned place = 0;

	while (place < FOLLOWERS && followers[place] != number)
		place++;
	if (place)
		followers_promote(followers, MIN(place, FOLLOWERS - 1), number);
	return place < FOLLOWERS ? place : SHAPE_NUMBERED + number;
}

static void put_shapes(struct chunk_rows *rows, const struct chunk_groups *groups,
		       const struct lane *lane, bool swap)
{
	uint32_t *numbers = vec_reserve(&rows->shape_numbers, lane->rows.len), last = 0;
	const struct lane held = *lane;

	for (size_t at = 0; at < held.rows.len; at++) {
		struct bytes record = { lane_record(&held, at), held.rows.items[at].size };
		struct group *group = groups->by_id.items[load_number(record.data, 2, swap)];
		uint32_t *guess = guess_for(rows, group, record.data, last), number = *guess;
		size_t known = rows->shapes.len;

		record.len = group->layout->varies_in_size
				     ? layout_data_end(group->layout, record.data, record.len)
				     : group->layout->least_size;
		if (unlikely(number >= known ||
			     !has_shape(group, record, intern_get(&rows->shape_bytes, number))))
			number = *guess = look_up_shape(rows, group, record, swap);

		uint32_t *followers = rows->shapes.items[last].followers;

		if (likely(number < known)) {
			wire_put_varint(&rows->shape_tokens, shape_token(followers, number));
		} else {
			buf_putc(&rows->shape_tokens, SHAPE_NEW);
			if (followers[0] != number)
				followers_promote(followers, FOLLOWERS - 1, number);
		}
		numbers[at] = last = number;
	}
}

/* Tasks are numbered as they first appear. */
static uint64_t task_token(struct chunk_rows *rows, int32_t pid, int64_t expected,
			   const struct row_shape *shape)
{
	uintptr_t known = (uintptr_t)map_get(&rows->task_numbers, (uint32_t)pid);

	if (known)
		return pid == expected	   ? TASK_EXPECTED
		       : pid == shape->pid ? TASK_OF_SHAPE
					   : TASK_NUMBERED + known - 1;
	vec_push(&rows->task_pids, pid);
	map_put(&rows->task_numbers, (uint32_t)pid, (void *)(uintptr_t)rows->task_pids.len);
	return TASK_NEW;
}

/* Nearly all tokens are 0, and they are put in runs. */
static void put_zeroes(struct buf *tokens, size_t count)
{
	if (count)
		buf_fill(tokens, 0, count);
}

static void put_tasks(struct chunk_rows *rows, const struct lane *lane, bool swap)
{
	int64_t last_pid = INT64_MIN, expected = INT64_MIN;
	const struct lane held = *lane;
	const uint32_t *numbers = rows->shape_numbers.items;
	struct row_shape *shapes = rows->shapes.items;
	size_t tokens = 0;

	for (size_t at = 0; at < held.rows.len; at++) {
		struct row_shape *shape = &shapes[numbers[at]];
		int32_t pid = load_number(lane_record(&held, at) + RECORD_PID_AT, 4, swap);
		/* Either match shows that the task has a number. */
		uint64_t token = pid == expected && (pid == last_pid || pid == shape->pid)
					 ? TASK_EXPECTED
					 : task_token(rows, pid, expected, shape);

		if (token != TASK_EXPECTED) {
			put_zeroes(&rows->task_tokens, at - tokens);
			wire_put_varint(&rows->task_tokens, token);
			tokens = at + 1;
		}
		last_pid = shape->pid = pid;
		expected = shape->has_next_pid ? shape->next_pid : pid;
	}
	put_zeroes(&rows->task_tokens, lane->rows.len - tokens);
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

static void put_steps(struct chunk_rows *rows, const struct lane *lane, uint64_t last_ts,
		      struct buf *out)
{
	const size_t count = lane->rows.len;
	const struct lane_row *row = lane->rows.items;
	const struct row_shape *shapes = rows->shapes.items;
	const uint32_t *numbers = rows->shape_numbers.items;
	struct bit_writer bits = { .at = (uint8_t *)buf_reserve(out, 8 * count + 16) };
	uint8_t *tokens = (uint8_t *)buf_reserve(&rows->step_tokens, count);
	uint64_t unit = rows->time_unit = time_unit(lane, last_ts);
	uint32_t last_shape = 0;
	uint16_t last_type = 0;

	memset(&rows->steps, 0, sizeof(rows->steps));
	for (size_t at = 0; at < count; at++) {
		uint64_t step = row[at].ts - last_ts;
		uint8_t token = step_put(&bits, likely(unit < 2) ? step : step / unit);
		uint16_t type = shapes[numbers[at]].type_id;
		struct step_guess guess =
			step_guess(&rows->steps, last_shape, numbers[at], last_type, type);

		step_learn(guess, token);
		last_ts = row[at].ts;
		last_shape = numbers[at];
		last_type = type;
		tokens[at] = token - guess.token;
	}
	rows->step_tokens.len = count;
	buf_commit(out, bits_end(&bits));
}

static void list_members(struct chunk_rows *rows, const struct lane *lane, size_t member_count)
{
	uint32_t *members = vec_reserve(&rows->members, member_count);
	uint32_t *same_shape = vec_reserve(&rows->same_shape, member_count);
	uint64_t *opened = vec_reserve(&rows->opened, member_count), levels[LEVELS] = { 0 };

	for (size_t at = 0, count = lane->rows.len; at < count; at++) {
		struct row_shape *shape = &rows->shapes.items[rows->shape_numbers.items[at]];
		struct group *group = shape->group;

		if (group->layout->depth_at) {
			uint64_t *level = &levels[lane_record(lane, at)[group->layout->depth_at]];

			if (group->column_count)
				opened[group->first + group->done] = *level;
			*level = lane->rows.items[at].ts;
		}
		if (!group->column_count)
			continue;
		members[group->first + group->done] = at;
		same_shape[group->first + group->done] =
			MIN(shape->last_member, MAX(group->done, 1) - 1);
		shape->last_member = group->done++;
	}
}

void chunk_rows_encode(struct chunk_rows *rows, const struct chunk_groups *groups,
		       const struct lane *lane, bool swap, uint64_t first_ts, struct buf *bits)
{
	intern_clear(&rows->shape_bytes);
	map_free(&rows->task_numbers);
	rows->shapes.len = rows->task_pids.len = 0;
	rows->shape_tokens.len = rows->task_tokens.len = rows->step_tokens.len = 0;
	buf_reserve(&rows->scratch, RECORD_SIZE_LIMIT + 8);
	put_shapes(rows, groups, lane, swap);
	put_tasks(rows, lane, swap);
	put_steps(rows, lane, first_ts, bits);
	if (groups->member_count)
		list_members(rows, lane, groups->member_count);
}

void chunk_rows_free(struct chunk_rows *rows)
{
	intern_free(&rows->shape_bytes);
	map_free(&rows->task_numbers);
	vec_free(&rows->shapes);
	vec_free(&rows->shape_numbers);
	vec_free(&rows->task_pids);
	vec_free(&rows->members);
	vec_free(&rows->same_shape);
	vec_free(&rows->opened);
	buf_free(&rows->scratch);
	buf_free(&rows->shape_tokens);
	buf_free(&rows->task_tokens);
	buf_free(&rows->step_tokens);
}

/*
 * Each pass is a loop of its own, small enough to run in registers, on a copy of the lane that
 * no store can change.
 */
#include "lib/trace/ktr/rows.h"

static inline uint64_t word_at(const uint8_t *bytes, size_t at)
{
	return load_number(bytes + at, 8, false);
}

/* The type comes first, as a shape of another can be shorter. */
static inline bool has_fixed_part(const struct group *group, const uint8_t *record,
				  const uint8_t *shape)
{
	const uint8_t *mask = group->shape_mask;

	if (memcmp(record, shape, RECORD_PID_AT) != 0)
		return false;
	for (size_t at = group->last_word_at; at; at -= 8) {
		uint64_t differs = word_at(record, at) ^ word_at(shape, at);

		if (differs && differs & word_at(mask, at))
			return false;
	}
	return true;
}

[[gnu::noinline]] static bool has_tail(const struct group *group, struct bytes record,
				       struct bytes shape)
{
	size_t fixed = group->least_size;

	return layout_data_end(group->layout, record.data, record.len) == shape.len &&
	       !memcmp(record.data + fixed, shape.data + fixed, shape.len - fixed);
}

/* The number of the record's shape. A new shape joins the table. */
[[gnu::noinline]] static uint32_t look_up_shape(struct chunk_rows *rows, struct group *group,
						struct bytes record, bool swap)
{
	const struct layout *layout = group->layout;
	uint8_t *shape = (uint8_t *)rows->scratch.data;
	size_t fixed = layout->least_size;

	record.len =
		group->varies_in_size ? layout_data_end(layout, record.data, record.len) : fixed;
	for (size_t at = 0; at < fixed; at += 8)
		store_number(shape + at, 8, false,
			     word_at(record.data, at) & word_at(group->shape_mask, at));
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

/* Where to remember the shape of a record that begins and ends like this one, after the same shape.
 */
static inline struct shape_guess *guess_for(struct chunk_rows *rows, const struct group *group,
					    const uint8_t *record, uint32_t last)
{
	uint64_t key = word_at(record, 0);

	key = key * 0x9e3779b97f4a7c15 + (word_at(record, 8) & group->second_word_mask);
	key = key * 0x9e3779b97f4a7c15 +
	      (word_at(record, group->last_word_at) & group->last_word_mask);

	/* The last shape joins at the end, so that the rest need not wait for it. */
	return &rows->guesses[((key * 0x9e3779b97f4a7c15 >> (64 - GUESS_BITS)) ^ last) &
			      (COUNT_OF(rows->guesses) - 1)];
}

static inline bool has_shape(const struct chunk_rows *rows, const struct group *group,
			     struct bytes record, struct shape_guess guess)
{
	return has_fixed_part(group, record.data,
			      (const uint8_t *)rows->shape_bytes.store.data + guess.bytes_at) &&
	       (likely(!group->varies_in_size) ||
		has_tail(group, record, intern_get(&rows->shape_bytes, guess.number)));
}

[[gnu::always_inline]] static inline void find_shapes(struct chunk_rows *rows,
						      const struct chunk_groups *groups,
						      const struct lane *lane, bool swap)
{
	uint32_t *next = vec_reserve(&rows->shape_numbers, lane->rows.len), number = 0;
	struct group *const *by_id = groups->by_id.items;
	const uint8_t *records = (const uint8_t *)lane->records.data;
	const struct lane_row *first = lane->rows.items, *end = first + lane->rows.len;

	/* Each now stands for the first record's shape. */
	memset(rows->guesses, 0, sizeof(rows->guesses));
	for (const struct lane_row *row = first; row < end; row++) {
		struct bytes record = { records + row->offset, row->size };
		struct group *group = by_id[load_number(record.data, 2, swap)];
		struct shape_guess *guess = guess_for(rows, group, record.data, number);

		number = guess->number;
		if (unlikely(row == first || !has_shape(rows, group, record, *guess))) {
			number = look_up_shape(rows, group, record, swap);
			*guess = (struct shape_guess){
				number, rows->shape_bytes.entries.items[number].offset
			};
		}
		*next++ = number;
	}
}

[[gnu::noinline]] static void number_shapes(struct chunk_rows *rows,
					    const struct chunk_groups *groups,
					    const struct lane *lane, bool swap)
{
	if (swap)
		find_shapes(rows, groups, lane, true);
	else
		find_shapes(rows, groups, lane, false);
}

[[gnu::noinline]] static void put_shapes(struct chunk_rows *rows, size_t count)
{
	const uint32_t *numbers = rows->shape_numbers.items;
	struct row_shape *shapes = rows->shapes.items;
	char *out = buf_reserve(&rows->shape_tokens, 3 * count);
	uint32_t *followers = shapes->followers, known = 0;

	for (const uint32_t *end = numbers + count; numbers < end; numbers++) {
		uint32_t number = *numbers;
		unsigned place = 0;

		if (unlikely(number == known)) {
			known++;
			*out++ = SHAPE_NEW;
			place = followers[0] == number ? 0 : FOLLOWERS;
		} else {
			while (place < FOLLOWERS && followers[place] != number)
				place++;
			out = wire_store_varint(out, place < FOLLOWERS ? place
								       : SHAPE_NUMBERED + number);
		}
		if (place)
			followers_promote(followers, MIN(place, FOLLOWERS - 1), number);
		followers = shapes[number].followers;
	}
	buf_commit(&rows->shape_tokens, out);
}

/* Tasks are numbered as they first appear. */
[[gnu::noinline]] static uint64_t task_token(struct chunk_rows *rows, int32_t pid, int64_t expected,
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

[[gnu::noinline]] static void put_tasks(struct chunk_rows *rows, const struct lane *lane, bool swap)
{
	int64_t last_pid = INT64_MIN, expected = INT64_MIN;
	const uint8_t *pids = (const uint8_t *)lane->records.data + RECORD_PID_AT;
	const uint32_t *numbers = rows->shape_numbers.items;
	struct row_shape *shapes = rows->shapes.items;
	char *out = buf_reserve(&rows->task_tokens, 3 * lane->rows.len);

	for (const struct lane_row *row = lane->rows.items, *end = row + lane->rows.len; row < end;
	     row++) {
		struct row_shape *shape = &shapes[*numbers++];
		int64_t pid = (int32_t)load_number(pids + row->offset, 4, swap);

		/* Either match shows that the task has a number. */
		if (likely(pid == expected && (pid == last_pid || pid == shape->pid)))
			*out++ = TASK_EXPECTED;
		else
			out = wire_store_varint(out,
						task_token(rows, (int32_t)pid, expected, shape));
		last_pid = shape->pid = pid;
		expected = shape->has_next_pid ? shape->next_pid : pid;
	}
	buf_commit(&rows->task_tokens, out);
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

[[gnu::noinline]] static void put_steps(struct chunk_rows *rows, const struct lane *lane,
					uint64_t last_ts, struct buf *out)
{
	const size_t count = lane->rows.len;
	struct bit_writer bits = { .at = (uint8_t *)buf_reserve(out, 8 * count + 16) };
	uint8_t *token = (uint8_t *)buf_reserve(&rows->step_tokens, count);
	uint64_t unit = rows->time_unit = time_unit(lane, last_ts);

	for (const struct lane_row *row = lane->rows.items, *end = row + count; row < end; row++) {
		uint64_t ts = row->ts, step = ts - last_ts;

		*token++ = step_put(&bits, likely(unit < 2) ? step : step / unit);
		last_ts = ts;
	}
	rows->step_tokens.len = count;
	buf_commit(out, bits_end(&bits));
}

/* Leaves of each step token only its difference from the usual one. */
[[gnu::noinline]] static void predict_steps(struct chunk_rows *rows)
{
	const struct row_shape *shapes = rows->shapes.items;
	const uint32_t *numbers = rows->shape_numbers.items;
	uint8_t *token = (uint8_t *)rows->step_tokens.data, *end = token + rows->step_tokens.len;
	uint32_t last_shape = 0, last_type = 0;

	memset(&rows->steps, 0, sizeof(rows->steps));
	for (; token < end; token++) {
		uint32_t shape = *numbers++, type = shapes[shape].type_id;
		struct step_guess guess =
			step_guess(&rows->steps, last_shape, shape, last_type, type);
		uint8_t seen = *token;

		step_learn(guess, seen);
		*token = seen - guess.token;
		last_shape = shape;
		last_type = type;
	}
}

static void list_members(struct chunk_rows *rows, const struct lane *lane, size_t member_count)
{
	uint32_t *members = vec_reserve(&rows->members, member_count);
	uint32_t *same_shape = vec_reserve(&rows->same_shape, member_count);
	uint64_t *opened = vec_reserve(&rows->opened, member_count), levels[LEVELS] = {};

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
	buf_reserve(&rows->scratch, RECORD_SIZE_LIMIT + RECORD_OVERRUN);
	number_shapes(rows, groups, lane, swap);
	put_shapes(rows, lane->rows.len);
	put_tasks(rows, lane, swap);
	put_steps(rows, lane, first_ts, bits);
	predict_steps(rows);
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

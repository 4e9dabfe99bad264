#include "lib/trace/ktr/groups.h"

#include "lib/trace/ktr/columns.h"

static struct group *add_group(struct chunk_groups *groups, uint16_t id,
			       const struct encoder_calls *calls)
{
	struct group **group = vec_at(&groups->by_id, id);

	if (!*group) {
		*group = mem_new(struct group);
		(*group)->layout = layout_new(calls->type(calls->context, id));
		(*group)->shape_mask = mem_zalloc((*group)->layout->fixed_size + RECORD_OVERRUN, 1);
		(*group)->least_size = (*group)->layout->least_size;
		(*group)->varies_in_size = (*group)->layout->varies_in_size;
	}
	(*group)->sample_count = (*group)->done = 0;
	(*group)->sample_step = 1;
	vec_push(&groups->present, *group);
	return *group;
}

static void add_sample(struct group *group, uint32_t row)
{
	if (group->sample_count == SAMPLE_SIZE) {
		for (size_t i = 0; i < SAMPLE_SIZE / 2; i++)
			group->sample[i] = group->sample[2 * i];
		group->sample_count /= 2;
		/* An even step would see only one phase of a short cycle. */
		group->sample_step = 2 * group->sample_step + 1;
	}
	group->sample[group->sample_count++] = row;
	group->next_sample += group->sample_step;
}

/* Gives a record that is shorter than its format says the missing zeroes, as a reader expects. */
static void pad_record(struct lane *lane, struct lane_row *row, size_t size)
{
	char *copy = buf_reserve(&lane->records, size + RECORD_OVERRUN);

	memset(copy, 0, size);
	memcpy(copy, lane->records.data + row->offset, row->size);
	*row = (struct lane_row){ row->ts, lane->records.len, size };
	lane->records.len += size;
}

static void choose_columns(struct group *group, const struct lane *lane)
{
	uint64_t values[SAMPLE_SIZE];

	memcpy(group->shape_mask, group->layout->field_mask, group->layout->fixed_size);
	group->column_count = 0;
	vec_for_each(number, &group->layout->numbers) {
		for (size_t i = 0; i < group->sample_count; i++)
			values[i] =
				load_number(lane_record(lane, group->sample[i]) + number->offset,
					    number->size, false);
		if (group->column_count < COLUMN_LIMIT &&
		    column_varies(values, group->sample_count)) {
			group->columns[group->column_count++] = *number;
			memset(group->shape_mask + number->offset, 0, number->size);
		}
	}
	group->second_word_mask = load_number(group->shape_mask + 8, 8, false);
	group->last_word_at = group->layout->fixed_size - 8;
	group->last_word_mask = load_number(group->shape_mask + group->last_word_at, 8, false);
}

static void add_gap(struct events_summary *summary, struct gap gap)
{
	summary->kept--;
	summary->lost += gap.lost == GAP_UNCOUNTED ? 0 : gap.lost;
	summary->last_ts = MAX(summary->last_ts, gap.until);
}

/* For the few rows that are more than a count: samples, gaps, and records that are too short. */
[[gnu::noinline]] static void take_row(struct group *group, struct lane *lane, size_t at,
				       struct events_summary *summary)
{
	if (group->count++ == group->next_sample)
		add_sample(group, at);
	if (lane->rows.items[at].size < group->least_size)
		pad_record(lane, &lane->rows.items[at], group->least_size);
	if (group->layout->type->id == GAP_TYPE_ID)
		add_gap(summary, gap_from_record(lane_record(lane, at)));
}

/* Returns the first row from there on that needs take_row, or the end. */
[[gnu::always_inline]] static inline size_t
count_plain_rows(const struct chunk_groups *groups, const struct lane *lane, size_t at, bool swap)
{
	const struct lane_row *row = lane->rows.items + at,
			      *end = lane->rows.items + lane->rows.len;
	struct group *const *by_id = groups->by_id.items;
	const char *records = lane->records.data;

	for (size_t known = groups->by_id.len; row < end; row++) {
		size_t id = load_number(records + row->offset, 2, swap);
		struct group *group = id < known && id != GAP_TYPE_ID ? by_id[id] : nullptr;

		if (unlikely(!group || group->count == group->next_sample ||
			     row->size < group->least_size))
			break;
		group->count++;
	}
	return row - lane->rows.items;
}

static struct events_summary count_types(struct chunk_groups *groups, struct lane *lane, bool swap,
					 const struct encoder_calls *calls)
{
	uint64_t first_ts = UINT64_MAX, last_ts = 0;

	vec_for_each(row, &lane->rows) {
		first_ts = MIN(first_ts, row->ts);
		last_ts = MAX(last_ts, row->ts);
	}

	struct events_summary summary = { lane->id, first_ts, last_ts, lane->kept + lane->lost,
					  .kept = lane->rows.len };

	for (size_t at = 0;
	     (at = swap ? count_plain_rows(groups, lane, at, true)
			: count_plain_rows(groups, lane, at, false)) < lane->rows.len;
	     at++) {
		uint16_t id = load_number(lane_record(lane, at), 2, swap);
		struct group *group = id < groups->by_id.len ? groups->by_id.items[id] : nullptr;

		take_row(group && group->count ? group : add_group(groups, id, calls), lane, at,
			 &summary);
	}
	return summary;
}

struct events_summary chunk_groups_survey(struct chunk_groups *groups, struct lane *lane, bool swap,
					  const struct encoder_calls *calls)
{
	vec_for_each(group, &groups->present)
		(*group)->count = (*group)->next_sample = 0;
	groups->present.len = groups->member_count = 0;

	struct events_summary summary = count_types(groups, lane, swap, calls);

	vec_for_each(group, &groups->present) {
		choose_columns(*group, lane);
		(*group)->first = groups->member_count;
		groups->member_count += (*group)->column_count ? (*group)->count : 0;
	}
	return summary;
}

void chunk_groups_free(struct chunk_groups *groups)
{
	vec_for_each(group, &groups->by_id) {
		if (*group) {
			layout_free((*group)->layout);
			free((*group)->shape_mask);
			free(*group);
		}
	}
	vec_free(&groups->by_id);
	vec_free(&groups->present);
}

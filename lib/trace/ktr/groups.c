#include "lib/trace/ktr/groups.h"

#include "lib/trace/ktr/columns.h"

static struct group *add_group(struct chunk_groups *groups, uint16_t id,
			       const struct encoder_calls *calls)
{
	struct group **group = vec_at(&groups->by_id, id);

	if (!*group) {
		*group = mem_new(struct group);
		(*group)->layout = layout_new(calls->type(calls->context, id));
		(*group)->shape_mask = mem_zalloc((*group)->layout->fixed_size + MASK_STEP, 1);
		(*group)->least_size = (*group)->layout->least_size;
		(*group)->varies_in_size = (*group)->layout->varies_in_size;
	}
	(*group)->next_sample = (*group)->sample_count = (*group)->done = 0;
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
	char *copy = buf_reserve(&lane->records, size + MASK_STEP);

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
}

static void add_gap(struct events_summary *summary, struct gap gap)
{
	summary->kept--;
	summary->lost += gap.lost == GAP_UNCOUNTED ? 0 : gap.lost;
	summary->last_ts = MAX(summary->last_ts, gap.until);
}

static struct events_summary count_types(struct chunk_groups *groups, struct lane *lane, bool swap,
					 const struct encoder_calls *calls)
{
	struct events_summary summary = { .lane = lane->id,
					  .first_ts = UINT64_MAX,
					  .before = lane->kept + lane->lost,
					  .kept = lane->rows.len };
	struct lane_row *rows = lane->rows.items;

	for (size_t at = 0, count = lane->rows.len; at < count; at++) {
		uint16_t id = load_number(lane->records.data + rows[at].offset, 2, swap);
		struct group *group = id < groups->by_id.len ? groups->by_id.items[id] : NULL;

		if (unlikely(!group || !group->count))
			group = add_group(groups, id, calls);
		if (unlikely(group->count++ == group->next_sample))
			add_sample(group, at);
		if (unlikely(rows[at].size < group->least_size))
			pad_record(lane, &rows[at], group->least_size);
		if (unlikely(id == GAP_TYPE_ID))
			add_gap(&summary, gap_from_record(lane_record(lane, at)));
		summary.first_ts = MIN(summary.first_ts, rows[at].ts);
		summary.last_ts = MAX(summary.last_ts, rows[at].ts);
	}
	return summary;
}

struct events_summary chunk_groups_survey(struct chunk_groups *groups, struct lane *lane, bool swap,
					  const struct encoder_calls *calls)
{
	vec_for_each(group, &groups->present)
		(*group)->count = 0;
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

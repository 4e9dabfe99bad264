#include "lib/trace/ktr/encoder.h"

#include <zstd.h>

#include "lib/trace/ktr/columns.h"
#include "lib/trace/ktr/rare.h"
#include "lib/trace/ktr/rows.h"

#define ZSTD_LEVEL 7
#define QUICK_ZSTD_LEVEL 1
/* Shorter matches among tokens are chance, and cost more than they save. */
#define ZSTD_LEAST_MATCH 7

struct encoder {
	bool swap;
	ZSTD_CCtx *zstd;
	struct chunk_groups groups;
	struct chunk_rows rows;
	struct events_summary summary;
	struct lane rare;
	VEC(uint64_t) values, left, times, pids, errors; /* of one type */

	struct buf directory, shape_table, column_tokens, bits, type_counts, summary_bytes, body;
	VEC(struct bytes) parts;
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

struct encoder *encoder_new_quick(void)
{
	struct encoder *encoder = encoder_new(false);

	ZSTD_CCtx_setParameter(encoder->zstd, ZSTD_c_compressionLevel, QUICK_ZSTD_LEVEL);
	return encoder;
}

void encoder_free(struct encoder *encoder)
{
	if (!encoder)
		return;

	void *arrays[] = { encoder->values.items,
			   encoder->left.items,
			   encoder->times.items,
			   encoder->pids.items,
			   encoder->errors.items,
			   encoder->directory.data,
			   encoder->shape_table.data,
			   encoder->column_tokens.data,
			   encoder->bits.data,
			   encoder->type_counts.data,
			   encoder->summary_bytes.data,
			   encoder->body.data,
			   encoder->parts.items,
			   encoder->result.types.items,
			   encoder->result.symbols.items,
			   encoder->result.strings.items };

	for (size_t i = 0; i < COUNT_OF(arrays); i++)
		free(arrays[i]);
	lane_free(&encoder->rare);
	chunk_groups_free(&encoder->groups);
	chunk_rows_free(&encoder->rows);
	ZSTD_freeCCtx(encoder->zstd);
	free(encoder);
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

static void put_shape_table(struct encoder *encoder)
{
	for (uint32_t number = 0; number < encoder->rows.shapes.len; number++) {
		struct bytes shape = intern_get(&encoder->rows.shape_bytes, number);

		wire_put_bytes(&encoder->shape_table, shape);
		collect_addresses(encoder, encoder->rows.shapes.items[number].group->layout,
				  shape.data, shape.len);
	}
}

static void put_columns(struct encoder *encoder, const struct lane *lane, struct group *group)
{
	const uint32_t *members = encoder->rows.members.items + group->first;
	uint64_t *values = vec_reserve(&encoder->values, group->count);
	uint64_t *left = vec_reserve(&encoder->left, group->count);
	uint64_t *times = vec_reserve(&encoder->times, group->count);
	uint64_t *pids = vec_reserve(&encoder->pids, group->count);
	struct column_input input = {
		.count = group->count,
		.anchors = { [ANCHOR_TIME] = times, [ANCHOR_PID] = pids },
		.same_shape = encoder->rows.same_shape.items + group->first,
		.errors = vec_reserve(&encoder->errors, group->count),
	};

	if (group->layout->depth_at)
		input.anchors[ANCHOR_OPENED] = encoder->rows.opened.items + group->first;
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

	wire_put_varint(out, encoder->rows.task_pids.len);
	vec_for_each(pid, &encoder->rows.task_pids) {
		const struct task_history *history = names_history(names, *pid);
		const struct task_name *first =
			history ? history_at(history, summary->first_ts) : nullptr;
		const struct task_name *last =
			history ? history_at(history, summary->last_ts) : nullptr;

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
	const struct buf *streams[] = { &encoder->shape_table, &encoder->rows.shape_tokens,
					&encoder->rows.task_tokens };
	const uint8_t *tokens = (const uint8_t *)encoder->column_tokens.data;

	for (size_t i = 0; i < COUNT_OF(streams); i++)
		wire_put_varint(&encoder->directory, streams[i]->len);
	vec_push(&encoder->parts, buf_bytes(&encoder->directory));
	for (size_t i = 0; i < COUNT_OF(streams); i++)
		vec_push(&encoder->parts, buf_bytes(streams[i]));
	vec_push(&encoder->parts, buf_bytes(&encoder->rows.step_tokens));
	vec_for_each(group, &encoder->groups.present) {
		for (unsigned i = 0; i < (*group)->column_count; i++, tokens += (*group)->count)
			vec_push(&encoder->parts, (struct bytes){ tokens, (*group)->count });
	}
	chunk_compress(encoder->zstd, encoder->parts.items, encoder->parts.len, &encoder->body);
	buf_put(&encoder->body, encoder->bits.data, encoder->bits.len);
	encoder->result.body = buf_bytes(&encoder->body);
}

static void put_summary(struct encoder *encoder)
{
	vec_for_each(group, &encoder->groups.present) {
		wire_put_varint(&encoder->type_counts, (*group)->layout->type->id);
		wire_put_varint(&encoder->type_counts, (*group)->count);
	}
	encoder->summary.types = buf_bytes(&encoder->type_counts);
	events_summary_put(&encoder->summary_bytes, &encoder->summary);
	encoder->result.summary = buf_bytes(&encoder->summary_bytes);
}

static void put_group(struct encoder *encoder, const struct lane *lane, struct group *group)
{
	vec_push(&encoder->result.types, group->layout->type);
	wire_put_varint(&encoder->directory, group->layout->depth_at);
	wire_put_varint(&encoder->directory, group->layout->next_pid_at);
	wire_put_varint(&encoder->directory, group->column_count);
	if (group->column_count)
		put_columns(encoder, lane, group);
}

static void reset(struct encoder *encoder)
{
	encoder->directory.len = encoder->shape_table.len = encoder->column_tokens.len = 0;
	encoder->bits.len = encoder->type_counts.len = encoder->summary_bytes.len = 0;
	encoder->body.len = encoder->parts.len = 0;
	encoder->result.types.len = encoder->result.symbols.len = encoder->result.strings.len = 0;
}

static void encode(struct encoder *encoder, struct lane *lane, const struct encoder_calls *calls)
{
	struct chunk_rows *rows = &encoder->rows;

	reset(encoder);
	encoder->summary = chunk_groups_survey(&encoder->groups, lane, encoder->swap, calls);
	chunk_rows_encode(rows, &encoder->groups, lane, encoder->swap, encoder->summary.first_ts,
			  &encoder->bits);
	put_shape_table(encoder);
	wire_put_varint(&encoder->directory, rows->time_unit);
	wire_put_varint(&encoder->directory, encoder->bits.len);
	vec_for_each(group, &encoder->groups.present)
		put_group(encoder, lane, *group);
	calls->name_tasks(calls->context, encoder, rows->task_pids.items, rows->task_pids.len,
			  encoder->summary.last_ts);
	put_body(encoder);
	put_summary(encoder);
	encoder->result.kept = encoder->summary.kept;
	encoder->result.lost = encoder->summary.lost;
}

const struct encoded_chunk *encoder_run(struct encoder *encoder, struct lane *lane,
					const struct encoder_calls *calls)
{
	encode(encoder, lane, calls);
	rare_records_copy(&encoder->groups, lane, &encoder->rare);
	lane->rows.len = lane->records.len = 0;
	return &encoder->result;
}

const struct encoded_chunk *encoder_run_rare(struct encoder *encoder,
					     const struct encoder_calls *calls)
{
	if (!encoder->rare.rows.len)
		return nullptr;
	encode(encoder, &encoder->rare, calls);
	return &encoder->result;
}

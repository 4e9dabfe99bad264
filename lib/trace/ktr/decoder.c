/* Unpacks a chunk and reads its directory: types, columns, tasks and shapes. */
#include "lib/trace/ktr/decoder_state.h"

#define CHUNK_COLUMN_LIMIT 16384
#define USUAL_SHAPE_SIZE 24

struct decoder *decoder_new(void)
{
	return mem_new(struct decoder);
}

void decoder_free(struct decoder *decoder)
{
	if (!decoder)
		return;
	buf_free(&decoder->body);
	buf_free(&decoder->content);
	vec_free(&decoder->groups);
	vec_free(&decoder->columns);
	vec_free(&decoder->members);
	vec_free(&decoder->shapes);
	vec_free(&decoder->tasks);
	vec_free(&decoder->names);
	vec_free(&decoder->forms);
	vec_free(&decoder->sequence.links);
	map_free(&decoder->groups_by_id);
	map_free(&decoder->task_numbers);
	free(decoder);
}

size_t decoder_memory(const struct decoder *decoder)
{
	return sizeof(*decoder) + decoder->body.cap + decoder->content.cap +
	       decoder->groups.cap * sizeof(struct group) +
	       decoder->columns.cap * sizeof(struct column_reader) +
	       decoder->names.cap * sizeof(struct task_name) +
	       decoder->forms.cap * sizeof(struct record_form) +
	       decoder->tasks.cap * sizeof(struct chunk_task) +
	       decoder->members.cap * sizeof(struct member) +
	       decoder->shapes.cap * (sizeof(struct shape) + sizeof(struct shape_link));
}

static void pad(struct buf *buf)
{
	memset(buf_reserve(buf, BLOCK_OVERRUN), 0, BLOCK_OVERRUN);
}

size_t decoder_load(struct decoder *decoder, struct trace *trace,
		    const struct events_summary *summary, struct bytes body,
		    const struct source_hints *hints)
{
	struct wire list = wire_over(summary->types);

	decoder->swap = trace_swaps(trace);
	decoder->cpu = summary->lane.cpu;
	decoder->first_ts = summary->first_ts;
	decoder->count = decoder->wanted_count = 0;
	decoder->groups.len = decoder->body.len = 0;
	buf_put(&decoder->body, body.data, body.len);
	pad(&decoder->body);
	while (wire_left(&list) && !list.bad && decoder->groups.len <= UINT16_MAX) {
		struct event_type *type =
			trace_type_unparsed(trace, wire_bounded(&list, UINT16_MAX));
		struct group group = {
			.type = type, .wanted = !hints->wants || hints->wants(hints->context, type)
		};

		if (group.wanted) {
			event_type_parse(type);
			group.least_size = type->fixed_size;
		}
		decoder->count += group.left = group.count = wire_bounded(&list, CHUNK_EVENT_LIMIT);
		decoder->wanted_count += group.wanted ? group.count : 0;
		vec_push(&decoder->groups, group);
	}
	decoder->types_are_sound =
		!list.bad && !wire_left(&list) && decoder->count <= CHUNK_EVENT_LIMIT;
	return MIN(decoder->wanted_count, CHUNK_EVENT_LIMIT);
}

static struct bit_reader take_bits(struct wire *directory, struct wire *bits)
{
	struct bytes taken = wire_take(bits, wire_varint(directory));

	return (struct bit_reader){ taken.data, 0, taken.len * 8 };
}

static bool read_column(struct decoder *decoder, struct group *group, struct wire *in,
			struct wire *bits)
{
	struct column_code code = { .offset = wire_bounded(in, RECORD_SIZE_LIMIT) };

	code.size = wire_byte(in);
	code.anchor = wire_byte(in);
	code.caches_errors = code.anchor & 1;
	code.anchor /= 2;
	code.shift = wire_byte(in);
	if (decoder->columns.len == CHUNK_COLUMN_LIMIT || code.size > 8 || !code.size ||
	    code.size & (code.size - 1) || code.anchor >= ANCHOR_COUNT || code.shift >= 64 ||
	    code.offset < RECORD_HEADER_SIZE)
		return false;
	vec_push(&decoder->columns,
		 (struct column_reader){ .code = code, .bits = take_bits(in, bits) });
	group->least_size = MAX(group->least_size, (uint32_t)code.offset + code.size);
	return true;
}

static bool read_groups(struct decoder *decoder, struct wire *in, struct wire *bits)
{
	vec_for_each(group, &decoder->groups) {
		group->depth_at = wire_bounded(in, RECORD_SIZE_LIMIT);
		group->next_pid_at = wire_bounded(in, RECORD_SIZE_LIMIT);
		group->column_count = wire_bounded(in, COLUMN_LIMIT);
		group->first_column = decoder->columns.len;
		group->least_size = MAX(MAX(group->least_size, RECORD_HEADER_SIZE),
					MAX(group->depth_at + 1U, group->next_pid_at + 4U));
		for (unsigned i = 0; i < group->column_count; i++)
			if (!read_column(decoder, group, in, bits))
				return false;
		map_put(&decoder->groups_by_id, group->type->id, group);
	}
	return true;
}

static void read_tasks(struct decoder *decoder, struct wire *in)
{
	uint32_t pid = 0;

	for (size_t left = wire_bounded(in, decoder->count); left && !in->bad; left--) {
		struct chunk_task task = { .name = decoder->names.len };

		pid += unzigzag(wire_varint(in));

		size_t count = wire_bounded(in, 2 * CHUNK_EVENT_LIMIT -
							MIN(task.name, 2 * CHUNK_EVENT_LIMIT));

		if (!count)
			vec_push(
				&decoder->names,
				(struct task_name){
					0, task_make(pid, 0, bytes_of(pid ? "<...>" : "<idle>")) });
		for (size_t i = 0; i < count && !in->bad; i++) {
			uint64_t since = i ? decoder->first_ts + wire_varint(in) : 0,
				 group = wire_varint(in);
			uint32_t tgid = group ? pid - (uint32_t)unzigzag(group - 1) : 0;

			vec_push(&decoder->names,
				 (struct task_name){ since, task_make(pid, tgid, wire_bytes(in)) });
		}
		task.last_name = decoder->names.len - 1;
		vec_push(&decoder->tasks, task);
		map_put(&decoder->task_numbers, pid, (void *)(uintptr_t)decoder->tasks.len);
	}
}

static bool add_shape(struct decoder *decoder, struct bytes bytes)
{
	if (bytes.len < RECORD_HEADER_SIZE || bytes.len > RECORD_SIZE_LIMIT)
		return false;

	uint16_t type_id = load_number(bytes.data, 2, decoder->swap);
	struct group *group = map_get(&decoder->groups_by_id, type_id);
	uintptr_t next_task = 0;

	if (!group || bytes.len < group->least_size)
		return false;
	if (group->next_pid_at)
		next_task = (uintptr_t)map_get(
			&decoder->task_numbers,
			load_number(bytes.data + group->next_pid_at, 4, decoder->swap));
	if (group->wanted &&
	    (!group->form || decoder->forms.items[group->form - 1].size != bytes.len)) {
		vec_push(&decoder->forms, (struct record_form){ group->type, bytes.len });
		group->form = decoder->forms.len;
	}
	if (!group->shape_count++ || bytes.len < group->smallest_shape)
		group->smallest_shape = bytes.len;
	group->shape_bytes += aligned(bytes.len);
	sequence_add_shape(&decoder->sequence, type_id, next_task ? next_task - 1 : NO_TASK);
	vec_push(&decoder->shapes,
		 (struct shape){ .name = NO_NAME,
				 .bytes_at = (const char *)bytes.data - decoder->content.data,
				 .form = group->form - 1,
				 .size = group->wanted ? bytes.len : 0,
				 .level = group->depth_at ? bytes.data[group->depth_at] : LEVELS,
				 .group = group - decoder->groups.items });
	return true;
}

static size_t member_room(const struct group *group)
{
	return group->wanted && group->column_count ? CLAMP(group->count, 1, BLOCK_ROWS / 2) : 0;
}

/* Gives each group its columns' tokens, and room for the records that wait for them. */
static void read_column_tokens(struct decoder *decoder, struct wire *in)
{
	size_t room = 0;

	vec_for_each(group, &decoder->groups)
		room += member_room(group);

	struct member *members = vec_reserve(&decoder->members, room);

	vec_for_each(group, &decoder->groups) {
		group->members = group->next_member = members;
		group->members_end = members += member_room(group);
		for (size_t i = 0; i < group->column_count; i++)
			decoder->columns.items[group->first_column + i].token =
				wire_take(in, group->count).data;
	}
}

static bool read_streams(struct decoder *decoder, struct wire *in)
{
	struct sequence *sequence = &decoder->sequence;
	struct wire shape_table;
	struct wire *streams[] = { &shape_table, &sequence->shape_tokens, &sequence->task_tokens };
	uint64_t lengths[COUNT_OF(streams)];

	for (size_t i = 0; i < COUNT_OF(streams); i++)
		lengths[i] = wire_varint(in);
	for (size_t i = 0; i < COUNT_OF(streams); i++)
		*streams[i] = wire_over(wire_take(in, lengths[i]));
	sequence->step_token = wire_take(in, decoder->count).data;
	sequence->task_count = decoder->tasks.len;
	read_column_tokens(decoder, in);

	size_t likely_shapes = MIN(decoder->count, wire_left(&shape_table) / USUAL_SHAPE_SIZE + 1);

	vec_renew(&decoder->shapes, likely_shapes);
	vec_renew(&sequence->links, likely_shapes);
	while (wire_left(&shape_table))
		if (decoder->shapes.len == decoder->count ||
		    !add_shape(decoder, wire_bytes(&shape_table)))
			return false;
	return decoder->shapes.len && decoder->tasks.len;
}

bool decoder_start(struct decoder *decoder, struct ZSTD_DCtx_s *zstd)
{
	struct wire bits = wire_over(buf_bytes(&decoder->body));

	decoder->tasks.len = decoder->names.len = decoder->forms.len = decoder->columns.len = 0;
	decoder->record_bytes = 0;
	decoder->left = decoder->count;
	decoder->wanted_left = decoder->wanted_count;
	memset(decoder->opened, 0, sizeof(decoder->opened));
	map_free(&decoder->groups_by_id);
	map_free(&decoder->task_numbers);
	sequence_reset(&decoder->sequence, decoder->first_ts);
	/* So that neither the frame nor the padding moves it. */
	buf_renew(&decoder->content,
		  wire_bounded(&(struct wire){ bits.at, bits.end, false }, CHUNK_BODY_LIMIT) +
			  BLOCK_OVERRUN);
	if (!decoder->types_are_sound || !chunk_decompress(zstd, &bits, &decoder->content))
		return false;
	pad(&decoder->content);

	struct wire in = wire_over(buf_bytes(&decoder->content));

	decoder->sequence.time_unit = wire_varint(&in);
	decoder->sequence.step_bits = take_bits(&in, &bits);
	if (!read_groups(decoder, &in, &bits))
		return false;
	read_tasks(decoder, &in);
	return read_streams(decoder, &in) && !in.bad && !wire_left(&in) && !bits.bad;
}

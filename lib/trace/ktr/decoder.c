#include "lib/trace/ktr/decoder.h"

#include "lib/trace/ktr/column_reader.h"
#include "lib/trace/ktr/sequence.h"

#define CHUNK_COLUMN_LIMIT 16384
#define USUAL_SHAPE_SIZE 24
#define NO_NAME UINT32_MAX

/* The records of one type. */
struct group {
	const struct event_type *type;
	struct member *members, *next_member, *members_end;
	uint32_t count;
	uint32_t left;	     /* of those, not yet given to its columns */
	uint32_t least_size; /* of a record that holds the fields that the codes use */
	uint32_t form;	     /* of its latest shape, + 1 */
	uint32_t shape_count, shape_bytes, smallest_shape;
	uint32_t first_column;
	uint16_t column_count;
	uint16_t depth_at;
	uint16_t next_pid_at;
	bool wanted;
};

struct shape {
	uint32_t at;   /* of its last record; 0 if there is none */
	uint32_t name; /* if that record serves again, the task's name in it; else NO_NAME */
	uint32_t bytes_at;
	uint32_t form;
	uint16_t size; /* 0 if it is not wanted */
	uint16_t level;
	uint16_t group;
	bool was_used; /* in an earlier piece; its bytes are then those of its last record */
};

struct chunk_task {
	uint32_t name;
	uint32_t last_name;
};

struct decoder {
	bool swap;
	bool types_are_sound;
	uint32_t cpu;
	uint64_t first_ts;
	uint64_t count, wanted_count; /* of records */
	uint64_t left, wanted_left;
	size_t record_bytes; /* in its pieces so far */
	struct decoded_chunk *out;

	struct buf body, content;
	VEC(struct group) groups;
	VEC(struct column_reader) columns;
	VEC(struct member) members;
	VEC(struct shape) shapes;
	VEC(struct chunk_task) tasks;
	VEC(struct task_name) names;
	VEC(struct record_form) forms;
	struct map groups_by_id;
	struct map task_numbers;     /* pid to number + 1 */
	uint64_t opened[LEVELS + 1]; /* the last is for records without a depth */
	struct sequence sequence;
};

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

static inline size_t aligned(size_t size)
{
	return (size + RECORD_ALIGNMENT - 1) & -(size_t)RECORD_ALIGNMENT;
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

static __attribute__((noinline)) bool fill_members(struct decoder *decoder, struct group *group)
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

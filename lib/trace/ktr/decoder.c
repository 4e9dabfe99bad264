#include "lib/trace/ktr/decoder.h"

#include "lib/trace/ktr/sequence.h"
#include "lib/trace/names.h"

#define CHUNK_COLUMN_LIMIT 16384

struct column {
	struct column_code code;
	const uint8_t *token;
	struct bit_reader bits;
	uint64_t mask;
	uint64_t guess_in_cache; /* all ones if it caches values, which include the guess */
	uint64_t distance;
	uint64_t cache[CACHE_SLOTS];
};

struct group {
	const struct event_type *type;
	struct column *columns, *columns_end;
	uint32_t left;
	uint32_t first_column;
	uint32_t least_size; /* of a record that holds the fields that the codes use */
	uint16_t column_count;
	uint16_t depth_at;
	uint16_t next_pid_at;
	bool wanted;
};

struct shape {
	const struct event_type *type; /* NULL if it is not wanted */
	uint8_t *bytes;
	union {
		/* Without columns, its last record serves for as long as the task's copy does. */
		const uint8_t *copy;
		struct group *group;
	};
	uint32_t copy_serial;
	uint16_t size;
	uint16_t level; /* its place in opened */
	bool has_columns;
	bool used;
};

struct chunk_task {
	uint32_t name;
	uint32_t last_name;
	uint64_t renamed; /* when the next name starts */
	const struct task *copy;
	uint64_t copy_batch;
	uint32_t copy_serial;
};

struct decoder {
	const struct sequence_row *next, *end; /* in rows */
	uint32_t left;			       /* after those */
	uint32_t wanted_left;
	bool failed;
	bool swap;
	uint32_t cpu;
	uint32_t task_copies;

	VEC(struct shape) shapes;
	VEC(struct chunk_task) tasks;
	VEC(struct task_name) names;
	VEC(struct column) columns;
	VEC(struct group) groups;
	struct map groups_by_id;
	struct buf packed, bits;
	struct map task_numbers;     /* pid to number + 1 */
	uint64_t opened[LEVELS + 1]; /* the last is for records without a depth */
	struct sequence_row rows[BLOCK_ROWS];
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
	vec_free(&decoder->shapes);
	vec_free(&decoder->sequence.links);
	vec_free(&decoder->tasks);
	vec_free(&decoder->names);
	vec_free(&decoder->columns);
	vec_free(&decoder->groups);
	map_free(&decoder->groups_by_id);
	map_free(&decoder->task_numbers);
	buf_free(&decoder->packed);
	buf_free(&decoder->bits);
	free(decoder);
}

size_t decoder_memory(const struct decoder *decoder)
{
	return sizeof(*decoder) + decoder->packed.cap + decoder->bits.cap +
	       decoder->shapes.cap * (sizeof(struct shape) + sizeof(struct shape_link)) +
	       decoder->columns.cap * sizeof(struct column) +
	       decoder->tasks.cap * sizeof(struct chunk_task) +
	       decoder->names.cap * sizeof(struct task_name);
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
		 (struct column){ .code = code,
				  .bits = take_bits(in, bits),
				  .mask = size_mask(code.size),
				  .guess_in_cache = code.caches_errors ? 0 : UINT64_MAX });
	group->least_size = MAX(group->least_size, (uint32_t)code.offset + code.size);
	return true;
}

static bool read_groups(struct decoder *decoder, struct trace *trace, struct bytes types,
			const struct source_hints *hints, struct wire *in, struct wire *bits)
{
	struct wire list = wire_over(types);
	uint64_t total = 0;

	while (wire_left(&list) && !list.bad && !in->bad) {
		struct group group = { .type = trace_type(trace, wire_bounded(&list, UINT16_MAX)) };

		total += group.left = wire_bounded(&list, CHUNK_EVENT_LIMIT);
		group.depth_at = wire_bounded(in, RECORD_SIZE_LIMIT);
		group.next_pid_at = wire_bounded(in, RECORD_SIZE_LIMIT);
		group.column_count = wire_bounded(in, COLUMN_LIMIT);
		group.first_column = decoder->columns.len;
		group.wanted = !hints->wants || hints->wants(hints->context, group.type);
		group.least_size = MAX(MAX(group.type->fixed_size, RECORD_HEADER_SIZE),
				       MAX(group.depth_at + 1U, group.next_pid_at + 4U));
		decoder->wanted_left += group.wanted ? group.left : 0;
		for (unsigned i = 0; i < group.column_count; i++)
			if (!read_column(decoder, &group, in, bits))
				return false;
		vec_push(&decoder->groups, group);
	}
	vec_for_each(group, &decoder->groups)
		map_put(&decoder->groups_by_id, group->type->id, group);
	decoder->left = total;
	return !list.bad && total && total <= CHUNK_EVENT_LIMIT;
}

static void read_tasks(struct decoder *decoder, uint64_t first_ts, struct wire *in)
{
	uint32_t pid = 0;

	for (size_t left = wire_bounded(in, decoder->left); left && !in->bad; left--) {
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
			uint64_t since = i ? first_ts + wire_varint(in) : 0,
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
	sequence_add_shape(&decoder->sequence, type_id, next_task ? next_task - 1 : NO_TASK);
	vec_push(&decoder->shapes,
		 (struct shape){ .type = group->wanted ? group->type : NULL,
				 .bytes = (uint8_t *)bytes.data,
				 .group = group,
				 .has_columns = group->column_count,
				 .size = bytes.len,
				 .level = group->depth_at ? bytes.data[group->depth_at] : LEVELS });
	return true;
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
	sequence->step_token = wire_take(in, decoder->left).data;
	sequence->task_count = decoder->tasks.len;
	vec_for_each(group, &decoder->groups) {
		group->columns = vec_reserve(&decoder->columns, 1) + group->first_column;
		group->columns_end = group->columns + group->column_count;
		for (struct column *column = group->columns; column < group->columns_end; column++)
			column->token = wire_take(in, group->left).data;
	}
	while (wire_left(&shape_table))
		if (decoder->shapes.len == decoder->left ||
		    !add_shape(decoder, wire_bytes(&shape_table)))
			return false;
	return decoder->shapes.len && decoder->tasks.len;
}

/* Leaves no row only at the end. */
static void read_block(struct decoder *decoder)
{
	size_t count = decoder->wanted_left ? MIN(decoder->left, BLOCK_ROWS) : 0;

	if (count && !decoder->failed)
		decoder->failed = !sequence_read(&decoder->sequence, decoder->rows, count);
	decoder->next = decoder->rows;
	decoder->end = decoder->rows + (decoder->failed ? 0 : count);
	decoder->left -= count;
}

static void pad(struct buf *buf)
{
	memset(buf_reserve(buf, BLOCK_OVERRUN), 0, BLOCK_OVERRUN);
}

bool decoder_open(struct decoder *decoder, struct ZSTD_DCtx_s *zstd, struct trace *trace,
		  const struct events_summary *summary, struct bytes body,
		  const struct source_hints *hints)
{
	struct wire rest = wire_over(body);

	decoder->next = decoder->end = decoder->rows;
	decoder->left = decoder->wanted_left = decoder->task_copies = 0;
	decoder->shapes.len = decoder->tasks.len = decoder->names.len = 0;
	decoder->columns.len = decoder->groups.len = decoder->bits.len = 0;
	decoder->failed = false;
	decoder->swap = trace_swaps(trace);
	decoder->cpu = summary->lane.cpu;
	map_free(&decoder->groups_by_id);
	map_free(&decoder->task_numbers);
	memset(decoder->opened, 0, sizeof(decoder->opened));
	sequence_reset(&decoder->sequence, summary->first_ts);
	if (!chunk_decompress(zstd, &rest, &decoder->packed))
		return false;
	buf_put(&decoder->bits, rest.at, wire_left(&rest));
	pad(&decoder->bits);
	pad(&decoder->packed);

	struct wire in = wire_over(buf_bytes(&decoder->packed));
	struct wire bits = wire_over(buf_bytes(&decoder->bits));

	decoder->sequence.time_unit = wire_varint(&in);
	decoder->sequence.step_bits = take_bits(&in, &bits);
	if (!read_groups(decoder, trace, summary->types, hints, &in, &bits))
		return false;
	read_tasks(decoder, summary->first_ts, &in);
	if (!read_streams(decoder, &in) || in.bad || bits.bad)
		return false;
	read_block(decoder);
	return decoder->next < decoder->end;
}

static inline __attribute__((always_inline)) uint64_t column_next(struct column *column,
								  uint64_t guess)
{
	size_t token = *column->token++;

	if (token >= FIRST_CACHE_TOKEN)
		return column->cache[token - FIRST_CACHE_TOKEN] + (guess & ~column->guess_in_cache);
	if (!token)
		return guess;
	if (unlikely(column->bits.at > column->bits.end))
		column->bits.at = column->bits.end;

	uint64_t number = 1ULL << (token - 1) | bits_get(&column->bits, token - 1);
	uint64_t error = (uint64_t)unzigzag(number) << column->code.shift;

	if (token > SHORT_ERROR_BITS) {
		uint64_t key = column->guess_in_cache ? (guess + error) & column->mask : error;

		column->cache[cache_slot(key)] = key;
	}
	return guess + error;
}

static inline __attribute__((always_inline)) void
fill_columns(struct shape *shape, uint8_t *record, uint64_t anchors[ANCHOR_COUNT], bool swap)
{
	struct column *column = shape->group->columns, *end = shape->group->columns_end;

	do {
		size_t offset = column->code.offset, size = column->code.size;
		uint64_t anchor = anchors[column->code.anchor], guess = anchor + column->distance;
		bool of_shape = column->code.anchor == ANCHOR_SHAPE;

		if (of_shape && shape->used)
			guess = load_number(shape->bytes + offset, size, swap);

		uint64_t value = column_next(column, guess) & column->mask;

		column->distance = value - anchor;
		anchors[ANCHOR_LEFT] = value;
		store_number(record + offset, size, swap, value);
		if (of_shape)
			store_number(shape->bytes + offset, size, swap, value);
	} while (++column < end);
	shape->used = true;
}

static void copy_task(struct decoder *decoder, struct chunk_task *task, uint64_t ts,
		      struct batch *batch)
{
	const struct task_name *names = decoder->names.items;

	while (task->name < task->last_name && names[task->name + 1].since <= ts)
		task->name++;
	task->renamed = task->name < task->last_name ? names[task->name + 1].since : UINT64_MAX;
	task->copy_batch = batch->serial;
	task->copy_serial = ++decoder->task_copies;
	task->copy = memcpy(batch_alloc(batch, sizeof(struct task)), &names[task->name].task,
			    sizeof(struct task));
}

/* A task's copy is new in each batch, and with each name. */
static inline const struct chunk_task *task_at(struct decoder *decoder, struct chunk_task *task,
					       uint64_t ts, struct batch *batch)
{
	if (unlikely(task->copy_batch != batch->serial || ts >= task->renamed))
		copy_task(decoder, task, ts, batch);
	return task;
}

static inline uint8_t *copy_shape(const struct shape *shape, uint32_t pid, struct batch *batch,
				  bool swap)
{
	uint8_t *record = batch_alloc(batch, shape->size);

	copy_in_steps(record, shape->bytes, shape->size);
	store_number(record + RECORD_PID_AT, 4, swap, pid);
	return record;
}

/* Inlined for each byte order. Returns the row at which it stopped. */
static inline __attribute__((always_inline)) const struct sequence_row *
emit_rows(struct decoder *decoder, struct batch *batch, uint64_t limit, bool swap)
{
	const struct sequence_row *row = decoder->next;
	const struct sequence_row *end =
		row + MIN((size_t)(decoder->end - row), BATCH_EVENTS - batch->len);
	struct shape *shapes = decoder->shapes.items;
	struct event *event = batch->events + batch->len;
	uint64_t anchors[ANCHOR_COUNT] = { 0 };
	const struct chunk_task *task = NULL;
	uint64_t task_number = UINT64_MAX, renamed = 0;

	for (; row < end && row->ts <= limit; row++) {
		struct shape *shape = &shapes[row->shape];
		uint64_t ts = row->ts, opened = decoder->opened[shape->level];

		decoder->opened[shape->level] = ts;
		if (!shape->type)
			continue;
		if (row->task != task_number || unlikely(ts >= renamed)) {
			task_number = row->task;
			task = task_at(decoder, &decoder->tasks.items[task_number], ts, batch);
			renamed = task->renamed;
			anchors[ANCHOR_PID] = (uint32_t)task->copy->pid;
		}

		const uint8_t *data = shape->copy;

		if (shape->copy_serial != task->copy_serial) {
			uint8_t *record = copy_shape(shape, anchors[ANCHOR_PID], batch, swap);

			data = record;
			if (unlikely(batch->used >= BATCH_BYTES))
				end = row;
			if (!shape->has_columns) {
				shape->copy = record;
				shape->copy_serial = task->copy_serial;
			} else if (likely(shape->group->left--)) {
				anchors[ANCHOR_TIME] = ts;
				anchors[ANCHOR_OPENED] = shape->level < LEVELS ? opened : 0;
				anchors[ANCHOR_LEFT] = 0;
				fill_columns(shape, record, anchors, swap);
			} else {
				decoder->failed = true;
				row = decoder->end;
				break;
			}
		}
		*event++ = (struct event){ ts,	 shape->type, task->copy,
					   data, shape->size, decoder->cpu };
	}

	size_t added = event - batch->events - batch->len;

	batch->len += added;
	decoder->wanted_left -= added;
	return row;
}

bool decoder_run(struct decoder *decoder, struct batch *batch, uint64_t limit)
{
	while (!batch_full(batch)) {
		decoder->next = unlikely(decoder->swap) ? emit_rows(decoder, batch, limit, true)
							: emit_rows(decoder, batch, limit, false);
		if (decoder->next < decoder->end)
			return true;
		read_block(decoder);
		if (decoder->next == decoder->end)
			return false;
	}
	return true;
}

uint64_t decoder_next_ts(const struct decoder *decoder)
{
	return decoder->next->ts;
}

bool decoder_failed(const struct decoder *decoder)
{
	return decoder->failed;
}

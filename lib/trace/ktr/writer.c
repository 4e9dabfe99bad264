#include "lib/trace/ktr/writer.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <zstd.h>

#include "lib/trace/ktr/outlet.h"
#include "lib/trace/ktr/user_uses.h"

/* The index goes out in parts, so that a long recording does not hold it in memory. */
#define INDEX_PART_SIZE (128 << 10)
#define TABLE_PART_SIZE (1 << 20)
#define TABLE_ZSTD_LEVEL 5
/* What closing a file takes besides its index: provenance, a gap on each CPU, and names. */
#define CLOSING_ROOM 4096
#define CLOSING_ROOM_PER_CPU 160
#define CLOSING_ROOM_PER_NAME 16

struct ktr_writer {
	struct trace *trace;
	struct ktr_writer_calls calls;
	struct outlet outlets[2];
	atomic_uint_least64_t size;

	pthread_mutex_t lock;
	bool failed;
	bool holds_room;
	int refusal; /* the errno of a chunk that there was no room for */
	struct error failure;
	ZSTD_CCtx *zstd;
	struct buf out, index;
	uint64_t last_index; /* 0: none */
	struct map formats_written;
	struct map counts; /* of records, by type id */
	struct map symbols_wanted, strings_wanted;
	struct user_uses user_uses;

	/* Only ktr_writer_mark uses these. */
	struct map symbols_written, strings_written;
	uint64_t last_mark;
};

static void set_add(struct map *set, uint64_t key)
{
	map_put(set, key, set);
}

static int fail_to_write(struct error *err)
{
	int cause = errno;

	if (cause == ECANCELED)
		return fail(err, "gave up on the output, as its reader has stalled");
	error_format_errno(err, "cannot write the trace");
	if (cause == ENOSPC || cause == EDQUOT)
		error_append(err, "; free some space or choose another place with -o");
	if (cause == EFBIG)
		error_append(err, "; raise 'ulimit -f', or end in time with --max-size");
	return -1;
}

static void send(struct ktr_writer *writer)
{
	for (size_t i = 0; i < COUNT_OF(writer->outlets) && !writer->failed; i++)
		if (outlet_write(&writer->outlets[i], buf_bytes(&writer->out)))
			writer->failed = fail_to_write(&writer->failure);
	if (!writer->failed)
		writer->size += writer->out.len;
	writer->out.len = 0;
}

/* Whether size more bytes can be written, and the file then still be closed. Sets errno if not. */
static bool has_room(struct ktr_writer *writer, size_t size, size_t new_names)
{
	size_t names = new_names + writer->symbols_wanted.len + writer->strings_wanted.len +
		       writer->user_uses.list.len;
	size_t closing = CLOSING_ROOM + writer->index.len + CLOSING_ROOM_PER_NAME * names +
			 CLOSING_ROOM_PER_CPU * (size_t)writer->trace->cpu_count;

	errno = writer->refusal;
	return !writer->refusal &&
	       !(writer->holds_room &&
		 outlet_hold_room(writer->outlets, writer->out.len + size, closing));
}

/* Every later chunk is refused too, so that each CPU's events end at one place. */
static int refuse_and_unlock(struct ktr_writer *writer, struct error *err)
{
	int cause = writer->refusal = errno;

	pthread_mutex_unlock(&writer->lock);
	errno = cause;
	return fail_to_write(err);
}

static uint64_t position(const struct ktr_writer *writer)
{
	return writer->size + writer->out.len;
}

static void put_index(struct ktr_writer *writer)
{
	struct buf summary = {}, body = {};
	struct bytes entries = buf_bytes(&writer->index);

	wire_put_varint(&summary, writer->last_index);
	chunk_compress(writer->zstd, &entries, 1, &body);
	writer->last_index = position(writer);
	chunk_put(&writer->out, CHUNK_INDEX, buf_bytes(&summary), buf_bytes(&body));
	writer->index.len = 0;
	buf_free(&summary);
	buf_free(&body);
}

static void put_chunk(struct ktr_writer *writer, enum chunk_kind kind, struct bytes summary,
		      struct bytes body)
{
	buf_putc(&writer->index, (char)kind);
	wire_put_varint(&writer->index, position(writer));
	wire_put_bytes(&writer->index, summary);
	chunk_put(&writer->out, kind, summary, body);
	if (writer->index.len >= INDEX_PART_SIZE)
		put_index(writer);
}

/* Makes what the table holds a chunk, and empties it. */
static void put_table(struct ktr_writer *writer, enum chunk_kind kind, struct buf *table)
{
	struct bytes content = buf_bytes(table);
	struct buf body = {};

	if (content.len) {
		chunk_compress(writer->zstd, &content, 1, &body);
		put_chunk(writer, kind, (struct bytes){}, buf_bytes(&body));
	}
	buf_free(&body);
	buf_free(table);
}

static int send_and_unlock(struct ktr_writer *writer, struct error *err)
{
	send(writer);

	bool failed = writer->failed;

	if (failed)
		*err = writer->failure;
	pthread_mutex_unlock(&writer->lock);
	return failed ? -1 : 0;
}

static void put_meta(struct ktr_writer *writer, const json_t *meta)
{
	char *text = mem_check(json_dumps(meta, JSON_COMPACT));
	struct buf table = {};

	buf_puts(&table, text);
	put_table(writer, CHUNK_META, &table);
	free(text);
}

struct ktr_writer *ktr_writer_open(struct trace *trace, int fd, int second_fd,
				   const struct ktr_writer_calls *calls, struct error *err)
{
	struct ktr_writer *writer = mem_new(struct ktr_writer);

	writer->trace = trace;
	writer->calls = *calls;
	writer->outlets[0] = outlet_of(fd);
	writer->outlets[1] = outlet_of(second_fd);
	writer->zstd = mem_check(ZSTD_createCCtx());
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, TABLE_ZSTD_LEVEL);
	set_add(&writer->formats_written, GAP_TYPE_ID);
	pthread_mutex_init(&writer->lock, nullptr);
	pthread_mutex_lock(&writer->lock);
	ktr_put_head(&writer->out, &(struct ktr_head){ trace->long_size, trace->big_endian });
	put_meta(writer, trace->meta);
	if (!send_and_unlock(writer, err))
		return writer;
	ktr_writer_free(writer);
	return nullptr;
}

void ktr_writer_free(struct ktr_writer *writer)
{
	if (!writer)
		return;
	pthread_mutex_destroy(&writer->lock);
	ZSTD_freeCCtx(writer->zstd);
	buf_free(&writer->out);
	buf_free(&writer->index);
	map_free(&writer->formats_written);
	map_free_values(&writer->counts, free);
	map_free(&writer->symbols_wanted);
	map_free(&writer->strings_wanted);
	user_uses_free(&writer->user_uses);
	map_free(&writer->symbols_written);
	map_free(&writer->strings_written);
	free(writer);
}

void ktr_writer_give_up_at(struct ktr_writer *writer, int fd)
{
	pthread_mutex_lock(&writer->lock);
	writer->outlets[0].give_up_fd = fd;
	pthread_mutex_unlock(&writer->lock);
}

int ktr_writer_hold_room(struct ktr_writer *writer, struct error *err)
{
	pthread_mutex_lock(&writer->lock);
	writer->holds_room = true;
	return has_room(writer, 0, 0) ? send_and_unlock(writer, err)
				      : refuse_and_unlock(writer, err);
}

void ktr_writer_begin_closing(struct ktr_writer *writer)
{
	pthread_mutex_lock(&writer->lock);
	writer->holds_room = false;
	writer->refusal = 0;
	pthread_mutex_unlock(&writer->lock);
}

static const struct event_type *find_type(void *context, uint16_t id)
{
	struct ktr_writer *writer = context;

	pthread_mutex_lock(&writer->lock);

	const struct event_type *type = trace_type(writer->trace, id);

	pthread_mutex_unlock(&writer->lock);
	return type;
}

static void name_tasks(void *context, struct encoder *encoder, const int32_t *pids, size_t count,
		       uint64_t last_ts)
{
	const struct ktr_writer *writer = context;

	writer->calls.name_tasks(writer->calls.context, encoder, pids, count, last_ts);
}

static void put_formats(struct ktr_writer *writer, const struct encoded_chunk *chunk)
{
	struct buf table = {};

	vec_for_each(type, &chunk->types) {
		if (map_get(&writer->formats_written, (*type)->id))
			continue;
		set_add(&writer->formats_written, (*type)->id);
		wire_put_bytes(&table, bytes_of((*type)->system));
		wire_put_bytes(&table, bytes_of((*type)->text));
		if (table.len >= TABLE_PART_SIZE)
			put_table(writer, CHUNK_FORMATS, &table);
	}
	put_table(writer, CHUNK_FORMATS, &table);
}

static void count_records(struct ktr_writer *writer, const struct encoded_chunk *chunk)
{
	struct events_summary summary = {};

	events_summary_parse(chunk->summary, &summary);
	for (struct wire types = wire_over(summary.types); wire_left(&types) && !types.bad;) {
		uint64_t *count = map_obtain(&writer->counts, wire_varint(&types), sizeof(*count));

		*count += wire_varint(&types);
	}
}

/* No less than the chunk and its new formats will take. */
static size_t size_with_formats(const struct ktr_writer *writer, const struct encoded_chunk *chunk)
{
	size_t size = CHUNK_HEAD_SIZE + chunk->summary.len + chunk->body.len;

	vec_for_each(type, &chunk->types)
		if (!map_get(&writer->formats_written, (*type)->id))
			size += strlen((*type)->text);
	return size;
}

/* Its events are in the file already: it is left out if it does not fit, and a failed write is
 * for the next call to find. */
static void put_rare(struct ktr_writer *writer, const struct encoded_chunk *chunk)
{
	pthread_mutex_lock(&writer->lock);
	if (has_room(writer, CHUNK_HEAD_SIZE + chunk->summary.len + chunk->body.len, 0)) {
		put_chunk(writer, CHUNK_RARE, chunk->summary, chunk->body);
		send(writer);
	}
	pthread_mutex_unlock(&writer->lock);
}

int ktr_writer_flush(struct ktr_writer *writer, struct encoder *encoder, struct lane *lane,
		     struct error *err)
{
	if (!lane->rows.len)
		return 0;
	pthread_mutex_lock(&writer->lock);
	user_uses_collect(&writer->user_uses, writer->trace, lane);
	pthread_mutex_unlock(&writer->lock);

	const struct encoder_calls calls = { find_type, name_tasks, writer };
	const struct encoded_chunk *chunk = encoder_run(encoder, lane, &calls);

	pthread_mutex_lock(&writer->lock);
	if (!has_room(writer, size_with_formats(writer, chunk),
		      chunk->symbols.len + chunk->strings.len))
		return refuse_and_unlock(writer, err);
	put_formats(writer, chunk);
	count_records(writer, chunk);
	put_chunk(writer, CHUNK_EVENTS, chunk->summary, chunk->body);
	vec_for_each(address, &chunk->symbols)
		set_add(&writer->symbols_wanted, *address);
	vec_for_each(address, &chunk->strings)
		set_add(&writer->strings_wanted, *address);
	if (send_and_unlock(writer, err))
		return -1;
	lane->kept += chunk->kept;
	lane->lost += chunk->lost;
	if ((chunk = encoder_run_rare(encoder, &calls)))
		put_rare(writer, chunk);
	return 0;
}

static void put_table_locked(struct ktr_writer *writer, enum chunk_kind kind, struct buf *table)
{
	pthread_mutex_lock(&writer->lock);
	put_table(writer, kind, table);
	pthread_mutex_unlock(&writer->lock);
}

static int by_pointer(const void *a, const void *b)
{
	return COMPARE(*(const struct symbol *const *)a, *(const struct symbol *const *)b);
}

static void put_symbols(struct ktr_writer *writer, const struct map *wanted)
{
	const struct symbols *symbols = &writer->trace->symbols;
	VEC(const struct symbol *) found = {};
	struct buf table = {};
	uint64_t end = 0;

	map_for_each(entry, wanted) {
		const struct symbol *symbol = symbols_find(symbols, entry->key, UINT64_MAX);

		/* Every name that the address has had since the last mark. */
		while (symbol) {
			if (!map_get(&writer->symbols_written, symbol->address ^ symbol->since)) {
				set_add(&writer->symbols_written, symbol->address ^ symbol->since);
				vec_push(&found, symbol);
			}
			symbol = symbol->since > writer->last_mark
					 ? symbols_find(symbols, entry->key, symbol->since - 1)
					 : nullptr;
		}
	}
	vec_sort(&found, by_pointer);
	vec_for_each(symbol, &found) {
		wire_put_varint(&table, zigzag((int64_t)((*symbol)->address - end)));
		wire_put_varint(&table, (*symbol)->size);
		wire_put_varint(&table, (*symbol)->since);
		wire_put_bytes(&table, bytes_of((*symbol)->module));
		wire_put_bytes(&table, bytes_of((*symbol)->name));
		end = (*symbol)->address + (*symbol)->size;
		if (table.len >= TABLE_PART_SIZE) {
			put_table_locked(writer, CHUNK_SYMBOLS, &table);
			end = 0;
		}
	}
	put_table_locked(writer, CHUNK_SYMBOLS, &table);
	vec_free(&found);
}

static void put_strings(struct ktr_writer *writer, const struct map *wanted)
{
	struct buf table = {};

	map_for_each(entry, wanted) {
		const char *text = map_get(&writer->trace->strings, entry->key);

		if (!text || map_get(&writer->strings_written, entry->key))
			continue;
		set_add(&writer->strings_written, entry->key);
		wire_put_varint(&table, entry->key);
		wire_put_bytes(&table, bytes_of(text));
		if (table.len >= TABLE_PART_SIZE)
			put_table_locked(writer, CHUNK_STRINGS, &table);
	}
	put_table_locked(writer, CHUNK_STRINGS, &table);
}

static void put_user_names(struct ktr_writer *writer, struct user_uses *uses)
{
	struct user_names *names = &writer->trace->user_names;
	struct buf table = {};

	user_uses_resolve(uses, names, writer->last_mark);
	vec_for_each(use, &uses->list) {
		user_uses_put(names, use, &table);
		if (table.len >= TABLE_PART_SIZE)
			put_table_locked(writer, CHUNK_USER_NAMES, &table);
	}
	put_table_locked(writer, CHUNK_USER_NAMES, &table);
	user_uses_free(uses);
}

int ktr_writer_mark(struct ktr_writer *writer, uint64_t settled, const struct clock_pair *pair,
		    struct error *err)
{
	struct buf summary = {};

	pthread_mutex_lock(&writer->lock);

	struct map symbols = writer->symbols_wanted, strings = writer->strings_wanted;
	struct user_uses uses = writer->user_uses;

	writer->symbols_wanted = writer->strings_wanted = (struct map){};
	writer->user_uses = (struct user_uses){};
	pthread_mutex_unlock(&writer->lock);

	/* Reading the kernel's tables is slow, so the drain goes on meanwhile. */
	if (symbols.len && writer->calls.load_symbols)
		writer->calls.load_symbols(writer->calls.context);
	if (strings.len && writer->calls.load_strings)
		writer->calls.load_strings(writer->calls.context);
	put_symbols(writer, &symbols);
	put_strings(writer, &strings);
	put_user_names(writer, &uses);
	map_free(&symbols);
	map_free(&strings);
	writer->last_mark = settled;

	wire_put_varint(&summary, settled);
	if (pair) {
		wire_put_varint(&summary, pair->ts);
		wire_put_varint(&summary, pair->wall);
	}
	pthread_mutex_lock(&writer->lock);
	put_chunk(writer, CHUNK_MARK, buf_bytes(&summary), (struct bytes){});
	buf_free(&summary);
	return send_and_unlock(writer, err);
}

int ktr_writer_finish(struct ktr_writer *writer, const json_t *meta, struct error *err)
{
	uint8_t tail[TAIL_SUMMARY_SIZE];

	pthread_mutex_lock(&writer->lock);
	if (meta)
		put_meta(writer, meta);
	put_index(writer);
	store_le(tail, 8, writer->last_index);
	store_le(tail + 8, 8, position(writer));
	chunk_put(&writer->out, CHUNK_TAIL, (struct bytes){ tail, sizeof(tail) }, (struct bytes){});
	send(writer);
	/* If this fails, a few blocks stay allocated past the end. */
	outlet_release_room(writer->outlets);
	return send_and_unlock(writer, err);
}

uint64_t ktr_writer_count(struct ktr_writer *writer, uint16_t type_id)
{
	pthread_mutex_lock(&writer->lock);

	const uint64_t *known = map_get(&writer->counts, type_id);
	uint64_t count = known ? *known : 0;

	pthread_mutex_unlock(&writer->lock);
	return count;
}

uint64_t ktr_writer_size(struct ktr_writer *writer)
{
	return writer->size;
}

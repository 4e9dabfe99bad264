#include "lib/trace/ktr/tables.h"

#include <inttypes.h>
#include <limits.h>

#define META_LIMIT (1 << 20)
/* For each byte of text. "[]," makes an array of 120 bytes. */
#define META_COST 40
#define USER_NAME_LIMIT (1 << 23)
/* A long recording may have any number of user names, but not many for its size. */
#define USER_NAMES_IN_ANY_FILE (1 << 20)
#define USER_NAMES_PER_BYTE 4
#define BYTES_PER_USER_NAME 64

static struct trace *trace_of(const struct catalog *catalog)
{
	return catalog->source->traces.items[0];
}

static bool read_meta(struct catalog *catalog, struct wire *in)
{
	struct trace *trace = trace_of(catalog);
	struct bytes text = wire_take(in, wire_left(in));
	json_t *meta = text.len <= META_LIMIT && trace_spend(trace, META_COST * text.len)
			       ? json_loadb((const char *)text.data, text.len, 0, nullptr)
			       : nullptr;
	bool sound = !json_object_update(trace->meta, meta);
	json_int_t cpus = json_integer_value(json_object_get(trace->meta, "cpu_count"));

	trace->cpu_count = MAX(trace->cpu_count, CLAMP(cpus, 0, CPU_LIMIT));
	trace->counts_ns = !json_is_false(json_object_get(trace->meta, "clock_counts_ns"));
	json_decref(meta);
	return sound;
}

static bool read_format(struct catalog *catalog, struct wire *in)
{
	struct bytes system = wire_bytes(in), text = wire_bytes(in);
	char *name = mem_dup(system.data, MIN(system.len, NAME_MAX));
	struct error ignored;
	bool sound = trace_declare(trace_of(catalog), name, text, &ignored);

	free(name);
	return sound;
}

static bool read_symbols(struct catalog *catalog, struct wire *in)
{
	struct trace *trace = trace_of(catalog);
	uint64_t end = 0;

	while (wire_left(in) && !in->bad && trace_spend(trace, SYMBOL_COST)) {
		uint64_t address = end + unzigzag(wire_varint(in));
		uint64_t size = wire_varint(in), since = wire_varint(in);
		struct bytes module = wire_bytes(in), name = wire_bytes(in);

		symbols_add(&trace->symbols, address, size, since, name, module);
		end = address + size;
	}
	return true;
}

static bool read_string(struct catalog *catalog, struct wire *in)
{
	uint64_t address = wire_varint(in);

	trace_add_string(trace_of(catalog), address, wire_bytes(in));
	return true;
}

static bool count_user_names(struct catalog *catalog, uint64_t count)
{
	catalog->user_names += count;
	return catalog->user_names <=
		       USER_NAMES_IN_ANY_FILE + USER_NAMES_PER_BYTE * catalog->source->bytes ||
	       trace_spend(trace_of(catalog), SIZE_MAX);
}

static bool read_user_name(struct catalog *catalog, struct wire *in)
{
	struct user_names *names = &trace_of(catalog)->user_names;
	size_t weight = names->weight;
	uint64_t owner = wire_varint(in), since = wire_varint(in), address = wire_varint(in);
	struct bytes file = wire_bytes(in), function = wire_bytes(in);
	uint64_t offset = wire_varint(in);

	if (in->bad || names->weight >= USER_NAME_LIMIT)
		return false;

	struct user_epoch *epoch = user_names_epoch(names, (int32_t)owner, since);

	if (address)
		user_names_add(names, epoch, address, file, function, offset);
	return count_user_names(catalog, MAX(names->weight - weight, 1));
}

static const struct table {
	enum chunk_kind kind;
	bool (*read_some)(struct catalog *catalog, struct wire *in);
	const char *content;
} tables[] = {
	{ CHUNK_META, read_meta, "facts about the recording" },
	{ CHUNK_FORMATS, read_format, "event formats" },
	{ CHUNK_SYMBOLS, read_symbols, "symbols" },
	{ CHUNK_STRINGS, read_string, "kernel strings" },
	{ CHUNK_USER_NAMES, read_user_name, "names of user functions" },
};

static const struct table *find_table(enum chunk_kind kind)
{
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		if (tables[i].kind == kind)
			return &tables[i];
	return nullptr;
}

bool ktr_is_table(uint8_t kind)
{
	return find_table(kind);
}

void ktr_read_table(struct catalog *catalog, const struct chunk *chunk)
{
	struct trace *trace = trace_of(catalog);
	const struct table *table = find_table(chunk->kind);
	struct wire body = wire_over(chunk->body);
	struct buf content = {};

	struct wire start = body;
	size_t len = chunk->body_is_sound ? wire_bounded(&start, CHUNK_BODY_LIMIT) : 0;
	bool sound = chunk->body_is_sound &&
		     (chunk->kind == CHUNK_USER_NAMES
			      ? count_user_names(catalog, len / BYTES_PER_USER_NAME)
			      : trace_spend(trace, len)) &&
		     chunk_decompress(catalog->zstd, &body, &content);
	struct wire in = wire_over(buf_bytes(&content));

	while (sound && wire_left(&in))
		sound = table->read_some(catalog, &in) && !in.bad && trace_spend(trace, 0);
	/* An epoch that is missed would leave the names of the one before in force. */
	if (!sound && chunk->kind == CHUNK_USER_NAMES)
		user_names_clear(&trace->user_names);
	if (!sound)
		source_damage(catalog->source, "some %s, at byte %" PRIu64 ", are damaged",
			      table->content, chunk->offset);
	buf_free(&content);
}

#include "lib/trace/redact/disguise.h"

#include <ctype.h>
#include <nettle/sha2.h>

#include "lib/base/digits.h"

#define TOKEN_SIZE 10
/* The rest of a longer path is one part, so that a record cannot grow much. */
#define PART_LIMIT 16

/* Stand-ins lie where no kernel has its text, so nobody mistakes them for the real thing. */
struct address_space {
	uint64_t lowest;
	uint64_t highest; /* above it are small negative numbers, and fixed mappings */
	uint64_t kernel, kernel_reach;
	uint64_t modules;
	uint64_t objects, object_mask;
};

static const struct address_space space_64 = {
	.lowest = 0xf000000000000000,
	.highest = 0xffffffffff000000,
	.kernel = 0xfa00000010000000,
	.kernel_reach = 0x10000000,
	.modules = 0xfa00000020000000,
	.objects = 0xfc00000000000000,
	.object_mask = 0x00ffffffffffffff,
};

static const struct address_space space_32 = {
	.lowest = 0xbf000000,
	.highest = 0xfff00000,
	.kernel = 0xd4000000,
	.kernel_reach = 0x4000000,
	.modules = 0xd8000000,
	.objects = 0xe0000000,
	.object_mask = 0x0fffffff,
};

/* Cryptographic, since a kernel has few possible bases and a fast hash can be run backwards. */
static uint64_t keyed_hash(const struct disguise *self, uint64_t salt, struct bytes data)
{
	struct sha256_ctx state;
	uint8_t digest[SHA256_DIGEST_SIZE];

	sha256_init(&state);
	sha256_update(&state, sizeof(self->key), self->key);
	sha256_update(&state, sizeof(salt), (const uint8_t *)&salt);
	if (data.len)
		sha256_update(&state, data.len, data.data);
	sha256_digest(&state, sizeof(digest), digest);
	return load_le(digest, 8);
}

/* PowerPC, MIPS and LoongArch kernels start lower, as do 32-bit ones with another split. */
static uint64_t lowest_address(const struct trace *trace)
{
	static const char *const low_machines[] = { "ppc", "mips", "loongarch" };
	const uint64_t module_room = 16 << 20;
	bool wide = trace->long_size == 8;
	uint64_t lowest = wide ? space_64.lowest : space_32.lowest;
	uint64_t half = wide ? 1ULL << 63 : 1ULL << 31;

	for (size_t i = 0; i < COUNT_OF(low_machines); i++)
		if (strstr(trace_meta(trace, "machine"), low_machines[i]))
			lowest = half;
	vec_for_each(symbol, &symbols_all(&trace->symbols)->list) {
		if (wide && symbol->address >= half)
			return symbol->address < lowest ? half : lowest;
		if (!wide && symbol->address >= half / 2 && !*symbol->module)
			return MIN(lowest, (symbol->address & 0xf0000000) - module_room);
	}
	/* Nothing says which split this kernel has. */
	return wide ? lowest : half - module_room;
}

struct disguise *disguise_new(const struct trace *original, const uint8_t key[DISGUISE_KEY_SIZE])
{
	struct disguise *self = mem_new(struct disguise);

	memcpy(self->key, key, sizeof(self->key));
	self->original = original;
	self->space = original->long_size == 8 ? &space_64 : &space_32;
	self->lowest = lowest_address(original);

	const struct symbol *start = symbols_find_name(&original->symbols, "_stext");

	self->text_start =
		start ? start->address : strtoull(trace_meta(original, "stext"), nullptr, 16);
	return self;
}

void disguise_free(struct disguise *self)
{
	map_free(&self->module_places);
	free(self);
}

/*
 * Distances within the kernel proper are the same at every boot, so they stay. Those from it to a
 * module would give its base away, so each symbol of a module gets a place of its own.
 */
uint64_t disguise_symbol(struct disguise *self, const struct symbol *symbol)
{
	const struct address_space *space = self->space;

	if (symbol->address < self->lowest)
		return symbol->address;
	if (!*symbol->module) {
		if (!self->anchor)
			self->anchor = symbol->address;
		if (symbol->address - self->anchor + space->kernel_reach < 2 * space->kernel_reach)
			return space->kernel + (symbol->address - self->anchor);
	}

	uint64_t key = symbol->address ^ symbol->since * 0x9e3779b97f4a7c15;
	uintptr_t place = (uintptr_t)map_get(&self->module_places, key);

	if (!place) {
		place = self->module_bytes + 1;
		self->module_bytes += MIN(symbol->size, space->kernel_reach);
		map_put(&self->module_places, key, (void *)place); /* NOLINT(*-int-to-ptr) */
	}
	return space->modules + place - 1;
}

static uint64_t hash_of_address(struct disguise *self, uint64_t address)
{
	size_t slot = hash_number(address) % DISGUISE_CACHE_SIZE;

	if (self->cache[slot].address != address) {
		self->cache[slot].address = address;
		self->cache[slot].hash = keyed_hash(self, address, (struct bytes){});
	}
	return self->cache[slot].hash;
}

uint64_t disguise_word(struct disguise *self, uint64_t value, uint64_t ts)
{
	const struct address_space *space = self->space;

	if (value < self->lowest || value >= space->highest)
		return value;

	/* A string's stand-in is a key of the table, so it may not change when symbols arrive. */
	bool is_string = map_get(&self->original->strings, value);
	const struct symbol *symbol =
		is_string ? nullptr : symbols_find(&self->original->symbols, value, ts);
	uint64_t zeroes = ~value & (space == &space_64 ? UINT64_MAX : UINT32_MAX);

	if (symbol)
		return disguise_symbol(self, symbol) + (value - symbol->address);
	/* Ones and then zeroes: a mask. */
	if (!is_string && !(zeroes & (zeroes + 1)))
		return value;
	return space->objects | (hash_of_address(self, value) & space->object_mask);
}

uint32_t disguise_half_word(struct disguise *self, uint32_t value, uint64_t ts)
{
	uint64_t whole = (self->anchor & ~(uint64_t)UINT32_MAX) | value;

	if (symbols_find(&self->original->symbols, whole, ts))
		return disguise_word(self, whole, ts);
	return value >> 31 ? disguise_word(self, sign_extend(value, 4), ts) : value;
}

uint64_t disguise_text_start(struct disguise *self)
{
	return disguise_symbol(self, &(struct symbol){ self->text_start, .module = "" });
}

/* For "no caller" the kernel stores the distance to address 0, which is its base. */
uint32_t disguise_text_offset(struct disguise *self, uint32_t offset, uint64_t ts)
{
	uint64_t address = self->text_start + sign_extend(offset, 4), other = 0;

	if (self->text_start && symbols_find(&self->original->symbols, address, ts))
		other = disguise_word(self, address, ts);
	return other - disguise_text_start(self);
}

void disguise_bytes(const struct disguise *self, uint8_t *data, size_t len)
{
	while (len && !data[len - 1])
		len--;

	uint64_t seed = keyed_hash(self, 1, (struct bytes){ data, len });

	for (size_t at = 0; at < len; at += 8) {
		uint64_t noise = keyed_hash(self, seed + at, (struct bytes){});

		memcpy(data + at, &noise, MIN(len - at, 8));
	}
}

/* Letters only, and no vowels: never a number, a word or a formula. */
static void put_token(const struct disguise *self, struct buf *out, struct bytes text)
{
	static const char letters[] = "bcdfghjklmnpqrstvwxz";
	uint64_t hash = keyed_hash(self, 2, text);

	for (int i = 0; i < TOKEN_SIZE; i++, hash /= sizeof(letters) - 1)
		buf_putc(out, letters[hash % (sizeof(letters) - 1)]);
}

void disguise_text(const struct disguise *self, struct buf *out, struct bytes text)
{
	size_t start = 0;

	for (size_t at = 0, parts = 1; at <= text.len; at++) {
		bool splits = at < text.len && (text.data[at] == '/' || text.data[at] == '|');

		if (at < text.len && !(splits && parts < PART_LIMIT))
			continue;

		struct bytes part = { text.data + start, at - start };

		if (part.len > 2 || (part.len && memcmp(part.data, "..", part.len) != 0))
			put_token(self, out, part);
		else
			buf_put(out, part.data, part.len);
		if (splits)
			buf_putc(out, (char)text.data[at]);
		start = at + 1;
		parts++;
	}
}

/* Nine digits hold any pid, and no address. */
#define FRAME_DIGITS 9

void disguise_marker(const struct disguise *self, struct buf *out, struct bytes text)
{
	const uint8_t *data = text.data;
	size_t head = 0, end = bytes_without_newline(text).len, tail = end;

	if (end == 1 && data[0] == 'E')
		head = 1;
	if (end > 2 && data[1] == '|' && strchr("BECSFI", data[0])) {
		for (head = 2; head < MIN(end, 2 + FRAME_DIGITS) && isdigit(data[head]);)
			head++;
		if (head < end && data[head] != '|')
			head = 0;
	}
	/* A counter's value, or the cookie that pairs the ends of a span. */
	if (head && strchr("CSF", data[0])) {
		while (tail > head && end - tail < FRAME_DIGITS && isdigit(data[tail - 1]))
			tail--;
		tail = tail > head + 1 && data[tail - 1] == '|' ? tail - 1 : end;
	}
	buf_put(out, data, head);
	disguise_text(self, out, (struct bytes){ data + head, tail - head });
	buf_put(out, data + tail, text.len - tail);
}

void disguise_host(const struct disguise *self, struct buf *out, const char *host)
{
	buf_puts(out, "host-");
	put_token(self, out, bytes_of(host));
}

void disguise_addresses(struct disguise *self, struct buf *out, struct bytes text)
{
	size_t width = 2 * self->original->long_size;

	for (size_t at = 0; at < text.len;) {
		uint64_t value = 0;
		size_t len = 0;

		for (; at + len < text.len && isxdigit(text.data[at + len]); len++)
			value = value << 4 |
				((text.data[at + len] & 15) + (text.data[at + len] > '9' ? 9 : 0));

		/* With eight digits, a flag's value looks like an address. */
		bool is_address =
			len == width &&
			(width == 16 || symbols_find(&self->original->symbols, value, UINT64_MAX));
		uint64_t other = is_address ? disguise_word(self, value, UINT64_MAX) : value;

		len = MAX(len, 1);
		if (other != value)
			buf_put_hex(out, other);
		else
			buf_put(out, text.data + at, len);
		at += len;
	}
}

/* As a word of its own; or as the end of a task's name, which is cut to 15 bytes. */
static bool holds_host(const struct disguise *self, struct bytes text)
{
	const char *host = trace_meta(self->original, "host");
	size_t host_len = strcspn(host, ".");

	for (size_t at = 0; host_len && at < text.len; at++) {
		size_t left = text.len - at;
		size_t len = text.len == COMM_SIZE - 1 && left > 5 ? MIN(host_len, left) : host_len;

		if (len <= left && (!at || !isalnum(text.data[at - 1])) &&
		    !strncasecmp((const char *)text.data + at, host, len) &&
		    (len == left || !isalnum(text.data[at + len])))
			return true;
	}
	return false;
}

void disguise_name(struct disguise *self, struct buf *out, struct bytes text)
{
	if ((text.len && text.data[0] == '/') || holds_host(self, text))
		disguise_text(self, out, text);
	else
		disguise_addresses(self, out, text);
}

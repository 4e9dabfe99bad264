#include "lib/trace/user_names.h"

#include "lib/base/escape.h"
#include "lib/base/search.h"

#define TEXT_LIMIT 1023
#define EPOCH_WEIGHT 8
#define MOVES_PER_WEIGHT 64
#define BYTES_PER_WEIGHT 32

/* A name is stored as the number of its text, with these bits below it. */
enum {
	PRESENT = 1,
	SAVED = 2,
	NUMBER_SHIFT = 2
};

struct user_epoch *user_epoch_at(const struct user_epochs *epochs, uint64_t ts)
{
	size_t count = epochs ? vec_count_up_to(epochs, since, ts) : 0;

	return count ? &epochs->items[count - 1] : nullptr;
}

struct user_epoch *user_names_epoch(struct user_names *names, int32_t owner, uint64_t since)
{
	struct user_epochs *epochs = map_obtain(&names->owners, (uint32_t)owner, sizeof(*epochs));
	size_t at = vec_count_up_to(epochs, since, since), later = epochs->len - at;

	if (at && epochs->items[at - 1].since == since)
		return &epochs->items[at - 1];
	vec_push(epochs, (struct user_epoch){});
	memmove(epochs->items + at + 1, epochs->items + at, later * sizeof(*epochs->items));
	epochs->items[at] = (struct user_epoch){ .since = since };
	names->weight += EPOCH_WEIGHT + later / MOVES_PER_WEIGHT;
	return &epochs->items[at];
}

static void put_text(struct buf *out, struct bytes text)
{
	escape_terminal(out, (struct bytes){ text.data, MIN(text.len, TEXT_LIMIT) });
	buf_putc(out, 0);
}

void user_names_add(struct user_names *names, struct user_epoch *epoch, uint64_t address,
		    struct bytes file, struct bytes function, uint64_t offset)
{
	size_t stored = names->texts.store.len;
	struct buf text = {};

	if (map_get(&epoch->names, address))
		return;
	buf_put(&text, &offset, sizeof(offset));
	put_text(&text, file);
	put_text(&text, function);

	uintptr_t number = intern_add(&names->texts, text.data, text.len);

	map_put(&epoch->names, address, (void *)(number << NUMBER_SHIFT | PRESENT));
	names->weight += 1 + (names->texts.store.len - stored) / BYTES_PER_WEIGHT;
	buf_free(&text);
}

static void unpack(const struct user_names *names, uintptr_t value, struct user_name *name)
{
	const uint8_t *text = intern_get(&names->texts, value >> NUMBER_SHIFT).data;

	memcpy(&name->offset, text, sizeof(name->offset));
	name->file = (const char *)text + sizeof(name->offset);
	name->function = name->file + strlen(name->file) + 1;
}

bool user_names_find(const struct user_names *names, int32_t owner, uint64_t address, uint64_t ts,
		     struct user_name *name)
{
	const struct user_epoch *epoch =
		user_epoch_at(map_get(&names->owners, (uint32_t)owner), ts);
	uintptr_t value = epoch ? (uintptr_t)map_get(&epoch->names, address) : 0;

	if (value)
		unpack(names, value, name);
	return value;
}

bool user_names_take_unsaved(const struct user_names *names, struct user_epoch *epoch,
			     uint64_t address, struct user_name *name)
{
	uintptr_t value = (uintptr_t)map_get(&epoch->names, address);

	if (!value || value & SAVED)
		return false;
	map_put(&epoch->names, address, (void *)(value | SAVED));
	unpack(names, value, name);
	return true;
}

static void free_epochs(void *value)
{
	struct user_epochs *epochs = value;

	vec_for_each(epoch, epochs)
		map_free(&epoch->names);
	vec_free(epochs);
	free(epochs);
}

void user_names_clear(struct user_names *names)
{
	map_free_values(&names->owners, free_epochs);
	intern_free(&names->texts);
	*names = (struct user_names){ .learn = names->learn, .context = names->context };
}

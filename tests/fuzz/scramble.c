#include "tests/fuzz/scramble.h"

#include "lib/trace/source.h"

#include "tests/support/unit.h"

static uint64_t state;
static int (*read_plain)(struct source *source, struct batch *batch, struct error *err);

/* The linker's --wrap sends every file that is opened through here. */
struct source *__real_instances_split(struct source *source);
struct source *__wrap_instances_split(struct source *source);

void scramble_with(uint64_t seed)
{
	state = seed;
}

static uint64_t extreme(unsigned size)
{
	uint64_t sign = 1ULL << (8 * size - 1), near = random_next(&state) % 3;
	const uint64_t choices[] = { near, -near, sign - near, random_sized(&state) };

	return choices[random_next(&state) % COUNT_OF(choices)];
}

static void scramble_field(const struct event *event)
{
	const struct event_type *type = event->type;
	const struct field *field = &type->fields[random_next(&state) % type->field_count];
	unsigned size =
		field->place == FIELD_FIXED || field->place == FIELD_TAIL ? field->element_size : 4;

	/* The type's id chose the type. */
	if (field->offset >= 2 && field->offset + size <= event->size)
		store_le((uint8_t *)event->data + field->offset, size, extreme(size));
}

static int read_scrambled(struct source *source, struct batch *batch, struct error *err)
{
	int more = read_plain(source, batch, err);
	uint64_t rarity = 1 + random_next(&state) % 20, shift = 0;

	for (struct event *event = batch->events; event < batch->events + batch->len; event++) {
		if (random_next(&state) % (8 * rarity) == 0)
			shift = extreme(8) - (random_next(&state) % 2 ? event->ts : 0);
		event->ts += shift;
		if (random_next(&state) % (8 * rarity) == 0)
			((struct task *)event->task)->pid = (int32_t)extreme(4);
		if (random_next(&state) % rarity == 0 && event->type->field_count)
			scramble_field(event);
	}
	return more;
}

struct source *__wrap_instances_split(struct source *source)
{
	if (state) {
		read_plain = source->read;
		source->read = read_scrambled;
	}
	return __real_instances_split(source);
}

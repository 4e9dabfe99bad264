#include "lib/trace/ktr/user_uses.h"

#include "lib/trace/frames.h"

static void add_use(struct user_uses *uses, const struct event *event, uint64_t address)
{
	const uint64_t key[] = { (uint32_t)frame_owner(event), frame_key(event, address) };
	uint32_t number = intern_add(&uses->keys, key, sizeof(key));

	if (number == uses->list.len)
		vec_push(&uses->list, (struct user_use){ (int32_t)key[0], key[1], event->ts, 0 });

	struct user_use *use = &uses->list.items[number];

	use->first = MIN(use->first, event->ts);
	use->last = MAX(use->last, event->ts);
}

static void add_event(struct user_uses *uses, const struct event *event)
{
	const struct event_type *type = event->type;
	uint64_t frames[STACK_DEPTH_LIMIT];

	if (type->role == ROLE_USER_STACK) {
		for (size_t depth = event_stack(event, frames); depth--;)
			add_use(uses, event, frames[depth]);
		return;
	}
	for (unsigned i = type->common_count; type->system[0] == 'u' && i < type->field_count; i++)
		if (field_is_user_code(type, &type->fields[i]))
			add_use(uses, event, field_number(&type->fields[i], event));
}

void user_uses_collect(struct user_uses *uses, struct trace *trace, const struct lane *lane)
{
	if (!trace->user_names.learn && !trace->user_names.owners.len)
		return;
	vec_for_each(row, &lane->rows) {
		const uint8_t *data = lane_record(lane, row - lane->rows.items);
		const struct event_type *type =
			trace_type(trace, load_number(data, 2, trace_swaps(trace)));

		if (row->size >= type->fixed_size)
			add_event(uses,
				  &(struct event){ row->ts, type, nullptr, data, row->size, 0 });
	}
}

static int by_owner_and_address(const void *left, const void *right)
{
	const struct user_use *a = left, *b = right;

	return a->owner != b->owner ? COMPARE(a->owner, b->owner) : COMPARE(a->address, b->address);
}

void user_uses_resolve(struct user_uses *uses, struct user_names *names, uint64_t settled)
{
	vec_sort(&uses->list, by_owner_and_address);
	if (names->learn)
		names->learn(names->context, uses->list.items, uses->list.len, settled);
}

static void put_entry(struct buf *table, int32_t owner, struct user_epoch *epoch, uint64_t address,
		      const struct user_name *name)
{
	wire_put_varint(table, (uint32_t)owner);
	wire_put_varint(table, epoch->since);
	wire_put_varint(table, address);
	wire_put_bytes(table, bytes_of(name->file));
	wire_put_bytes(table, bytes_of(name->function));
	wire_put_varint(table, name->offset);
	epoch->is_saved = true;
}

void user_uses_put(struct user_names *names, const struct user_use *use, struct buf *table)
{
	const struct user_epochs *epochs = map_get(&names->owners, (uint32_t)use->owner);
	struct user_epoch *last = user_epoch_at(epochs, use->last);
	struct user_name name;

	if (!last)
		return;

	struct user_epoch *first = user_epoch_at(epochs, use->first);

	/* Even an epoch with no names is saved: it ends the one before. */
	for (struct user_epoch *epoch = first ? first : epochs->items; epoch <= last; epoch++) {
		if (user_names_take_unsaved(names, epoch, use->address, &name))
			put_entry(table, use->owner, epoch, use->address, &name);
		else if (!epoch->is_saved)
			put_entry(table, use->owner, epoch, 0, &(struct user_name){ "", "", 0 });
	}
}

void user_uses_free(struct user_uses *uses)
{
	vec_free(&uses->list);
	intern_free(&uses->keys);
}

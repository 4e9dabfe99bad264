#include "lib/trace/frames.h"

bool event_type_is_user_probe(const struct event_type *type)
{
	static const char *const systems[] = { "uprobe", "uretprobe", "usdt" };

	for (size_t i = 0; i < COUNT_OF(systems); i++)
		if (type->system[0] == 'u' &&
		    !strncmp(type->system, systems[i], strlen(systems[i])))
			return true;
	return false;
}

int32_t frame_owner(const struct event *event)
{
	const struct event_type *type = event->type;

	/* A stack begins with the process's id, so threads can share its names. */
	if (type->role == ROLE_USER_STACK && type->common_count < type->field_count &&
	    type->fields[type->common_count].kind == FIELD_NUMBER)
		return (int32_t)field_number(&type->fields[type->common_count], event);
	return (int32_t)load_number(event->data + RECORD_PID_AT, 4, trace_swaps(type->trace));
}

/* Only the first address of a stack or a probe is that of an instruction about to run. */
uint64_t frame_key(const struct event *event, uint64_t address)
{
	const struct event_type *type = event->type;

	for (unsigned i = type->common_count; i < type->field_count; i++) {
		const struct field *field = &type->fields[i];
		struct bytes array = field_bytes(field, event);

		if (field_is_user_code(type, field) && array.len >= field->element_size)
			return address - (address != field_element(field, array, 0));
	}
	return address;
}

bool frame_user_name(const struct event *event, uint64_t address, struct user_name *name)
{
	const struct user_names *names = &event->type->trace->user_names;

	if (!names->owners.len)
		return false;

	uint64_t key = frame_key(event, address);

	if (!user_names_find(names, frame_owner(event), key, event->ts, name))
		return false;
	name->offset += address - key;
	return true;
}

const char *frame_name(const struct event *stack, uint64_t address)
{
	struct user_name name;

	if (stack->type->role == ROLE_USER_STACK || event_type_is_user_probe(stack->type))
		return frame_user_name(stack, address, &name) && *name.function ? name.function
										: nullptr;

	const struct symbol *symbol =
		symbols_find(&stack->type->trace->symbols, address, stack->ts);

	return symbol ? symbol->name : nullptr;
}

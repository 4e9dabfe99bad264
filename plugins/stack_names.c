#include "plugins/stack_names.h"

#include <inttypes.h>
#include <stdio.h>

#include "lib/trace/frames.h"

#define ADDRESS_CACHE_LIMIT 65536

bool frame_is_tracing(const char *name)
{
	static const char *const prefixes[] = { "trace_event_",	   "do_trace_event_",
						"__traceiter_",	   "trace_buffer_",
						"__ftrace_trace",  "ftrace_trace_",
						"__trace_stack",   "stacktrace_trig",
						"event_triggers_", "probe_wakeup" };

	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (!strncmp(name, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

static uint32_t name_frames(struct stack_names *names, const struct event *stack,
			    const uint64_t *addresses, size_t count)
{
	bool is_user = stack->type->role == ROLE_USER_STACK, was_unknown = false;
	uint32_t frames[STACK_DEPTH_LIMIT];
	size_t depth = 0;

	for (size_t i = 0; i < count; i++) {
		const char *name = frame_name(stack, addresses[i]);
		char address[24] = "[unknown]";

		/* Code without frame pointers gives random numbers, which would never repeat. */
		if (name ? !is_user && !depth && frame_is_tracing(name) : is_user && was_unknown)
			continue;
		was_unknown = !name;
		if (!name && !is_user)
			snprintf(address, sizeof(address), "0x%" PRIx64, addresses[i]);
		name = name ? name : address;
		frames[depth++] = intern_add(&names->frames, name, strlen(name));
	}
	return depth ? intern_add(&names->stacks, frames, depth * sizeof(*frames)) + 1 : NO_STACK;
}

uint32_t stack_number(struct stack_names *names, const struct event *stack)
{
	uint64_t key[1 + STACK_DEPTH_LIMIT];
	size_t count = event_stack(stack, key + 1);

	if (stack->type->role == ROLE_USER_STACK || frame_names_vary(stack->type))
		return name_frames(names, stack, key + 1, count);
	if (names->by_address.len == ADDRESS_CACHE_LIMIT) {
		intern_clear(&names->addresses);
		names->by_address.len = 0;
	}
	key[0] = stack->type->serial;

	uint32_t seen = intern_add(&names->addresses, key, (count + 1) * sizeof(*key));

	if (seen == names->by_address.len)
		vec_push(&names->by_address, name_frames(names, stack, key + 1, count));
	return names->by_address.items[seen];
}

struct named_stack stack_of(const struct stack_names *names, uint32_t number)
{
	struct bytes frames = number ? intern_get(&names->stacks, number - 1) : (struct bytes){};

	return (struct named_stack){ (const uint32_t *)frames.data, frames.len / sizeof(uint32_t) };
}

void stack_names_free(struct stack_names *names)
{
	intern_free(&names->frames);
	intern_free(&names->stacks);
	intern_free(&names->addresses);
	vec_free(&names->by_address);
}

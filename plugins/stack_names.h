/* Numbers stacks by the names of their frames, so that equal stacks are kept once. */
#pragma once

#include "lib/trace/function_names.h"

#define NO_STACK 0

/* All zeroes is empty. */
struct stack_names {
	struct intern frames;
	struct intern stacks;	 /* arrays of frames */
	struct intern addresses; /* kernel stacks as they were recorded */
	VEC(uint32_t) by_address;
};

struct named_stack {
	const uint32_t *frames; /* innermost first */
	size_t depth;
};

/* Of a kernel_stack or user_stack event, without the frames of the tracing itself. */
uint32_t stack_number(struct stack_names *names, const struct event *stack);
/* Valid until the next stack_number. */
struct named_stack stack_of(const struct stack_names *names, uint32_t number);
void stack_names_free(struct stack_names *names);

static inline const char *stack_frame_name(const struct stack_names *names, uint32_t frame)
{
	return (const char *)intern_get(&names->frames, frame).data;
}

/* Whether a kernel function at the top of a stack is only there to take the stack. */
bool frame_is_tracing(const char *name);

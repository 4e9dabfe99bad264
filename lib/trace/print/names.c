/* The kernel's names for types and constants, which print formats use but do not define. */
#include "lib/trace/print/parse.h"

#define AS_LONG 255
#define NAME(text) text, sizeof(text) - 1

enum word_role : uint8_t {
	WORD_TYPEDEF,
	WORD_SIZE,
	WORD_INT,
	WORD_LONG,
	WORD_SIGN,
	WORD_BOOL,
	WORD_TAG,
	WORD_QUALIFIER,
};

static const struct type_word {
	const char *name;
	uint8_t len;
	enum word_role role;
	uint8_t size;
	bool is_signed;
} type_words[] = {
	{ NAME("gfp_t"), WORD_TYPEDEF, 4, false },
	{ NAME("unsigned"), WORD_SIGN, 0, false },
	{ NAME("long"), WORD_LONG, 0, true },
	{ NAME("int"), WORD_INT, 0, true },
	{ NAME("void"), WORD_SIZE, 1, false },
	{ NAME("char"), WORD_SIZE, 1, true },
	{ NAME("short"), WORD_SIZE, 2, true },
	{ NAME("signed"), WORD_SIGN, 0, true },
	{ NAME("bool"), WORD_BOOL, 1, false },
	{ NAME("_Bool"), WORD_BOOL, 1, false },
	{ NAME("struct"), WORD_TAG, 0, false },
	{ NAME("union"), WORD_TAG, 0, false },
	{ NAME("enum"), WORD_TAG, 4, false },
	{ NAME("const"), WORD_QUALIFIER, 0, false },
	{ NAME("volatile"), WORD_QUALIFIER, 0, false },
	{ NAME("size_t"), WORD_TYPEDEF, AS_LONG, false },
	{ NAME("ssize_t"), WORD_TYPEDEF, AS_LONG, true },
	{ NAME("uintptr_t"), WORD_TYPEDEF, AS_LONG, false },
	{ NAME("ulong"), WORD_TYPEDEF, AS_LONG, false },
	{ NAME("uint"), WORD_TYPEDEF, 4, false },
	{ NAME("loff_t"), WORD_TYPEDEF, 8, true },
	{ NAME("ktime_t"), WORD_TYPEDEF, 8, true },
	{ NAME("pid_t"), WORD_TYPEDEF, 4, true },
	{ NAME("dev_t"), WORD_TYPEDEF, 4, false },
	{ NAME("fmode_t"), WORD_TYPEDEF, 4, false },
	{ NAME("vm_fault_t"), WORD_TYPEDEF, 4, false },
	{ NAME("vm_flags_t"), WORD_TYPEDEF, AS_LONG, false },
};

/* u8, __s16, uint32_t, __be64 and their like. */
static bool fixed_width_word(struct bytes word, struct type_word *found)
{
	static const char *const bits[] = { "8", "16", "32", "64" };

	take_prefix(&word, "__");
	found->is_signed = take_prefix(&word, "s") || take_prefix(&word, "int");
	if (!found->is_signed && !take_prefix(&word, "uint") && !take_prefix(&word, "u") &&
	    !take_prefix(&word, "le") && !take_prefix(&word, "be"))
		return false;
	for (unsigned i = 0; i < COUNT_OF(bits); i++) {
		if (take_prefix(&word, bits[i])) {
			found->size = 1 << i;
			return !word.len || word_is(word, "_t");
		}
	}
	return false;
}

static bool find_type_word(const struct parser *parser, struct bytes word, struct type_word *found)
{
	if (!word.len || (word.data[0] >= 'A' && word.data[0] <= 'Z'))
		return false;
	for (size_t i = 0; i < COUNT_OF(type_words); i++) {
		*found = type_words[i];
		if (found->len == word.len && !memcmp(found->name, word.data, word.len))
			return true;
	}
	*found = (struct type_word){ .role = WORD_TYPEDEF };
	if (fixed_width_word(word, found))
		return true;
	found->size = 0;
	/* A field of that type gives its size away. */
	for (unsigned i = 0; i < parser->event_type->field_count; i++) {
		const struct field *field = &parser->event_type->fields[i];

		if (field->kind == FIELD_NUMBER && word_is(word, field->c_type)) {
			found->size = field->size;
			found->is_signed = field->is_signed;
			return true;
		}
	}
	return word.len > 2 && !memcmp(word.data + word.len - 2, "_t", 2);
}

static void parse_stars(struct parser *parser, struct c_type *type)
{
	while (parser_accept(parser, '*')) {
		*type = (struct c_type){ parser->long_size, .is_pointer = true,
					 .target_size = type->size,
					 .target_is_signed = type->is_signed };
		if (!strncmp(parser->at, "const", 5) && !is_word_char(parser->at[5]))
			parser_advance(parser, 5);
	}
}

bool parse_type(struct parser *parser, struct c_type *type)
{
	const char *start = parser->at, *before = start;
	struct type_word word;
	unsigned longs = 0;

	*type = C_INT;
	for (; find_type_word(parser, parser_word(parser), &word); before = parser->at) {
		if (word.role == WORD_TAG)
			parser_word(parser);
		if (word.role == WORD_LONG)
			type->size = ++longs == 1 ? parser->long_size : 8;
		else if (word.role == WORD_SIGN)
			type->is_signed = word.is_signed;
		else if (word.role == WORD_SIZE)
			type->size = word.size;
		else if (word.role != WORD_INT && word.role != WORD_QUALIFIER)
			*type = (struct c_type){ word.size == AS_LONG ? parser->long_size
								      : word.size,
						 word.is_signed,
						 .is_bool = word.role == WORD_BOOL };
	}
	parser->at = before;
	if (before == start)
		return false;
	parse_stars(parser, type);
	return true;
}

void constant_named(struct bytes name, struct expr *out)
{
	static const struct value_name constants[] = {
		{ 0, "NULL" },
		{ 0, "false" },
		{ 1, "true" },
		{ 0, "HI_SOFTIRQ" },
		{ 1, "TIMER_SOFTIRQ" },
		{ 2, "NET_TX_SOFTIRQ" },
		{ 3, "NET_RX_SOFTIRQ" },
		{ 4, "BLOCK_SOFTIRQ" },
		{ 5, "BLOCK_IOPOLL_SOFTIRQ" },
		{ 6, "TASKLET_SOFTIRQ" },
		{ 7, "SCHED_SOFTIRQ" },
		{ 8, "HRTIMER_SOFTIRQ" },
		{ 9, "RCU_SOFTIRQ" },
		{ 0, "HRTIMER_MODE_ABS" },
		{ 1, "HRTIMER_MODE_REL" },
		{ 2, "HRTIMER_MODE_ABS_PINNED" },
		{ 3, "HRTIMER_MODE_REL_PINNED" },
		{ 4, "HRTIMER_MODE_ABS_SOFT" },
		{ 5, "HRTIMER_MODE_REL_SOFT" },
		{ 6, "HRTIMER_MODE_ABS_PINNED_SOFT" },
		{ 7, "HRTIMER_MODE_REL_PINNED_SOFT" },
		{ 8, "HRTIMER_MODE_ABS_HARD" },
		{ 9, "HRTIMER_MODE_REL_HARD" },
		{ 10, "HRTIMER_MODE_ABS_PINNED_HARD" },
		{ 11, "HRTIMER_MODE_REL_PINNED_HARD" },
		{ 0, "IOPRIO_CLASS_NONE" },
		{ 1, "IOPRIO_CLASS_RT" },
		{ 2, "IOPRIO_CLASS_BE" },
		{ 3, "IOPRIO_CLASS_IDLE" },
		{ 7, "IOPRIO_CLASS_INVALID" },
		{ 1, "TCP_ESTABLISHED" },
		{ 2, "TCP_SYN_SENT" },
		{ 3, "TCP_SYN_RECV" },
		{ 4, "TCP_FIN_WAIT1" },
		{ 5, "TCP_FIN_WAIT2" },
		{ 6, "TCP_TIME_WAIT" },
		{ 7, "TCP_CLOSE" },
		{ 8, "TCP_CLOSE_WAIT" },
		{ 9, "TCP_LAST_ACK" },
		{ 10, "TCP_LISTEN" },
		{ 11, "TCP_CLOSING" },
		{ 12, "TCP_NEW_SYN_RECV" },
	};

	*out = (struct expr){};
	for (size_t i = 0; i < COUNT_OF(constants); i++)
		if (word_is(name, constants[i].name))
			expr_constant(out, constants[i].value, C_INT);
}

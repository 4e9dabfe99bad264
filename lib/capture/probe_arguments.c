#include "lib/capture/probe_arguments.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#define SET_FETCH(operand, ...) snprintf((operand)->fetch, sizeof((operand)->fetch), __VA_ARGS__)

static const struct convention {
	unsigned machine;
	unsigned word;
	unsigned first_slot; /* 1 where a call pushes the return address */
	unsigned register_count;
	const char *registers[8];
} conventions[] = {
	{ EM_X86_64, 8, 1, 6, { "di", "si", "dx", "cx", "r8", "r9" } },
	{ EM_386, 4, 1, 0, {} },
	{ EM_AARCH64, 8, 0, 8, { "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7" } },
	{ EM_ARM, 4, 0, 4, { "r0", "r1", "r2", "r3" } },
};

void operands_of_call(unsigned machine, unsigned kernel_long_size, struct operands *operands)
{
	const struct convention *convention = nullptr;

	*operands = (struct operands){ .len = OPERAND_LIMIT };
	for (size_t i = 0; i < COUNT_OF(conventions); i++)
		if (conventions[i].machine == machine)
			convention = &conventions[i];
	for (unsigned i = 0; convention && i < OPERAND_LIMIT; i++) {
		struct operand *operand = &operands->items[i];
		unsigned slot = i - convention->register_count + convention->first_slot;

		if (i < convention->register_count) {
			SET_FETCH(operand, "%%%s", convention->registers[i]);
		} else {
			SET_FETCH(operand, "+%u(%%sp)", slot * convention->word);
			operand->is_short_in_memory = convention->word < kernel_long_size;
		}
		if (convention->word == 4)
			snprintf(operand->type, sizeof(operand->type), "x32");
	}
}

/* The kernel has one name for all widths of a register: ax for rax, eax and al. */
static bool x86_register(const char *text, char name[8])
{
	static const char *const names[] = { "ax", "bx", "cx", "dx", "si", "di", "bp", "sp" };

	if (text[0] == 'r' && isdigit((unsigned char)text[1]))
		return snprintf(name, 8, "r%.*s", (int)MIN(strspn(text + 1, "0123456789"), 2),
				text + 1);
	text += text[0] == 'r' || text[0] == 'e';
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (!strncmp(text, names[i], 2) ||
		    (i < 4 && text[0] == names[i][0] && text[1] == 'l'))
			return snprintf(name, 8, "%s", names[i]);
	return false;
}

static bool arm_register(unsigned machine, const char *text, char name[8])
{
	static const char *const aliases[][2] = {
		{ "sl", "r10" }, { "r11", "fp" }, { "r12", "ip" },
		{ "fp", "fp" },	 { "ip", "ip" },  { "lr", "lr" }
	};
	size_t digits = *text ? strspn(text + 1, "0123456789") : 0;

	if (!strncmp(text, "sp", 2))
		return snprintf(name, 8, "%s", "sp");
	for (size_t i = 0; machine == EM_ARM && i < COUNT_OF(aliases); i++)
		if (!strncmp(text, aliases[i][0], strlen(aliases[i][0])))
			return snprintf(name, 8, "%s", aliases[i][1]);
	return digits && digits <= 2 && strchr("xwr", *text) &&
	       snprintf(name, 8, "%c%.*s", machine == EM_ARM ? 'r' : 'x', (int)digits, text + 1);
}

static void set_constant(struct operand *operand, const char *text)
{
	char *end;
	long long value = strtoll(text, &end, 0);

	if (end > text && !*end)
		SET_FETCH(operand, "\\%lld", value);
}

/*
 * counter(%rip), 8+table(%rip) or table+8(%rip). It is fetched relative to the probe's own place:
 * the kernel's @+OFFSET adds the offset twice.
 */
static void set_global(struct operand *operand, const char *text, const struct binary *binary,
		       const struct usdt_site *site)
{
	char *name;
	uint64_t shift = strtoll(text, &name, 0), found = 0;

	name += *name == '+';

	size_t len = strcspn(name, "+-(");

	shift += strtoll(name + len, nullptr, 0);
	vec_for_each(symbol, &binary->symbols) {
		if (strncmp(symbol->name, name, len) != 0 || symbol->name[len])
			continue;
		/* Static variables of two source files can share a name. */
		if (found && found != symbol->address)
			return;
		found = symbol->address;
	}
	if (found)
		SET_FETCH(operand, "%+" PRId64 "(%%ip)", (int64_t)(found + shift - site->address));
}

static void parse_x86(struct operand *operand, const char *text, const struct binary *binary,
		      const struct usdt_site *site)
{
	char name[8], *rest;
	long long shift = strtoll(text, &rest, 0);

	if (*text == '$')
		set_constant(operand, text + 1);
	else if (*text == '%' && x86_register(text + 1, name))
		SET_FETCH(operand, "%%%s", name);
	else if (strstr(text, "(%rip)"))
		set_global(operand, text, binary, site);
	else if (!strncmp(rest, "(%", 2) && !strchr(rest, ',') && x86_register(rest + 2, name))
		SET_FETCH(operand, "%+lld(%%%s)", shift, name);
}

/* x0, [sp], [sp, 12], [fp, #-8], 5 or #5 */
static void parse_arm(struct operand *operand, const char *text, unsigned machine)
{
	const char *shift = text + strcspn(text, ",]");
	char name[8], *end;

	if (*text != '[') {
		if (arm_register(machine, text, name))
			SET_FETCH(operand, "%%%s", name);
		else
			set_constant(operand, text + (*text == '#'));
		return;
	}

	long long value = strtoll(shift + strspn(shift, ", #"), &end, 0);

	if (*end == ']' && arm_register(machine, text + 1, name))
		SET_FETCH(operand, "%+lld(%%%s)", value, name);
}

/* SIZE@PLACE: a negative size is signed, and an f after it marks the bits of a float. */
static void parse_operand(struct operand *operand, const char *text, const struct binary *binary,
			  const struct usdt_site *site, unsigned kernel_long_size)
{
	char *rest;
	long size = strtol(text, &rest, 10);
	bool is_float = *rest == 'f';

	size = CLAMP(size, -16, 16);

	unsigned bytes = labs(size);

	rest += is_float;
	if (*rest++ != '@' || (bytes != 1 && bytes != 2 && bytes != 4 && bytes != 8))
		return;
	snprintf(operand->type, sizeof(operand->type), "%c%u",
		 is_float   ? 'x'
		 : size < 0 ? 's'
			    : 'u',
		 bytes * 8 % 100);
	if (binary->machine == EM_X86_64 || binary->machine == EM_386)
		parse_x86(operand, rest, binary, site);
	else if (binary->machine == EM_AARCH64 || binary->machine == EM_ARM)
		parse_arm(operand, rest, binary->machine);
	operand->is_short_in_memory = bytes < kernel_long_size && strpbrk(operand->fetch, "(@");
}

void operands_of_usdt(const struct binary *binary, const struct usdt_site *site,
		      unsigned kernel_long_size, struct operands *operands)
{
	const char *at = site->arguments;

	*operands = (struct operands){};
	while (*(at += strspn(at, " ")) && operands->len < OPERAND_LIMIT) {
		size_t len = 0;

		while (at[len] && (at[len] != ' ' || at[len - 1] == ','))
			len++;

		char *text = mem_strndup(at, len);

		parse_operand(&operands->items[operands->len++], text, binary, site,
			      kernel_long_size);
		free(text);
		at += len;
	}
}

int operands_put_argument(const struct operands *operands, const char *argument, struct buf *out,
			  struct error *err)
{
	const char *mention = strstr(argument, "$arg");
	char *rest;

	if (!mention || strchr(argument, '"')) {
		buf_printf(out, " %s", argument);
		return 0;
	}

	const char *digits = mention + strlen("$arg");
	unsigned long number = strtoul(digits, &rest, 10);

	if (!isdigit((unsigned char)*digits) || !number || number > operands->len)
		return operands->len ? fail(err, "'%s': there are $arg1 to $arg%u", argument,
					    operands->len)
				     : fail(err, "'%s': the probe has no arguments", argument);

	const struct operand *operand = &operands->items[number - 1];

	if (!*operand->fetch)
		return fail(err, "'%s': the kernel cannot reach $arg%lu here; name a register",
			    argument, number);
	if (*rest == ')' && operand->is_short_in_memory)
		return fail(err, "'%s': this kernel cannot follow a pointer as short as $arg%lu",
			    argument, number);
	/* The kernel reads a string from where a fetch points, which a register does not. */
	if (!strcmp(rest, ":string") || !strcmp(rest, ":ustring"))
		return fail(err, "'%s': for the text that it points to, write +0($arg%lu):string",
			    argument, number);
	buf_printf(out, " %.*s%s%s", (int)(mention - argument), argument, operand->fetch, rest);
	if (!*rest && *operand->type)
		buf_printf(out, ":%s", operand->type);
	return 0;
}

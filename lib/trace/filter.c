/* Fits a filter to an event type, and gives it the meaning that it has in the kernel. */
#include <ctype.h>
#include <errno.h>

#include "lib/base/cpus.h"
#include "lib/base/suggest.h"
#include "lib/trace/filter_tree.h"
#include "lib/trace/print/bitmap.h"

/* What the name on the left of a comparison stands for. */
enum subject {
	SUBJECT_NUMBER,
	SUBJECT_CPU,
	SUBJECT_CPU_MASK,
	SUBJECT_FUNCTION,
	SUBJECT_STRING,
	SUBJECT_KERNEL_STRING,
	SUBJECT_COMM,
};

struct test {
	enum subject subject;
	enum comparison comparison;
	const struct field *field;
	uint64_t number;
	struct cpus *cpus;
	char *text;
	bool inverted;
	int next[2];
};

struct filter_program {
	size_t count;
	struct test tests[];
};

struct binding {
	const struct filter *filter;
	const struct event_type *type;
	const struct term *term;
	struct test *test;
	struct error *err;
};

#define refuse(binding, where, ...) \
	(filter_fail((binding)->filter, (binding)->term->where, (binding)->err, __VA_ARGS__), -1)

static enum subject subject_of(const struct field *field)
{
	if (field->kind == FIELD_NUMBER)
		return field->is_kernel_string || !strcmp(field->c_type, "char *") ||
				       !strcmp(field->c_type, "const char *")
			       ? SUBJECT_KERNEL_STRING
			       : SUBJECT_NUMBER;
	if (strstr(field->c_type, "char"))
		return SUBJECT_STRING;
	return strstr(field->c_type, "cpumask_t") ? SUBJECT_CPU_MASK : SUBJECT_NUMBER;
}

static int refuse_field(const struct binding *binding)
{
	const struct event_type *type = binding->type;
	struct suggest near = { .typed = binding->term->field };
	struct error hint = {};

	for (unsigned i = 0; i < type->field_count; i++)
		suggest_offer(&near, type->fields[i].name, type->fields[i].name);
	if (!suggest_append(&near, &hint))
		for (unsigned i = type->common_count; i < type->field_count; i++)
			error_append(&hint, "%s%s", i == type->common_count ? "; it has " : ", ",
				     type->fields[i].name);
	return refuse(binding, field_at, "%s has no field '%s'%s", type->full_name,
		      binding->term->field, hint.text);
}

static int bind_subject(const struct binding *binding)
{
	const char *name = binding->term->field;
	struct test *test = binding->test;

	test->field = event_type_field(binding->type, name);
	if (test->field)
		test->subject = subject_of(test->field);
	else if (!strcmp(name, "CPU") || !strcmp(name, "cpu") || !strcmp(name, "common_cpu"))
		test->subject = SUBJECT_CPU;
	else if (!strcmp(name, "COMM") || !strcmp(name, "comm"))
		test->subject = SUBJECT_COMM;
	else
		return refuse_field(binding);
	return 0;
}

/* As kstrtoll and kstrtoull: decimal, octal or hexadecimal, with no overflow. */
static bool read_number(const char *text, bool is_signed, uint64_t *value)
{
	char *end;

	if (!isdigit((uint8_t)text[is_signed && *text == '-']))
		return false;
	errno = 0;
	*value = is_signed ? (uint64_t)strtoll(text, &end, 0) : strtoull(text, &end, 0);
	return !errno && !*end;
}

static bool is_equality(enum comparison comparison)
{
	return comparison == IS_EQUAL || comparison == IS_NOT;
}

static int bind_function(const struct binding *binding)
{
	const struct term *term = binding->term;
	struct test *test = binding->test;

	if (!test->field || test->field->size != binding->type->trace->long_size)
		return refuse(binding, field_at, "'%s' does not hold an address", term->field);
	if (!is_equality(term->comparison))
		return refuse(binding, comparison_at, "a function takes only == and !=");
	test->subject = SUBJECT_FUNCTION;
	if (!isdigit((uint8_t)*term->operand))
		test->text = mem_strdup(term->operand);
	else if (!read_number(term->operand, false, &test->number))
		return refuse(binding, operand_at, "expected a function's name or address");
	return 0;
}

static int bind_string(const struct binding *binding)
{
	const char *pattern = binding->term->operand;
	struct test *test = binding->test;

	if (binding->term->form == OPERAND_CPUS)
		return refuse(binding, operand_at, "'%s' is a string", binding->term->field);
	if (!is_equality(test->comparison) && test->comparison != IS_LIKE)
		return refuse(binding, comparison_at,
			      "'%s' is a string, which takes only ==, != and ~",
			      binding->term->field);
	test->inverted = test->comparison == IS_NOT;
	/* The kernel inverts a glob that starts with "!", and takes one with a digit first as
	 * plain. */
	if (test->comparison == IS_LIKE) {
		test->inverted = *pattern == '!';
		pattern += test->inverted;
		if (isdigit((uint8_t)*pattern))
			test->comparison = IS_EQUAL;
	}
	test->text = mem_strdup(pattern);
	return 0;
}

static int bind_cpus(const struct binding *binding)
{
	struct test *test = binding->test;

	if (!is_equality(test->comparison) && test->comparison != HAS_BITS)
		return refuse(binding, comparison_at, "a list of CPUs takes only ==, != and &");
	test->cpus = mem_new(struct cpus);
	if (cpus_parse_list(test->cpus, binding->term->operand, binding->err))
		return -1;
	if (test->subject == SUBJECT_CPU_MASK || cpus_count(test->cpus) != 1)
		return 0;
	while (!cpus_has(test->cpus, test->number))
		test->number++;
	test->comparison = test->comparison == IS_NOT ? IS_NOT : IS_EQUAL;
	free(test->cpus);
	test->cpus = nullptr;
	return 0;
}

static int bind_number(const struct binding *binding)
{
	const struct term *term = binding->term;
	struct test *test = binding->test;
	unsigned size = test->field ? test->field->size : 4;
	bool is_signed = !test->field || test->field->is_signed;

	if (size != 1 && size != 2 && size != 4 && size != 8)
		return refuse(binding, field_at, "'%s' is an array, which a filter cannot compare",
			      term->field);
	if (term->form == OPERAND_CPUS)
		return bind_cpus(binding);
	if (test->subject == SUBJECT_CPU_MASK)
		return refuse(binding, operand_at, "expected a list of CPUs, such as CPUS{0,2-3}");
	if (term->comparison == IS_LIKE)
		return refuse(binding, comparison_at, "'%s' is a number, and ~ is for strings",
			      term->field);
	if (term->form == OPERAND_QUOTED || !read_number(term->operand, is_signed, &test->number))
		return refuse(binding, operand_at, "'%s' takes %s number", term->field,
			      is_signed ? "a signed" : "an unsigned");
	return 0;
}

static int bind_term(const struct binding *binding)
{
	struct test *test = binding->test;

	test->comparison = binding->term->comparison;
	memcpy(test->next, binding->term->next, sizeof(test->next));
	if (bind_subject(binding))
		return -1;
	if (binding->term->is_function)
		return bind_function(binding);
	return test->subject >= SUBJECT_STRING ? bind_string(binding) : bind_number(binding);
}

struct filter_program *filter_compile(const struct filter *filter, const struct event_type *type,
				      struct error *err)
{
	struct filter_program *program =
		mem_zalloc(1, sizeof(*program) + filter->terms.len * sizeof(struct test));

	vec_for_each(term, &filter->terms) {
		struct binding binding = { filter, type, term, &program->tests[program->count++],
					   err };

		if (bind_term(&binding)) {
			filter_program_free(program);
			return nullptr;
		}
	}
	return program;
}

void filter_program_free(struct filter_program *program)
{
	for (size_t i = 0; program && i < program->count; i++) {
		free(program->tests[i].cpus);
		free(program->tests[i].text);
	}
	free(program);
}

/* Both sides are cut to the field's size first. */
static bool number_matches(const struct test *test, uint64_t value, unsigned size, bool is_signed)
{
	uint64_t left = value << (64 - 8 * size), right = test->number << (64 - 8 * size);
	int order = is_signed ? COMPARE((int64_t)left, (int64_t)right) : COMPARE(left, right);

	/* One CPU never equals several. */
	if (test->cpus)
		return test->comparison == HAS_BITS ? cpus_has(test->cpus, value)
						    : test->comparison == IS_NOT;
	switch (test->comparison) {
	case IS_NOT:
		return order != 0;
	case IS_AT_MOST:
		return order <= 0;
	case IS_LESS:
		return order < 0;
	case IS_AT_LEAST:
		return order >= 0;
	case IS_GREATER:
		return order > 0;
	case HAS_BITS:
		/* The kernel accepts "CPU & 1", and never finds it true. */
		return test->subject != SUBJECT_CPU && (left & right);
	default:
		return order == 0;
	}
}

static bool mask_matches(const struct test *test, const struct event *event)
{
	struct bytes mask = field_bytes(test->field, event);
	unsigned in_mask = 0, in_both = 0;

	for (size_t cpu = 0; cpu < mask.len * 8; cpu++) {
		if (bitmap_has(mask, cpu, event->type->trace)) {
			in_mask++;
			in_both += cpus_has(test->cpus, cpu);
		}
	}
	if (test->comparison == HAS_BITS)
		return in_both;
	return (in_both == in_mask && in_both == cpus_count(test->cpus)) ==
	       (test->comparison == IS_EQUAL);
}

static bool function_matches(const struct test *test, const struct event *event)
{
	const struct symbol *symbol = symbols_find(&event->type->trace->symbols,
						   field_unsigned(test->field, event), event->ts);
	bool inside = symbol && (test->text ? !strcmp(symbol->name, test->text)
					    : test->number - symbol->address < symbol->size);

	return inside == (test->comparison == IS_EQUAL);
}

static bool string_matches(const struct test *test, struct bytes text)
{
	if (test->comparison == IS_LIKE)
		return filter_glob_matches(test->text, text) != test->inverted;
	return (text.len == strlen(test->text) && !memcmp(text.data, test->text, text.len)) !=
	       test->inverted;
}

static bool test_matches(const struct test *test, const struct event *event)
{
	const struct field *field = test->field;
	const char *text;

	switch (test->subject) {
	case SUBJECT_NUMBER:
		return number_matches(test, field_unsigned(field, event), field->size,
				      field->is_signed);
	case SUBJECT_CPU:
		return number_matches(test, event->cpu, 4, true);
	case SUBJECT_CPU_MASK:
		return mask_matches(test, event);
	case SUBJECT_FUNCTION:
		return function_matches(test, event);
	case SUBJECT_STRING:
		return string_matches(test, field_string(field, event));
	case SUBJECT_KERNEL_STRING:
		/* As in the kernel, a string that cannot be read fails both == and !=. */
		text = map_get(&event->type->trace->strings, field_unsigned(field, event));
		return text && string_matches(test, bytes_of(text));
	default:
		return string_matches(test, bytes_of(event->task->comm));
	}
}

bool filter_matches(const struct filter_program *program, const struct event *event)
{
	int at = program->count ? 0 : FILTER_ACCEPT;

	while (at >= 0)
		at = program->tests[at].next[test_matches(&program->tests[at], event)];
	return at == FILTER_ACCEPT;
}

/* The expected results are those of trace_events_filter.c; tests/vm/text.bats asks real kernels. */
#include "lib/trace/filter.h"

#include "tests/unit/print_sample.h"

static struct trace *trace;
static struct event_type *type;
static struct sample record;
static struct error err;

/* 1 or 0, or -1 if the filter is refused. */
static int verdict(const char *text)
{
	const struct task task = { 77, 77, "bash" };
	struct event event = EVENT_OF(type, record);
	struct filter *filter = filter_parse(text, &err);
	struct filter_program *program = filter ? filter_compile(filter, type, &err) : nullptr;

	event.task = &task;
	event.cpu = 3;
	filter_free(filter);

	int result = program ? filter_matches(program, &event) : -1;

	filter_program_free(program);
	return result;
}

#define HOLDS(text) assert_int_equal(verdict(text), 1)
#define FAILS(text) assert_int_equal(verdict(text), 0)
#define REFUSED(filter, reason) \
	(assert_int_equal(verdict(filter), -1), assert_non_null(strstr(err.text, reason)))

static void numbers_compare_in_the_fields_type(void **)
{
	HOLDS("i < 0 && i == -5 && i >= -5 && i <= -5 && i > -6 && i != 5");
	HOLDS("u > 0x7fffffff && ul > 1 && l < 0 && s == -300 && tiny<0");
	HOLDS("byte == 0310 && byte == 456 && i == 0xfffffffb");
	FAILS("tiny < 200");
	HOLDS("byte & 8 && !(byte & 7) && common_pid == 77");
	REFUSED("u == -1", "unsigned");
	REFUSED("l == 0x8000000000000000", "number");
	REFUSED("i == 09", "number");
	REFUSED("i == \"1\"", "number");
	REFUSED("i ~ 1", "strings");
	REFUSED("items == 1", "array");
}

#pragma GCC diagnostic ignored "-Wparentheses"
#define LOGIC_AS_C(...) assert_int_equal(verdict(#__VA_ARGS__), (__VA_ARGS__))

static void logic_has_the_precedence_of_c(void **)
{
	for (int bits = 0; bits < 16; bits++) {
		int i = record.i = bits & 1, u = record.u = bits & 2;
		int l = record.l = bits & 4, s = record.s = bits & 8;

		LOGIC_AS_C(i == 0 || u == 0 && l == 0 || s == 0);
		LOGIC_AS_C(i == 0 && u == 0 || l == 0 && s == 0);
		LOGIC_AS_C((i == 0 || u == 0) && !(l == 0 || !(s == 0)));
		LOGIC_AS_C(!(!(i == 0 && (u == 0)) && !!(l == 0)) || s == 0 && i != 0);
	}
	record = sample_record();
	HOLDS("!i == 1");
	HOLDS(" 0 ");
}

static void strings_compare_and_glob(void **)
{
	HOLDS("name == \"kworker/0:1\" && path == '/bin/sh' && near != \"re\"");
	HOLDS("name == kworker/0:1 && (path ~ */sh)");
	FAILS("name == \"kworker*\"");
	HOLDS("name ~ \"k*\" && name ~ \"*:1\" && name ~ \"*ork*\" && name ~ \"*\"");
	HOLDS("name ~ \"k?ork*r/[0-3]:[!2]\" && near ~ \"\\rel\" && near ~ \"[]r]el\"");
	FAILS("name ~ \"work*\" || near ~ \"[^a]el\" || near ~ \"rel?\" || near ~ \"[rel\"");
	HOLDS("name ~ \"!bash\" && !(name ~ \"!kw*\")");
	HOLDS("label ~ \"Start*\"");
	strcpy(record.name, "7zip");
	FAILS("name ~ \"7*\"");
	record.label = 0;
	FAILS("label == \"a\" || label != \"a\"");
	record = sample_record();
	REFUSED("name < \"a\"", "string");
	REFUSED("label.ustring == \"a\"", "memory");
}

static void cpus_tasks_and_functions(void **)
{
	HOLDS("CPU == 3 && cpu > 2 && common_cpu != 0 && COMM == \"bash\" && comm ~ \"b*\"");
	FAILS("CPU & 1");
	HOLDS("CPU & CPUS{2-4} && CPU == CPUS{3} && CPU != CPUS{2-3} && byte & CPUS{200}");
	FAILS("CPU == CPUS{2-3} || CPU & CPUS{1} || byte & CPUS{8}");
	if (!HOST_IS_BIG_ENDIAN)
		HOLDS("mask == CPUS{0,2-3,32} && mask & CPUS{1-2} && mask != CPUS{0}");
	HOLDS("site.function == vfs_read && site.function != lo_open");
	HOLDS("site.function == 0xffffffff8100014f && site.function != 0xffffffff81000150");
	REFUSED("i.function == vfs_read", "address");
	REFUSED("CPU < CPUS{1}", "only");
	REFUSED("CPU & CPUS{}", "list");
}

static void a_real_field_hides_a_pseudo_field(void **)
{
	struct event_type *usual = type;

	type = declare(trace, "test", "own",
		       "\tfield:char comm[16];\toffset:8;\tsize:16;\tsigned:0;\n\tfield:int "
		       "cpu;\toffset:24;\tsize:4;\tsigned:1;\n",
		       "\"\"");
	HOLDS("comm ~ \"kw*\" && COMM == \"bash\" && cpu == -5 && CPU == 3");
	type = usual;
}

static void errors_point_at_the_place(void **)
{
	char text[5000] = "";

	REFUSED("i == 1 && nane == 2", "name?\n  i == 1 && nane == 2\n            ^");
	REFUSED("i = 1", "\n  i = 1\n    ^");
	REFUSED("(i == 1", "not closed");
	REFUSED("i == 1)", "closes nothing");
	REFUSED("i == 1 &&", "field");
	REFUSED("i == 1 u == 2", "&&");
	REFUSED("name == \"\033", "\\x1b");
	REFUSED("i ==", "value");
	REFUSED("", "field");
	REFUSED(memset(text, '(', 4000), "deeply");
	REFUSED(memset(text, ' ', 4999), "longer");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_compare_in_the_fields_type),
		cmocka_unit_test(logic_has_the_precedence_of_c),
		cmocka_unit_test(strings_compare_and_glob),
		cmocka_unit_test(cpus_tasks_and_functions),
		cmocka_unit_test(a_real_field_hides_a_pseudo_field),
		cmocka_unit_test(errors_point_at_the_place),
	};

	trace = sample_trace(8, HOST_IS_BIG_ENDIAN);
	type = declare(trace, "test", "sample", sample_fields, "\"\"");
	record = sample_record();

	int failures = cmocka_run_group_tests(tests, nullptr, nullptr);

	trace_free(trace);
	return failures;
}

/* The fields of an event's format, as kernels write them and as they do not. */
#include "lib/trace/trace.h"

#include "tests/support/unit.h"

static struct trace *trace;

static const struct event_type *type_with(const char *line)
{
	size_t id = trace->types.len;
	char *text = mem_printf("name: e\nID: %zu\n%s\tfield:%s", id, trace_common_fields, line);
	struct error err;

	assert_non_null(trace_declare(trace, "test", bytes_of(text), &err));
	free(text);
	return trace_type(trace, id);
}

static void assert_field(const char *declaration, enum field_kind kind, unsigned element_size)
{
	char *line =
		mem_printf("%s;\toffset:8;\tsize:16;\tsigned:0;\n\nprint fmt: \"\"\n", declaration);
	const struct field *field = event_type_field_of(type_with(line), "a", kind);

	assert_int_equal(field ? field->element_size : 0, element_size);
	free(line);
}

static void the_forms_of_kernels_are_read(void **)
{
	assert_field("u32 a[4]", FIELD_ARRAY, 4);
	assert_field("char a[TASK_COMM_LEN]", FIELD_STRING, 1);
	assert_field("__u8 a[sizeof(struct in6_addr)]", FIELD_ARRAY, 1);
	assert_field("unsigned long a[1 + 1]", FIELD_ARRAY, 8);
	/* Not two items of 8 bytes, as the last number alone would say. */
	assert_field("u8 a[14 + 2]", FIELD_ARRAY, 1);

	const struct field *field = event_type_field(
		type_with("const char __attribute__((user)) * a;\toffset:8;\tsize:8;\n"), "a");

	assert_true(field && field->is_pointer && field->kind == FIELD_NUMBER);
}

/* libtraceevent crashes on the second, and leaks on others. */
static void a_broken_line_leaves_a_type_without_fields(void **)
{
	static const char *const lines[] = {
		"int a[",
		"int a[\1",
		"int __attribute__(",
		"int __attribute__(a",
		"a;\toffset:8;\tsize:4;\n",
		"int a[] b",
		"int a;\toffset:;",
		"LOCAL_PR_FMT a;\toffset:8;\tsize:4;\n",
	};

	for (size_t i = 0; i < COUNT_OF(lines); i++)
		assert_int_equal(type_with(lines[i])->field_count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_forms_of_kernels_are_read),
		cmocka_unit_test(a_broken_line_leaves_a_type_without_fields),
	};

	trace = trace_new(8, false);

	int failed = cmocka_run_group_tests(tests, nullptr, nullptr);

	trace_free(trace);
	return failed;
}

/* A filter; then, after a NUL, bytes that replace the start of the record that it is tried on. */
#include "lib/trace/filter.h"
#include "tests/fuzz/fuzz.h"

#include "tests/unit/print_sample.h"

/* Returns whether it matches, or -1 if it is refused. */
static int evaluate(const char *text, const struct event *event)
{
	struct error err;
	struct filter *filter = filter_parse(text, &err);
	struct filter_program *program =
		filter ? filter_compile(filter, event->type, &err) : nullptr;
	int result = program ? filter_matches(program, event) : -1;

	filter_program_free(program);
	filter_free(filter);
	return result;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct event_type *type;
	char *text = mem_strndup((const char *)data, size), *opposite = mem_printf("!(%s)", text);
	size_t used = MIN(strlen(text) + 1, size);
	struct sample record = sample_record();

	if (!type)
		type = declare(sample_trace(8, HOST_IS_BIG_ENDIAN), "test", "sample", sample_fields,
			       "\"\"");
	memcpy(&record, data + used, MIN(size - used, sizeof(record)));

	struct event event = EVENT_OF(type, record);

	event.task = &(struct task){ 77, 77, "cat" };

	int matches = evaluate(text, &event);

	REQUIRE(matches < 0 || evaluate(opposite, &event) != matches);
	free(opposite);
	free(text);
	return 0;
}

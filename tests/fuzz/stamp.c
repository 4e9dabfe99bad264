/* Lines of a log. Each is also tried as the time of --from, and as a length and a size. */
#include "lib/trace/log_line.h"
#include "lib/trace/moment.h"
#include "tests/fuzz/fuzz.h"

static void try_as_option(const char *text, const struct source *source)
{
	struct moment moment;
	struct error err;
	uint64_t value;

	moment_parse(text, nullptr, &moment, &err);
	if (!moment_parse(text, source, &moment, &err))
		moment_text(source->traces.items[0], (int64_t)moment.first);
	REQUIRE(parse_duration(text, 1, &value, &err) || value <= INT64_MAX);
	REQUIRE(parse_size(text, 1024, &value, &err) || value <= INT64_MAX);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* A trace's wall clock is whatever its file says. */
	static const int64_t nows[] = { 1798902245 * NS_PER_S, 0, INT64_MAX, INT64_MIN };
	struct wire in = wire_over((struct bytes){ data, size });
	struct log_style style = { .near = nows[size % COUNT_OF(nows)] };
	struct clock_pair pair = { 5 * NS_PER_S, style.near };
	struct trace trace = { .counts_ns = true, .clock_pairs = { &pair, 1, 1 } };
	struct source source = { .traces = { (struct trace *[]){ &trace }, 1, 1 },
				 .start = pair.ts };
	struct buf message = {};

	while (wire_left(&in)) {
		char *line = take_text(&in, "\n");
		struct stamp stamp;

		REQUIRE(stamp_parse(line, style.near, &stamp) <= strlen(line));
		if (log_line_time(&style, line, &stamp, &message))
			REQUIRE(stamp.precision && stamp.precision <= 60 * NS_PER_S);
		try_as_option(line, &source);
		free(line);
	}
	buf_free(&message);
	return 0;
}

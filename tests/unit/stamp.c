/* The expected seconds are those of GNU date. */
#include "lib/trace/stamp.h"

#include <time.h>

#include "lib/trace/log_line.h"
#include "tests/support/unit.h"

#define S 1000000000LL
#define MS 1000000LL
#define THEN (1798902245 * S) /* 2027-01-02 15:04:05 UTC */
#define NONE (-1)

static void use_zone(const char *zone)
{
	setenv("TZ", zone, 1);
	tzset();
}

static void expect(const char *text, int64_t near, int64_t ns)
{
	struct stamp stamp;
	int64_t got = stamp_parse(text, near, &stamp) ? stamp.ns : NONE;

	if (got != ns)
		fail_msg("'%s' gave %lld, not %lld", text, (long long)got, (long long)ns);
}

static void every_form_gives_the_same_moment(void **)
{
	static const char *const forms[] = {
		"2027-01-02T15:04:05.25Z",
		"2027-01-02t15:04:05.250z",
		"2027-01-02 16:04:05,25",
		"2027-01-02T20:34:05.25+05:30",
		"2027-01-02 07:04:05.25 -0800",
		"2027-01-02 12:04:05.25-03",
		"2027/01/02 15:04:05.25 UTC",
		"2027-01-02 17:04:05.25 GMT+2",
		"20270102T150405.25Z",
		"2027-01-02 16:04:05:250",
		"2027-01-02 15:04:05:250000 +0000",
		"2027-01-02T15:04:05.250000000999Z",
		"2027-01-02 16:04:05.25 -12 degrees",
		"Jan  2 16:04:05.25 host",
		"JAN 02 16:04:05.25",
		"Sat Jan  2 16:04:05.25 2027",
		"January 2, 2027 4:04:05.25 PM",
		"02/Jan/2027:15:04:05.25 +0000",
		"Sat, 2 Jan 2027 15:04:05.25 GMT",
		"I0102 16:04:05.250000 1 main.go",
		"16:04:05.25",
		"1798902245.25",
		"@1798902245.25",
		"1798902245250",
		"1798902245250000",
		"1798902245250000000",
		"2027-01-02\u00a04:04:05.25\u202fPM",
	};

	use_zone("CET-1");
	for (size_t i = 0; i < COUNT_OF(forms); i++)
		expect(forms[i], THEN, THEN + 250 * MS);
	expect("[  123.456789] usb", THEN, 123456789000);
}

static void near_misses_are_not_times(void **)
{
	static const char *const texts[] = {
		"",
		"[",
		"[]",
		"[123]",
		"[1.5]",
		"2027-01-02",
		"2027-02-30 10:00:00",
		"2027-13-01 10:00:00",
		"2027-01-02 25:00:00",
		"2027-01-02 10:61",
		"9999-01-01 00:00:00",
		"01/02/2027 15:04:05",
		"12345",
		"17989022451",
		"9798902245",
		"1798902245abc",
		"Janitor 2 15:04:05",
		"Jan 2",
	};

	for (size_t i = 0; i < COUNT_OF(texts); i++)
		expect(texts[i], THEN, NONE);
}

static void what_is_left_open_is_nearest_the_trace(void **)
{
	use_zone("UTC0");
	expect("Dec 31 23:59:59", THEN, 1798761599 * S);
	expect("Jan  1 00:00:01", 1798761599 * S, 1798761601 * S);
	expect("23:59:59", 1798761601 * S, 1798761599 * S);
	expect("Feb 29 00:00:00", THEN, 1835395200 * S);
	/* 02:30 came twice on that day. */
	use_zone("CET-1CEST,M3.5.0,M10.5.0/3");
	expect("2026-10-25 02:30:00", 1792888100 * S, 1792888200 * S);
	expect("2026-10-25 02:30:00", 1792891700 * S, 1792891800 * S);
	expect("2026-10-25 12:00:00", 1792888100 * S, 1792926000 * S);
}

static int64_t line_time(struct log_style *style, const char *line)
{
	struct buf message = {};
	struct stamp stamp;
	bool found = log_line_time(style, line, &stamp, &message);

	buf_free(&message);
	return found ? stamp.ns : NONE;
}

static void a_lines_time_is_found_where_logs_put_it(void **)
{
	static const char *const lines[] = {
		"[2027-01-02 15:04:05] x",
		"<34>1 2027-01-02T15:04:05Z host",
		"<13>Jan  2 15:04:05 x",
		"2027-01-02 15:04:05:4242: x",
		"1234  15:04:05.000000 read(3, ",
		"4194303 15:04:05 read(3, ",
		"[pid  1234] 15:04:05.000000 read(3, ",
		"[pid 12345] 1798902245.000000 read(3, ",
		"INFO [main] 2027-01-02 15:04:05 x",
		"::1 - - [02/Jan/2027:15:04:05 +0000] \"GET /\"",
		"level=info msg=\"a b\" ts=1798902245",
		"\033[2m2027-01-02T15:04:05Z\033[0m x",
		"{\"due\":\"2030-01-01T00:00:00Z\",\"ts\":1798902245.0}",
		"{\"__REALTIME_TIMESTAMP\":\"1798902245000000\"}",
	};

	use_zone("UTC0");
	for (size_t i = 0; i < COUNT_OF(lines); i++)
		assert_int_equal(line_time(&(struct log_style){ .near = THEN }, lines[i]), THEN);
}

static void times_in_a_message_are_not_the_lines(void **)
{
	struct log_style style = { .near = THEN };

	assert_int_equal(line_time(&style, "2027-01-02T15:04:05Z failed"), THEN);
	assert_int_equal(line_time(&style, "Caused by: expired at 2020-01-01 00:00:00"), NONE);
	assert_int_equal(line_time(&style, "  2020-01-01 00:00:00 row"), NONE);
	assert_int_equal(line_time(&style, "1073741824 bytes"), NONE);
	assert_int_equal(line_time(&style, "10:30 elapsed"), NONE);
	assert_int_equal(line_time(&style, "3 00:10:30.5 elapsed"), NONE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_form_gives_the_same_moment),
		cmocka_unit_test(near_misses_are_not_times),
		cmocka_unit_test(what_is_left_open_is_nearest_the_trace),
		cmocka_unit_test(a_lines_time_is_found_where_logs_put_it),
		cmocka_unit_test(times_in_a_message_are_not_the_lines),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

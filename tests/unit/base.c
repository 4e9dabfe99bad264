#include <inttypes.h>
#include <stdio.h>

#include "latency/histogram.h"
#include "lib/base/cpus.h"
#include "lib/base/digits.h"
#include "lib/base/escape.h"
#include "lib/base/map.h"
#include "lib/base/units.h"

#include "tests/support/unit.h"

static void digits_equal_printf(void **)
{
	char ours[2 * DIGITS_ROOM], theirs[64];
	uint64_t random = 5;

	for (int round = 0; round < 100000; round++) {
		uint64_t value = random_sized(&random);

		*digits_unsigned(ours, value) = 0;
		snprintf(theirs, sizeof(theirs), "%" PRIu64, value);
		assert_string_equal(ours, theirs);
		*digits_signed(ours, (int64_t)-value) = 0;
		snprintf(theirs, sizeof(theirs), "%" PRId64, (int64_t)-value);
		assert_string_equal(ours, theirs);
		*digits_hex(ours, value, 1 + round % 16) = 0;
		snprintf(theirs, sizeof(theirs), "%0*" PRIx64, 1 + round % 16, value);
		assert_string_equal(ours, theirs);
	}
}

static void assert_escapes(void (*escape)(struct buf *, struct bytes), const char *text,
			   const char *expected)
{
	struct buf out = {};

	escape(&out, bytes_of(text));
	assert_string_equal(buf_string(&out), expected);
	buf_free(&out);
}

static void traced_text_stays_text(void **)
{
	assert_escapes(escape_terminal, "a\033[2J\né\xff\xc2\x9b", "a\\x1b[2J\\né\\xff\\xc2\\x9b");
	assert_escapes(escape_terminal, "\xc0\xaf\xed\xa0\x80\xe2\x82",
		       "\\xc0\\xaf\\xed\\xa0\\x80\\xe2\\x82");
	assert_escapes(escape_json, "\"\\\n\033\xff", "\"\\\"\\\\\\n\\u001b\\\\xff\"");
	assert_escapes(escape_csv, "=1,\"2\"\n", "\"'=1,\"\"2\"\"\\n\"");
	assert_escapes(escape_xml, "<a b='&'>", "&lt;a b=&#39;&amp;&#39;&gt;");
}

static void times_and_sizes_read_as_typed(void **)
{
	static const struct {
		const char *text;
		uint64_t ns;
	} good[] = {
		{ "10s", 10000000000 },	  { "500MS", 500000000 },
		{ "1.5 m", 90000000000 }, { ".25us", 250 },
		{ "3", 3000000000 },	  { "8640000.123456789", 8640000123456789 },
	};
	static const char *const bad[] = { "", "s", "-1s", "1x", "1,5s", "99999999999h" };
	struct error err;
	uint64_t value;

	for (size_t i = 0; i < COUNT_OF(good); i++) {
		assert_int_equal(parse_duration(good[i].text, NS_PER_S, &value, &err), 0);
		assert_int_equal(value, good[i].ns);
	}
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		assert_int_equal(parse_duration(bad[i], NS_PER_S, &value, &err), -1);
	assert_int_equal(parse_size("1.5MiB", 1, &value, &err), 0);
	assert_int_equal(value, 1572864);
	assert_string_equal(human_duration(999600).text, "1.00 ms");
	assert_string_equal(human_count(1234567).text, "1,234,567");
}

static void cpu_lists_and_masks_agree(void **)
{
	struct cpus listed = {}, masked = {};
	struct buf text = {};
	struct error err;

	assert_int_equal(cpus_parse_list(&listed, "0, 2-3,32", &err), 0);
	assert_int_equal(cpus_parse_mask(&masked, "0x1,D", &err), 0);
	assert_memory_equal(&listed, &masked, sizeof(listed));
	cpus_put_mask(&text, &listed);
	assert_string_equal(buf_string(&text), "1,0000000d");
	assert_int_equal(cpus_parse_list(&listed, "3-1", &err), -1);
	assert_int_equal(cpus_parse_mask(&masked, "0", &err), -1);
	buf_free(&text);
}

static void a_map_agrees_with_an_array(void **)
{
	static void *expected[500];
	struct map map = {};
	uint64_t random = 6;

	for (int round = 0; round < 100000; round++) {
		uint64_t key = random_next(&random) % COUNT_OF(expected);

		assert_ptr_equal(map_get(&map, key), expected[key]);
		if (round % 2)
			map_put(&map, key, expected[key] = &expected[round % 7]);
		else if (map_remove(&map, key))
			expected[key] = nullptr;
	}
	map_free(&map);
}

static int by_value(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void percentiles_are_within_one_percent(void **)
{
	static uint64_t values[10000];
	struct histogram histogram = {};
	uint64_t random = 7, counted = 0;

	for (size_t i = 0; i < COUNT_OF(values); i++)
		histogram_add(&histogram, values[i] = random_sized(&random) / 2);
	qsort(values, COUNT_OF(values), sizeof(*values), by_value);
	for (int percent = 1; percent <= 100; percent++) {
		uint64_t exact = values[percent * 100 - 1];

		assert_in_range(histogram_percentile(&histogram, percent / 100.0),
				exact - exact / 100, exact + exact / 100);
	}
	for (unsigned bits = 0; bits <= 64; bits++)
		counted += histogram_count_of_length(&histogram, bits);
	assert_int_equal(counted, COUNT_OF(values));
	histogram_free(&histogram);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(digits_equal_printf),
		cmocka_unit_test(traced_text_stays_text),
		cmocka_unit_test(times_and_sizes_read_as_typed),
		cmocka_unit_test(cpu_lists_and_masks_agree),
		cmocka_unit_test(a_map_agrees_with_an_array),
		cmocka_unit_test(percentiles_are_within_one_percent),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

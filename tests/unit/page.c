/* The page walker, against libtraceevent's on good pages, and alone on bad ones. */
#include <kbuffer.h>

#include "lib/trace/page.h"

#include "tests/support/unit.h"

#define PAGE_BYTES 4096

static uint8_t *put_word(uint8_t *at, unsigned type, uint32_t delta, uint32_t next)
{
	store_number(at, 4, false,
		     HOST_IS_BIG_ENDIAN ? type << PAGE_DELTA_BITS | delta : delta << 5 | type);
	store_number(at + 4, 4, false, next);
	return at + 4;
}

static void make_page(uint8_t *page, unsigned long_size, uint64_t *random)
{
	uint8_t *start = page + 8 + long_size, *at = start;

	store_number(page, 8, false, random_next(random) >> 8);
	while (at < page + PAGE_BYTES - 600) {
		uint32_t delta = random_next(random) % 100000, words = 2 + random_next(random) % 60;

		if (delta % 9 == 0)
			at = put_word(at, delta % 2 ? PAGE_TIME_EXTEND : PAGE_TIME_STAMP, delta,
				      words) +
			     4;
		if (delta % 13 == 2)
			at = put_word(at, PAGE_PADDING, delta, 4 * words) + 4 * words;
		if (words <= 28)
			at = put_word(at, words, delta, 1) + 4 * words;
		else
			at = put_word(at, PAGE_LONG_RECORD, delta, 4 * words + 4) + 4 * words + 4;
	}
	store_number(page + 8, long_size, false, at - start);
}

static void good_pages_read_as_kbuffer_reads_them(void **)
{
	uint8_t data[PAGE_BYTES] = {};
	uint64_t random = 3;

	for (int round = 0; round < 200; round++) {
		unsigned long_size = round % 2 ? 4 : 8;
		struct kbuffer *theirs = kbuffer_alloc(
			round % 2 ? KBUFFER_LSIZE_4 : KBUFFER_LSIZE_8,
			HOST_IS_BIG_ENDIAN ? KBUFFER_ENDIAN_BIG : KBUFFER_ENDIAN_LITTLE);
		unsigned long long ts;
		struct bytes record = {};

		make_page(data, long_size, &random);
		kbuffer_load_subbuffer(theirs, data);

		struct page page = page_open(data, sizeof(data), long_size);

		for (void *at = kbuffer_read_event(theirs, &ts); at;
		     at = kbuffer_next_event(theirs, &ts)) {
			assert_true(page_next(&page, &record));
			assert_ptr_equal(record.data, at);
			assert_int_equal(record.len, kbuffer_event_size(theirs));
			assert_int_equal(page.ts, ts);
		}
		assert_false(page_next(&page, &record) || page.bad);
		kbuffer_free(theirs);
	}
}

static void bad_pages_give_nothing_from_outside(void **)
{
	uint8_t data[PAGE_BYTES] = {};
	uint64_t random = 4;

	for (int round = 0; round < 5000; round++) {
		make_page(data, 8, &random);
		for (int flips = 0; flips < 20; flips++)
			data[random_next(&random) % sizeof(data)] = random_next(&random);

		struct page page = page_open(data, sizeof(data), 8);

		for (struct bytes record; page_next(&page, &record);)
			assert_true(record.data > data &&
				    record.data + record.len <= data + sizeof(data));
	}
}

static void a_stamp_keeps_the_top_bits_of_the_clock(void **)
{
	const uint64_t era = 1ULL << PAGE_STAMP_BITS;

	assert_int_equal(page_absolute_time(900, 1000), 1000);
	assert_int_equal(page_absolute_time(3 * era + 900, 1000), 3 * era + 1000);
	assert_int_equal(page_absolute_time(3 * era + 900, 899), 3 * era + 899);
	assert_int_equal(page_absolute_time(4 * era - 5, 7), 4 * era + 7);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(good_pages_read_as_kbuffer_reads_them),
		cmocka_unit_test(a_stamp_keeps_the_top_bits_of_the_clock),
		cmocka_unit_test(bad_pages_give_nothing_from_outside),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

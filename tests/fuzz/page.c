/* A byte for the word size and byte order, then a ring-buffer page. */
#include "lib/trace/page.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < 1 + 16)
		return 0;

	struct page page = page_open_as(data + 1, size - 1, *data & 1 ? 4 : 8, *data & 2);
	const uint8_t *last_end = data + 1 + 12;

	for (struct bytes record; page_next(&page, &record); last_end = record.data + record.len) {
		REQUIRE(record.data > last_end && record.data + record.len <= data + size);
		REQUIRE(record.len >= RECORD_HEADER_SIZE && record.len <= RECORD_SIZE_LIMIT);
	}
	return 0;
}

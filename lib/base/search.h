/* Binary search in an array that is sorted by a uint64_t member. */
#pragma once

#include <stdint.h>

#include "lib/base/mem.h"

static inline size_t search_keys(const void *items, size_t len, size_t size, size_t key_offset,
				 uint64_t key)
{
	size_t low = 0, high = len;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (*(const uint64_t *)((const char *)items + middle * size + key_offset) <= key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* How many of a VEC's items have that member at or below key. */
#define vec_count_up_to(vec, member, key)                            \
	search_keys((vec)->items, (vec)->len, sizeof(*(vec)->items), \
		    offsetof(typeof(*(vec)->items), member), key)

/*
 * Allocation that never returns NULL, and growing arrays. Sizes that come from a file are checked
 * against the format's limits before they get here.
 */
#pragma once

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/error.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))
#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif
#define CLAMP(value, low, high) MIN(MAX(value, low), high)
/* -1, 0 or 1, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#define NEVER_NULL [[gnu::returns_nonnull]]

NEVER_NULL void *mem_check(void *allocated);
NEVER_NULL void *mem_zalloc(size_t count, size_t size);
NEVER_NULL void *mem_resize(void *old, size_t count, size_t size);
NEVER_NULL void *mem_dup(const void *data, size_t size);
NEVER_NULL char *mem_strdup(const char *text);
NEVER_NULL char *mem_strndup(const char *text, size_t limit);
NEVER_NULL PRINTF_LIKE(1) char *mem_printf(const char *format, ...);
#define mem_new(type) ((type *)mem_zalloc(1, sizeof(type)))

/* A growing array; all zeroes is empty. Growth moves the items. */
#define VEC(type)            \
	struct {             \
		type *items; \
		size_t len;  \
		size_t cap;  \
	}

/* Returns items with room for need of them. New room is zeroed. */
NEVER_NULL void *mem_grow(void *items, size_t *cap, size_t need, size_t size);

#define vec_reserve(vec, need)                                \
	((vec)->items =                                       \
		 likely((need) <= (vec)->cap && (vec)->items) \
			 ? (vec)->items                       \
			 : mem_grow((vec)->items, &(vec)->cap, need, sizeof(*(vec)->items)))
/* Room for need items, with some to spare. It keeps no item, and touches no new memory. */
NEVER_NULL void *mem_renew(void *items, size_t *cap, size_t need, size_t size);

/* Empties an array that is then only pushed to. */
#define vec_renew(vec, need) \
	((vec)->len = 0,     \
	 (vec)->items = mem_renew((vec)->items, &(vec)->cap, need, sizeof(*(vec)->items)))
#define vec_assign(to, from)                                        \
	(memcpy(vec_reserve(to, (from)->len), vec_reserve(from, 1), \
		(from)->len * sizeof(*(to)->items)),                \
	 (void)((to)->len = (from)->len))
#define vec_push(vec, ...)                                                           \
	(vec_reserve(vec, (vec)->len + 1), (vec)->items[(vec)->len] = (__VA_ARGS__), \
	 (void)(vec)->len++)
/* The item at index, growing the array with zeroed items to reach it. */
#define vec_at(vec, index)                                                                    \
	(likely((size_t)(index) < (vec)->len) ? (void)0                                       \
					      : (void)(vec_reserve(vec, (size_t)(index) + 1), \
						       (vec)->len = (size_t)(index) + 1),     \
	 &(vec)->items[index])
/* NOLINTBEGIN(bugprone-macro-parentheses): auto takes a bare name */
#define vec_for_each(item, vec) \
	for (auto item = (vec)->items; (item) && (item) < (vec)->items + (vec)->len; (item)++)
/* NOLINTEND(bugprone-macro-parentheses) */
#define vec_sort(vec, compare) \
	((vec)->len > 1 ? qsort((vec)->items, (vec)->len, sizeof(*(vec)->items), compare) : (void)0)
#define vec_free(vec) (free((vec)->items), (void)memset((vec), 0, sizeof(*(vec))))

/* A list of strings that it owns. */
struct strings {
	char **items;
	size_t len;
	size_t cap;
};

void strings_add(struct strings *list, const char *text);
/* Adds the non-empty parts of text between any of the separators. */
void strings_split(struct strings *list, const char *text, const char *separators);
bool strings_contain(const struct strings *list, const char *text);
void strings_sort(struct strings *list);
void strings_free(struct strings *list);

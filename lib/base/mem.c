#include "lib/base/mem.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

void *mem_check(void *allocated)
{
	if (!allocated) {
		/* The one failure that is not returned. The guardian undoes a live capture. */
		note("out of memory");
		_exit(1);
	}
	return allocated;
}

void *mem_zalloc(size_t count, size_t size)
{
	return mem_check(calloc(MAX(count, 1), MAX(size, 1)));
}

void *mem_resize(void *old, size_t count, size_t size)
{
	return mem_check(reallocarray(old, MAX(count, 1), MAX(size, 1)));
}

void *mem_dup(const void *data, size_t size)
{
	char *copy = mem_zalloc(size + 1, 1);

	return size ? memcpy(copy, data, size) : copy;
}

char *mem_strdup(const char *text)
{
	return mem_check(strdup(text));
}

char *mem_strndup(const char *text, size_t limit)
{
	return mem_check(strndup(text, limit));
}

char *mem_printf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = nullptr;
	va_end(args);
	return mem_check(text);
}

void *mem_grow(void *items, size_t *cap, size_t need, size_t size)
{
	size_t grown = MAX(MAX(need, *cap * 2), 8);
	char *moved = mem_resize(items, grown, size);

	memset(moved + *cap * size, 0, (grown - *cap) * size);
	*cap = grown;
	return moved;
}

void *mem_renew(void *items, size_t *cap, size_t need, size_t size)
{
	if (items && need <= *cap)
		return items;
	free(items);
	*cap = need + need / 16;
	return mem_resize(nullptr, *cap, size);
}

void strings_add(struct strings *list, const char *text)
{
	vec_push(list, mem_strdup(text));
}

void strings_split(struct strings *list, const char *text, const char *separators)
{
	while (*(text += strspn(text, separators))) {
		size_t len = strcspn(text, separators);

		vec_push(list, mem_strndup(text, len));
		text += len;
	}
}

bool strings_contain(const struct strings *list, const char *text)
{
	vec_for_each(item, list)
		if (!strcmp(*item, text))
			return true;
	return false;
}

static int compare_strings(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void strings_sort(struct strings *list)
{
	vec_sort(list, compare_strings);
}

void strings_free(struct strings *list)
{
	vec_for_each(item, list)
		free(*item);
	vec_free(list);
}

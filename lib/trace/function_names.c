#include "lib/trace/function_names.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

#define MODULE_MARK ":mod:"
#define NAME_ROOM 1024

bool function_pattern_is_glob(const char *pattern)
{
	return *pattern == ':' || strchr("*?[", pattern[strcspn(pattern, "*?[:")] ?: ':');
}

static void copy_part(char to[NAME_ROOM], const char *from, size_t len)
{
	*(char *)mempcpy(to, from, MIN(len, NAME_ROOM - 1)) = 0;
}

static bool module_matches(const char *pattern, const char *bracketed)
{
	char wanted[NAME_ROOM], module[NAME_ROOM];

	if (strncmp(bracketed, " [", 2) != 0)
		return false;
	copy_part(module, bracketed + 2, strcspn(bracketed + 2, "]"));
	copy_part(wanted, pattern, strlen(pattern));
	/* A module's file name may have dashes; its name never has. */
	for (char *dash = wanted; (dash = strchr(dash, '-'));)
		*dash = '_';
	return !fnmatch(wanted, module, FNM_NOESCAPE);
}

bool function_matches(const char *pattern, const char *name)
{
	const char *module = strstr(pattern, MODULE_MARK);
	size_t pattern_len = module ? (size_t)(module - pattern) : strlen(pattern);
	size_t name_len = strcspn(name, " ");
	char glob[NAME_ROOM], bare[NAME_ROOM];

	if (module && !module_matches(module + strlen(MODULE_MARK), name + name_len))
		return false;
	if (!function_pattern_is_glob(pattern))
		return pattern_len <= name_len && !memcmp(pattern, name, pattern_len) &&
		       (pattern_len == name_len || name[pattern_len] == '.');
	copy_part(glob, pattern, pattern_len);
	copy_part(bare, name, name_len);
	return !pattern_len || !fnmatch(glob, bare, FNM_NOESCAPE);
}

char *function_successor(const char *name)
{
	static const char *const successors[][2] = {
		{ "do_sys_open", "do_sys_openat2" },
		{ "sys_open", "do_sys_openat2" },
		{ "do_fork", "kernel_clone" },
		{ "_do_fork", "kernel_clone" },
		{ "sys_fork", "kernel_clone" },
		{ "sys_clone", "kernel_clone" },
		{ "do_execve", "do_execveat_common" },
		{ "sys_execve", "do_execveat_common" },
		{ "__do_execve_file", "do_execveat_common" },
		{ "generic_make_request", "submit_bio_noacct" },
		{ "generic_file_buffered_read", "filemap_read" },
		{ "mark_page_accessed", "folio_mark_accessed" },
		{ "__do_softirq", "handle_softirqs" },
		{ "printk", "_printk" },
	};

	for (size_t i = 0; i < COUNT_OF(successors); i++)
		if (!strcmp(name, successors[i][0]))
			return mem_strdup(successors[i][1]);
	/* System calls have had a prefix since Linux 4.17: __x64_sys_read, __arm64_sys_read. */
	if (!strncmp(name, "sys_", 4) && !strpbrk(name, "*?[:"))
		return mem_printf("__*_%s", name);
	return nullptr;
}

void function_patterns_add(struct strings *patterns, const struct strings *typed)
{
	size_t first = patterns->len;

	vec_for_each(text, typed)
		strings_split(patterns, *text, ",");
	for (size_t i = first, end = patterns->len; i < end; i++) {
		char *successor = function_successor(patterns->items[i]);

		if (successor)
			vec_push(patterns, successor);
	}
}

bool function_is_chosen(const struct strings *patterns, const char *name)
{
	vec_for_each(pattern, patterns)
		if (function_matches(*pattern, name))
			return true;
	return !patterns->len;
}

uint32_t function_number_slowly(struct function_names *names, const struct event *event,
				uint64_t address)
{
	const struct trace *trace = event->type->trace;
	const struct symbol *symbol = symbols_find(&trace->symbols, address, event->ts);
	char text[2 * NAME_ROOM + 4];
	const char *name = symbol && !*symbol->module ? symbol->name : text;

	if (!symbol)
		snprintf(text, sizeof(text), "0x%" PRIx64, address);
	else if (*symbol->module)
		snprintf(text, sizeof(text), "%s [%s]", symbol->name, symbol->module);
	if (!names->cache)
		names->cache = mem_zalloc(FUNCTION_CACHE_SLOTS, sizeof(*names->cache));

	uint32_t number = intern_add(&names->names, name, strlen(name));

	names->cache[function_cache_slot(address)] =
		(struct cached_function){ trace, address, number };
	return number;
}

void function_names_free(struct function_names *names)
{
	intern_free(&names->names);
	free(names->cache);
	names->cache = nullptr;
}

#include "lib/capture/function_list.h"

#include <ctype.h>

#include "lib/base/suggest.h"
#include "lib/trace/function_names.h"

#define NOTE_LIMIT 200

static bool any_matches(const struct strings *available, const char *pattern)
{
	vec_for_each(name, available)
		if (function_matches(pattern, *name))
			return true;
	return false;
}

bool function_suggest(const struct strings *available, const char *pattern, struct error *err)
{
	const char *start = pattern + strspn(pattern, "*");
	char *typed = mem_strndup(start, strcspn(start, "*:")), bare[128];
	struct suggest near = { .typed = typed };

	vec_for_each(name, available) {
		*(char *)mempcpy(bare, *name, MIN(strcspn(*name, " ."), sizeof(bare) - 1)) = 0;
		if (*typed && strcmp(bare, pattern) != 0)
			suggest_offer(&near, bare, bare);
	}
	free(typed);
	return suggest_append(&near, err);
}

static int refuse(const struct strings *available, const char *pattern, const char *successor,
		  struct error *err)
{
	const char *module = strstr(pattern, ":mod:");

	if (module && !any_matches(available, module))
		return fail(err, "no loaded module '%s' has functions to trace; 'lsmod' lists them",
			    module + strlen(":mod:"));
	error_format(err, "this kernel has no function '%s' to trace", pattern);
	if (successor)
		error_append(err, "; did you mean %s?", successor);
	else if (!function_suggest(available, pattern, err))
		error_append(err, "; it may be inlined, or in a module that is not loaded");
	error_append(err, "\n'ktrace list -f PATTERN' shows those that it has");
	return -1;
}

static void add_line(struct function_list *list, char *line)
{
	if (!strings_contain(&list->lines, line))
		strings_add(&list->lines, line);
	free(line);
}

/*
 * The kernel goes through all of its functions for each line, so a glob stays one line. Adds to
 * others the first few matches that are not named as the pattern is.
 */
static void add_matches(struct function_list *list, const char *pattern, struct buf *others)
{
	const char *module = strstr(pattern, ":mod:");
	bool whole = function_pattern_is_glob(pattern) && (!module || list->takes_modules);

	if (whole)
		add_line(list, mem_printf("%s%s", module == pattern ? "*" : "", pattern));
	vec_for_each(name, list->available) {
		if (!function_matches(pattern, *name))
			continue;
		list->count++;

		int len = (int)strcspn(*name, " ");

		if (!whole)
			add_line(list, mem_printf("%.*s%s", len, *name,
						  module && list->takes_modules ? module : ""));
		if ((size_t)len != strcspn(pattern, ":") && others->len < NOTE_LIMIT)
			buf_printf(others, "%s%.*s", others->len ? ", " : "", len, *name);
	}
}

static void add_named(struct function_list *list, const char *pattern)
{
	struct buf variants = {};

	add_matches(list, pattern, &variants);
	if (variants.len && !function_pattern_is_glob(pattern))
		note("%s takes in the compiler's %s, whose arguments may differ", pattern,
		     buf_string(&variants));
	buf_free(&variants);
}

static void add_successor(struct function_list *list, const char *successor, const char *name)
{
	struct buf matches = {};

	add_matches(list, successor, &matches);
	note("following %s%s, which does the work of %s on this kernel",
	     matches.len ? buf_string(&matches) : successor,
	     list->successors == SUCCESSORS_ADDED ? " too" : "", name);
	buf_free(&matches);
}

int function_list_add(struct function_list *list, const char *typed, struct error *err)
{
	char *pattern = mem_strdup(typed), *module = strstr(pattern, ":mod:");
	const char *colon = strchr(module ? module + strlen(":mod:") : pattern, ':');

	if (colon || (module && strchr(pattern, ':') != module) || strpbrk(pattern, " \t\r\n\\")) {
		free(pattern);
		return fail_usage(err, "'%s' is not a function's name, a glob or NAME:mod:MODULE",
				  typed);
	}
	/* A module's file name may have dashes; its name never has. */
	for (char *dash = module; dash && (dash = strchr(dash, '-'));)
		*dash = '_';

	char *successor = function_successor(pattern);
	bool exists = any_matches(list->available, pattern);
	bool succeeded = successor && any_matches(list->available, successor);
	bool follows = succeeded && list->successors == SUCCESSORS_FOLLOWED;
	bool adds = succeeded && exists && list->successors == SUCCESSORS_ADDED;
	int result = exists || follows ? 0
				       : refuse(list->available, pattern,
						succeeded ? successor : nullptr, err);

	if (follows || adds)
		add_successor(list, successor, pattern);
	if (exists && !follows)
		add_named(list, pattern);
	free(successor);
	free(pattern);
	return result;
}

/* Without its newline, the last line is taken at close, where its error is lost. */
char *function_list_text(const struct function_list *list)
{
	struct buf text = {};

	vec_for_each(line, &list->lines) {
		const char *module = strrchr(*line, ':');

		/* The kernel takes a name that begins with a digit, as 9p does, for an index. */
		if (module && isdigit((unsigned char)module[1]))
			buf_printf(&text, "%.*s:[%c]%s\n", (int)(module - *line), *line, module[1],
				   module + 2);
		else
			buf_printf(&text, "%s\n", *line);
	}
	return buf_string(&text);
}

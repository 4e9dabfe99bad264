#include "lib/base/options.h"

#include <strings.h>

#include "lib/base/cpus.h"
#include "lib/base/suggest.h"
#include "lib/base/units.h"

int option_ignored(void *, const char *, struct error *)
{
	return 0;
}

int option_flag(void *target, const char *, struct error *)
{
	*(bool *)target = true;
	return 0;
}

int option_text(void *target, const char *text, struct error *err)
{
	if (!*text)
		return fail_usage(err, "the value is empty");
	*(const char **)target = text;
	return 0;
}

int option_strings(void *target, const char *text, struct error *err)
{
	if (!*text)
		return fail_usage(err, "the value is empty");
	strings_add(target, text);
	return 0;
}

int option_list(void *target, const char *text, struct error *err)
{
	struct strings *list = target;
	size_t before = list->len;

	strings_split(list, text, ", \t\r\n");
	return list->len > before ? 0 : fail_usage(err, "the list is empty");
}

int option_filter(void *target, const char *text, struct error *err)
{
	char **filter = target, *earlier = *filter;

	if (!text[strspn(text, " \t\r\n")])
		return fail_usage(err, "the value is empty");
	*filter = earlier ? mem_printf("(%s) && (%s)", earlier, text) : mem_strdup(text);
	/* The kernel reads triggers, and writes its error log, by lines. */
	for (char *c = *filter; (c = strpbrk(c, "\r\n"));)
		*c = ' ';
	free(earlier);
	return 0;
}

int option_count(void *target, const char *text, struct error *err)
{
	int64_t count;

	if (parse_integer(text, 1, INT32_MAX, &count, err))
		return -1;
	*(unsigned *)target = count;
	return 0;
}

int option_seconds(void *target, const char *text, struct error *err)
{
	if (parse_duration(text, NS_PER_S, target, err))
		return -1;
	return *(uint64_t *)target ? 0 : fail_usage(err, "the time must be above 0");
}

int option_duration(void *target, const char *text, struct error *err)
{
	return parse_duration(text, !strcmp(text, "0"), target, err);
}

int option_size(void *target, const char *text, struct error *err)
{
	if (parse_size(text, 1, target, err))
		return -1;
	return *(uint64_t *)target ? 0 : fail_usage(err, "the size must be above 0");
}

int option_cpu_list(void *target, const char *text, struct error *err)
{
	return cpus_parse_list(target, text, err);
}

int option_pids(void *target, const char *text, struct error *err)
{
	struct strings words = {};
	struct pids *pids = target;
	int result = option_list(&words, text, err);

	for (size_t i = 0; !result && i < words.len; i++) {
		int64_t pid;

		if (parse_integer(words.items[i], 0, INT32_MAX, &pid, err))
			result = fail_usage(err, "'%s' is not a pid", words.items[i]);
		else
			vec_push(pids, (int)pid);
	}
	strings_free(&words);
	return result;
}

bool pids_contain(const struct pids *pids, int pid)
{
	vec_for_each(item, pids)
		if (*item == pid)
			return true;
	return false;
}

int option_choose(const char *const *choices, const char *text, struct error *err)
{
	struct suggest near = { .typed = text };

	for (int i = 0; choices[i]; i++) {
		if (!strcasecmp(choices[i], text))
			return i;
		suggest_offer(&near, choices[i], choices[i]);
	}
	error_format(err, "'%s' is not one of", text);
	for (int i = 0; choices[i]; i++)
		error_append(err, "%s %s", i ? "," : "", choices[i]);
	suggest_append(&near, err);
	err->usage = true;
	return -1;
}

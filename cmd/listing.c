#include "cmd/listing.h"

#include <regex.h>

#include "cmd/trace_cmd.h"
#include "lib/base/map.h"
#include "lib/capture/kernel.h"

#define CHOOSER(setter, noun, plural, read)                                        \
	static int setter(void *target, const char *, struct error *err)           \
	{                                                                          \
		static const struct listing listing = { noun, plural, read };      \
		const struct listing **chosen = target;                            \
                                                                                   \
		if (*chosen && *chosen != &listing)                                \
			return fail_usage(err, "list one kind of name at a time"); \
		*chosen = &listing;                                                \
		return 0;                                                          \
	}

CHOOSER(choose_systems, "system", "systems", kernel_systems)
CHOOSER(choose_options, "option", "options", kernel_trace_options)
CHOOSER(choose_clocks, "clock", "clocks", kernel_clocks)
CHOOSER(choose_instances, "instance", "instances", kernel_instances)

REFUSAL(no_settings, "keeps filters and triggers in each run's own instance; -F shows the fields")
REFUSAL(no_plugins, "loads no plugins")
REFUSAL(no_compression, "has one choice: --file-version 7 writes zstd")
REFUSAL(no_details, "shows an event's fields with -F, and no more")

const struct option_row listing_options[] = {
	{ 's', "systems", nullptr, "event systems", choose_systems, 0 },
	{ 'o', "options", nullptr, "trace options, for record -O", choose_options, 0 },
	{ 'C', "clocks", nullptr, "trace clocks, for record -C", choose_clocks, 0 },
	{ 'B', "instances", nullptr, "the tracing instances that exist now", choose_instances, 0 },
	{ 'l', nullptr, nullptr, nullptr, no_settings, 0 },
	{ 'R', nullptr, nullptr, nullptr, no_settings, 0 },
	{ 'P', nullptr, nullptr, nullptr, no_plugins, 0 },
	{ 'O', nullptr, nullptr, nullptr, no_plugins, 0 },
	{ 'c', nullptr, nullptr, nullptr, no_compression, 0 },
	{ 0, "full", nullptr, nullptr, no_details, 0 },
	{ 0, "proto", nullptr, nullptr, no_details, 0 },
	{},
};

struct compiled {
	bool is_valid;
	regex_t regex;
};

bool listing_regex_matches(const char *pattern, const char *name)
{
	/* Each of a few patterns meets tens of thousands of names. */
	static struct map by_pattern;
	struct compiled *compiled = map_get(&by_pattern, (uintptr_t)pattern);

	if (!compiled) {
		compiled = map_obtain(&by_pattern, (uintptr_t)pattern, sizeof(*compiled));
		compiled->is_valid =
			strpbrk(pattern, "^$.|+(") &&
			!regcomp(&compiled->regex, pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB);
	}
	return compiled->is_valid && !regexec(&compiled->regex, name, 0, nullptr, 0);
}

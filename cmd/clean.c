#include "cmd/subcommand.h"
#include "lib/capture/kept.h"
#include "lib/capture/kernel.h"
#include "lib/capture/orphans.h"
#include "lib/capture/undo.h"

static const struct option_row options[] = {
	{ 0, "all", nullptr, "also flight recorders, with their events, and what containers left",
	  option_flag, 0 },
	{},
};

static const struct option_group groups[] = {
	{ "Options", options, 0 },
	{},
};

static int treat_orphans(bool removes, struct strings *cleaned, struct error *err)
{
	struct strings runs = {};
	int removed = 0;

	orphans_find(&runs);
	for (size_t i = 0; i < runs.len && removed >= 0; i++) {
		if (!removes)
			note("%s is from a container or another user; if it is dead, 'ktrace clean "
			     "--all' removes it",
			     runs.items[i]);
		else if ((removed = orphan_remove(runs.items[i], err)) > 0)
			strings_add(cleaned, runs.items[i]);
	}
	strings_free(&runs);
	return MIN(removed, 0);
}

static int run(const struct subcommand *, void *settings, const struct arguments *,
	       struct error *err)
{
	struct strings cleaned = {};
	bool all = *(bool *)settings;
	int result = kernel_open(err) ? -1 : undo_sweep(&cleaned, err);

	if (!result && all)
		result = kept_remove_all(&cleaned, err);
	if (!result)
		result = treat_orphans(all, &cleaned, err);
	vec_for_each(name, &cleaned)
		note("removed what %s left", *name);
	if (!result && !cleaned.len)
		note("no dead run has left anything");
	strings_free(&cleaned);
	return result;
}

const struct subcommand clean_command = {
	.name = "clean",
	.usage = "[--all]",
	.summary = "remove what dead ktrace runs left in the kernel, and nothing else",
	.examples = "ktrace clean",
	.groups = groups,
	.settings_size = sizeof(bool),
	.run = run,
};

#include <sys/utsname.h>

#include "cmd/format_options.h"
#include "cmd/subcommand.h"
#include "lib/capture/features.h"
#include "lib/capture/kallsyms.h"
#include "lib/capture/kernel.h"

static const struct table_column columns[] = {
	{ "feature", "FEATURE", CELL_TEXT },
	{ "present", "HERE", CELL_TEXT },
	{ "purpose", "FOR", CELL_TEXT },
	{ "needs", "NEEDS", CELL_TEXT },
	{},
};

static const struct option_group groups[] = {
	{ "Options", format_options, 0 },
	{},
};

static void add_row(json_t *rows, const char *name, bool present, const char *purpose,
		    const char *needs)
{
	json_array_append_new(rows,
			      json_pack("{sssbssss?}", "feature", name, "present", present,
					"purpose", purpose, "needs", present ? nullptr : needs));
}

static int run(const struct subcommand *, void *settings, const struct arguments *,
	       struct error *err)
{
	enum result_format format = *(enum result_format *)settings;
	struct utsname host;

	if (format_check(format, 0, err) || kernel_open_to_read(err))
		return -1;
	uname(&host);
	if (format == FORMAT_TEXT)
		printf("Linux %s, with tracefs at %s\n\n", host.release, kernel_tracefs_path());
	fflush(stdout);

	json_t *rows = json_array();

	for (const struct feature *feature = features; feature->name; feature++)
		add_row(rows, feature->name, feature_is_present(feature), feature->purpose,
			feature->option);
	add_row(rows, "symbols", kallsyms_are_visible(), "names for kernel addresses",
		"CONFIG_KALLSYMS, kptr_restrict below 2");
	return format_print_rows(format, "features", columns, rows, err);
}

const struct subcommand check_command = {
	.name = "check",
	.usage = "[options]",
	.summary = "what this kernel can trace, and the config option for what it cannot",
	.examples = "ktrace check\nktrace check --json",
	.groups = groups,
	.settings_size = sizeof(enum result_format),
	.run = run,
};

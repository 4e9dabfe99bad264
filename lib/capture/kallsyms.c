#include "lib/capture/kallsyms.h"

#include <limits.h>
#include <stdio.h>

#define KALLSYMS "/proc/kallsyms"

static int read_lines(struct symbols *symbols, bool only_modules, struct error *err)
{
	FILE *file = fopen(KALLSYMS, "re");
	char *line = nullptr;
	size_t room = 0;

	if (!file)
		return fail_errno(
			err, "kernel addresses will have no names: cannot read /proc/kallsyms");
	setvbuf(file, nullptr, _IOFBF, 65536);
	for (ssize_t len; (len = getline(&line, &room, file)) > 1;)
		if (!only_modules || line[len - 2] == ']')
			symbols_add_kallsyms_line(symbols,
						  (struct bytes){ (uint8_t *)line, len - 1 });
	free(line);
	fclose(file);
	symbols_measure(symbols);
	return 0;
}

int kallsyms_load(struct symbols *symbols, struct error *err)
{
	if (read_lines(symbols, false, err))
		return -1;
	if (!symbols->list.len)
		return fail(err, "kernel addresses will have no names: /proc/kallsyms hides "
				 "them; " KALLSYMS_REMEDY);
	return 0;
}

void kallsyms_load_modules(struct symbols *symbols)
{
	struct error ignored;

	read_lines(symbols, true, &ignored);
}

/* The first address that is not 0, of the lines that end so. Modules come last, and are skipped. */
static uint64_t first_address(const char *line_end, int line_limit)
{
	FILE *file = fopen(KALLSYMS, "re");
	uint64_t address = 0;
	char line[1024];

	while (file && !address && line_limit-- && fgets(line, sizeof(line), file) &&
	       !strchr(line, '['))
		if (strstr(line, line_end))
			address = strtoull(line, nullptr, 16);
	if (file)
		fclose(file);
	return address;
}

bool kallsyms_are_visible(void)
{
	/* The first few can be per-CPU offsets that are truly 0. */
	return first_address("\n", 100);
}

uint64_t kallsyms_text_start(void)
{
	return kallsyms_are_visible() ? first_address(" _stext\n", INT_MAX) : 0;
}

#include <inttypes.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "lib/base/io.h"
#include "lib/base/suggest.h"
#include "lib/capture/kernel.h"
#include "lib/capture/probe_arguments.h"
#include "lib/capture/probe_sites.h"
#include "lib/capture/variants.h"
#include "lib/trace/function_names.h"

/* A 32-bit Arm kernel has no $argN. An argument that cannot be turned goes to it as typed. */
static void put_arguments(const struct probe_request *probe, struct buf *line)
{
	struct operands operands = {};
	struct error untouched;
	struct utsname host;

	uname(&host);
	if (!strncmp(host.machine, "arm", 3) && !probe->on_return && !probe->offset &&
	    !kernel_readme_tells("$arg<N>"))
		operands_of_call(EM_ARM, 4, &operands);
	vec_for_each(argument, &probe->arguments)
		if (operands_put_argument(&operands, *argument, line, &untouched))
			buf_printf(line, " %s", *argument);
}

void probe_add_kernel_site(const struct probe_request *probe, const char *symbol,
			   struct probe_sites *sites)
{
	struct buf line = {};

	if (probe->place)
		buf_printf(&line, "%s:", probe->place);
	buf_puts(&line, symbol);
	if (probe->offset)
		buf_printf(&line, "+%" PRIu64, probe->offset);
	if (probe->kind == PROBE_FPROBE && probe->on_return)
		buf_puts(&line, "%return");
	put_arguments(probe, &line);
	vec_push(&sites->lines, buf_string(&line));
}

/* From "ffffffff81000000 T name\t[module]". The names show even where the addresses are hidden. */
static const char *function_in(char *line)
{
	char *type = strchr(line, ' ');

	if (!type || !type[1] || !strchr("tTwW", type[1]) || type[2] != ' ')
		return nullptr;
	type[3 + strcspn(type + 3, "\t")] = 0;
	return strncmp(type + 3, "__pfx_", strlen("__pfx_")) ? type + 3 : nullptr;
}

int probe_find_kernel_variants(const struct probe_request *probe, struct probe_sites *sites,
			       struct error *err)
{
	char *text = strncmp(probe->name, "0x", 2) ? io_read_text("/proc/kallsyms") : nullptr;
	struct suggest near = { .typed = probe->name };
	enum variant best = text ? VARIANT_NONE : VARIANT_ITSELF;
	struct strings found = {};

	for (char *rest = text, *line; best != VARIANT_ITSELF && (line = strsep(&rest, "\n"));) {
		const char *symbol = function_in(line);
		enum variant variant = symbol ? variant_of(symbol, probe->name) : VARIANT_NONE;

		if (variant < best)
			strings_free(&found);
		best = MIN(best, variant);
		if (variant == VARIANT_NONE && symbol)
			suggest_offer(&near, symbol, symbol);
		else if (symbol && variant == best && !strings_contain(&found, symbol))
			strings_add(&found, symbol);
	}
	free(text);
	if (best == VARIANT_NONE) {
		char *successor = function_successor(probe->name);

		if (successor)
			suggest_offer(&near, probe->name, successor);
		free(successor);
		error_format(err, "this kernel has no function '%s'", probe->name);
		if (!suggest_append(&near, err))
			error_append(err, "; it may be inlined, or in a module that is not loaded");
		return -1;
	}
	if (best != VARIANT_ITSELF) {
		strings_free(&sites->lines);
		vec_for_each(symbol, &found) {
			variant_tell(probe->name, *symbol, best, true);
			probe_add_kernel_site(probe, *symbol, sites);
		}
	}
	strings_free(&found);
	return best != VARIANT_ITSELF;
}

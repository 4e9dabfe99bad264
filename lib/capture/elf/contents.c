#include "lib/capture/elf/contents.h"

#include "lib/capture/elf/demangle.h"
#include "lib/capture/probe_arguments.h"
#include "lib/capture/variants.h"

static void add_usdt(const struct binary *binary, const struct usdt_site *site,
		     struct strings *names)
{
	struct operands operands;
	struct buf line = {};

	operands_of_usdt(binary, site, sizeof(long), &operands);
	buf_printf(&line, "usdt %s:%s(", site->provider, site->name);
	for (unsigned i = 0; i < operands.len; i++)
		buf_printf(&line, "%s%s", i ? ", " : "",
			   *operands.items[i].type ? operands.items[i].type : "?");
	buf_putc(&line, ')');
	vec_push(names, buf_string(&line));
}

void binary_list_contents(const struct binary *binary, struct strings *names)
{
	struct usdt_sites sites = {};
	struct buf name = {};

	vec_for_each(symbol, &binary->symbols) {
		bool is_variant = symbol->name[variant_stem_length(symbol->name)];

		if (symbol->is_data || strstr(symbol->name, ".cold"))
			continue;
		/* Only its linker's name tells a variant from the function. */
		name.len = 0;
		if (is_variant)
			buf_puts(&name, symbol->name);
		else
			demangle(&name, symbol->name, true);
		if (symbol->is_superseded)
			buf_printf(&name, "@%s", symbol->version);
		strings_add(names, buf_string(&name));
	}
	binary_usdt_sites(binary, &sites);
	vec_for_each(site, &sites)
		add_usdt(binary, site, names);
	vec_free(&sites);
	buf_free(&name);
}

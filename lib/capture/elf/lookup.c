#include "lib/capture/elf/lookup.h"

#include <inttypes.h>

#include "lib/base/suggest.h"
#include "lib/capture/elf/demangle.h"
#include "lib/capture/variants.h"

#define ABI_TAG "[abi:"

struct query {
	char *name;
	const char *version; /* or NULL */
	struct buf scratch;
};

void addresses_add(struct addresses *list, uint64_t address)
{
	vec_for_each(known, list)
		if (*known == address)
			return;
	vec_push(list, address);
}

/* Spaces and ABI tags do not count, and a template's name stands for all its instances. */
static bool spells(const char *typed, const char *name)
{
	for (;; typed++, name++) {
		typed += strspn(typed, " ");
		name += strspn(name, " ");
		while (*typed != '[' && !strncmp(name, ABI_TAG, strlen(ABI_TAG)) &&
		       strchr(name, ']'))
			name = strchr(name, ']') + 1;
		if (!*typed || *typed != *name)
			break;
	}
	if (*typed || *name != '<' || strstr(name, ">::") || strspn(name, "<=>") == strlen(name))
		return !*typed && (!*name || (!strcmp(name, "const") && name[-1] == ' '));
	return name[strlen(name) - 1] == '>';
}

static enum variant match(struct query *query, const struct elf_symbol *symbol)
{
	if (symbol->is_data ||
	    (query->version && (!symbol->version || strcmp(query->version, symbol->version) != 0)))
		return VARIANT_NONE;

	enum variant variant = variant_of(symbol->name, query->name);

	if (variant != VARIANT_NONE || symbol->name[0] != '_')
		return variant;

	char *stem = mem_strndup(symbol->name, variant_stem_length(symbol->name));

	if (spells(query->name, demangle(&query->scratch, stem, strchr(query->name, '('))))
		variant = variant_of(symbol->name, stem);
	free(stem);
	return variant;
}

static int refuse_unknown(const struct binary *binary, struct query *query, const char *typed,
			  struct error *err)
{
	struct suggest near = { .typed = query->name };

	vec_for_each(symbol, &binary->symbols) {
		if (symbol->is_data)
			continue;

		const char *name = demangle(&query->scratch, symbol->name, false);
		const char *last_part = strrchr(name, ':');

		if (strcmp(name, query->name) != 0)
			suggest_offer(&near, name, name);
		if (last_part)
			suggest_offer(&near, last_part + 1, name);
	}
	error_format(err, "%s has no function '%s'", binary->path, typed);
	if (!suggest_append(&near, err))
		error_append(err, "; 'ktrace list %s' shows those that it has", binary->path);
	if (!binary->debug.elf && !binary_section(binary, ".symtab", &(GElf_Shdr){}))
		error_append(err, "\nit is stripped, so only exported functions are known; install "
				  "its debug symbols");
	return -1;
}

static int add_symbol(const struct binary *binary, const struct elf_symbol *symbol, uint64_t offset,
		      struct addresses *found, struct error *err)
{
	if (symbol->is_ifunc && offset)
		return fail(err, "%s stands for one of several functions, so it takes no offset",
			    symbol->name);
	if (symbol->is_ifunc)
		return binary_find_ifunc_targets(binary, symbol, found, err);
	if (offset && offset >= symbol->size)
		return fail(err, "%s is only %" PRIu64 " bytes long", symbol->name, symbol->size);
	addresses_add(found, symbol->address + offset);
	return 0;
}

struct match {
	const struct elf_symbol *symbol;
	enum variant variant;
};

/* An older version often calls the newer, so that probing both would count a call twice. */
static unsigned rank(const struct match *match)
{
	return match->variant * 2 + match->symbol->is_superseded;
}

static int find_by_name(const struct binary *binary, struct query *query, const char *typed,
			uint64_t offset, struct addresses *found, struct error *err)
{
	VEC(struct match) matches = {};
	unsigned best = VARIANT_NONE * 2;

	vec_for_each(symbol, &binary->symbols) {
		struct match one = { symbol, match(query, symbol) };

		if (one.variant != VARIANT_NONE)
			vec_push(&matches, one);
		best = MIN(best, rank(&one));
	}

	int result = matches.len ? 0 : refuse_unknown(binary, query, typed, err);

	vec_for_each(one, &matches) {
		variant_tell(typed, one->symbol->name, one->variant, rank(one) == best);
		if (rank(one) == best && !result)
			result = add_symbol(binary, one->symbol, offset, found, err);
	}
	vec_free(&matches);
	return result;
}

int binary_find_function(const struct binary *binary, const char *name, uint64_t offset,
			 struct addresses *found, struct error *err)
{
	char *end;
	uint64_t address = strtoull(name, &end, 16);

	if (!strncmp(name, "0x", 2) && !*end) {
		addresses_add(found, address + offset);
		return 0;
	}

	const char *at = strchrnul(name, '@');
	struct query query = { .name = mem_strndup(name, at - name),
			       .version = *at ? at + strspn(at, "@") : nullptr };
	int result = find_by_name(binary, &query, name, offset, found, err);

	free(query.name);
	buf_free(&query.scratch);
	return result;
}

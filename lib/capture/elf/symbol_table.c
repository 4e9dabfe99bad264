/* Gathers a binary's symbols from its own tables and those of its debug file. */
#include "lib/base/map.h"
#include "lib/base/search.h"
#include "lib/capture/elf/binary.h"

#define VERSION_HIDDEN 0x8000
#define SYMBOL_LIMIT (1 << 23)

struct versions {
	Elf_Data *of_symbols;
	struct map names; /* by index */
};

static void read_version_names(Elf *elf, Elf_Data *data, size_t strings, struct map *names)
{
	GElf_Verdef version;
	GElf_Verdaux first;

	for (size_t at = 0; at < INT32_MAX / 2 && gelf_getverdef(data, (int)at, &version);
	     at += version.vd_next) {
		char *name =
			version.vd_aux < INT32_MAX / 2 &&
					gelf_getverdaux(data, (int)(at + version.vd_aux), &first)
				? elf_strptr(elf, strings, first.vda_name)
				: nullptr;

		if (name && !(version.vd_flags & VER_FLG_BASE))
			map_put(names, version.vd_ndx, name);
		if (!version.vd_next || version.vd_next > data->d_size)
			break;
	}
}

static void set_version(struct binary *binary, struct elf_symbol *symbol,
			const struct versions *versions, int index)
{
	const char *at = strchr(symbol->name, '@');
	GElf_Versym version;

	/* The full table spells it out: name@@DEFAULT or name@OLDER. */
	if (at) {
		vec_push(&binary->cut_names, mem_strndup(symbol->name, at - symbol->name));
		symbol->name = binary->cut_names.items[binary->cut_names.len - 1];
		symbol->is_superseded = at[1] != '@';
		symbol->version = at + 1 + !symbol->is_superseded;
	} else if (symbol->is_exported && gelf_getversym(versions->of_symbols, index, &version)) {
		symbol->version = map_get(&versions->names, version & ~VERSION_HIDDEN);
		symbol->is_superseded = symbol->version && version & VERSION_HIDDEN;
	}
}

static void add_table(struct binary *binary, Elf *elf, Elf_Data *data, const GElf_Shdr *header,
		      const struct versions *versions)
{
	GElf_Sym entry;

	for (int i = 0; binary->symbols.len < SYMBOL_LIMIT && gelf_getsym(data, i, &entry); i++) {
		int type = GELF_ST_TYPE(entry.st_info);
		struct elf_symbol symbol = {
			.address = entry.st_value,
			.size = entry.st_size,
			.name = elf_strptr(elf, header->sh_link, entry.st_name),
			.is_exported = header->sh_type == SHT_DYNSYM,
			.is_ifunc = type == STT_GNU_IFUNC,
			.is_data = type == STT_OBJECT,
		};

		if (!symbol.name || !*symbol.name || entry.st_shndx == SHN_UNDEF ||
		    (type != STT_FUNC && !symbol.is_ifunc && !symbol.is_data))
			continue;
		set_version(binary, &symbol, versions, i);
		vec_push(&binary->symbols, symbol);
	}
}

static void add_tables(struct binary *binary, Elf *elf)
{
	struct versions versions = {};
	Elf_Scn *section = nullptr;
	GElf_Shdr header;

	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header)) {
		if (header.sh_type == SHT_GNU_versym)
			versions.of_symbols = elf_getdata(section, nullptr);
		else if (header.sh_type == SHT_GNU_verdef)
			read_version_names(elf, elf_getdata(section, nullptr), header.sh_link,
					   &versions.names);
	}
	for (section = nullptr;
	     (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);)
		if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
			add_table(binary, elf, elf_getdata(section, nullptr), &header, &versions);
	map_free(&versions.names);
}

/* Of the names for one address, the one that a programmer would write: read, not __GI___read. */
static size_t obscurity(const struct elf_symbol *symbol)
{
	return (symbol->is_data * 8U + !symbol->size * 4U + symbol->is_superseded * 2U +
		!symbol->is_exported) *
		       16UL +
	       MIN(strspn(symbol->name, "_"), 15);
}

static int by_address(const void *left, const void *right)
{
	const struct elf_symbol *a = left, *b = right;

	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	return obscurity(a) != obscurity(b) ? COMPARE(obscurity(a), obscurity(b))
					    : strcmp(a->name, b->name);
}

void binary_load_symbols(struct binary *binary)
{
	add_tables(binary, binary->file.elf);
	if (binary->debug.elf)
		add_tables(binary, binary->debug.elf);
	vec_sort(&binary->symbols, by_address);
}

const struct elf_symbol *binary_function_at(const struct binary *binary, uint64_t address)
{
	const struct elf_symbol *list = binary->symbols.items;

	/* The address of a Thumb function is one above its code. */
	if (binary->machine == EM_ARM)
		address |= 1;

	size_t low = vec_count_up_to(&binary->symbols, address, address);

	if (!low--)
		return nullptr;
	while (low && list[low - 1].address == list[low].address)
		low--;
	/* In a stripped file the nearest symbol is often another function's. */
	return !list[low].is_data && address - list[low].address < MAX(list[low].size, 1)
		       ? &list[low]
		       : nullptr;
}

#include "lib/trace/symbols.h"

#include <ctype.h>

#include "lib/base/search.h"

#define BLOCK_SIZE 65536
#define NAME_LIMIT 1023
/* kallsyms gives no sizes. Past this, the next symbol is in another region altogether. */
#define LARGEST_SYMBOL (1 << 20)
#define LAST_SYMBOL_SIZE 4096

static const char *keep_text(struct symbols *symbols, struct bytes text)
{
	size_t len = MIN(text.len, NAME_LIMIT);

	if (!len)
		return "";
	if (symbols->block_room <= len) {
		vec_push(&symbols->blocks, mem_zalloc(BLOCK_SIZE, 1));
		symbols->block_room = BLOCK_SIZE;
	}

	char *copy =
		symbols->blocks.items[symbols->blocks.len - 1] + BLOCK_SIZE - symbols->block_room;

	/* Names go to every output unescaped. */
	for (size_t i = 0; i < len; i++)
		copy[i] = text.data[i] < ' ' || text.data[i] > '~' ? '?' : text.data[i];
	symbols->block_room -= len + 1;
	return copy;
}

void symbols_add(struct symbols *symbols, uint64_t address, uint64_t size, uint64_t since,
		 struct bytes name, struct bytes module)
{
	const char *last =
		symbols->list.len ? symbols->list.items[symbols->list.len - 1].module : "";
	bool same = strlen(last) == module.len &&
		    (!module.len || !memcmp(last, module.data, module.len));

	vec_push(&symbols->list, (struct symbol){ address, size, since, keep_text(symbols, name),
						  same ? last : keep_text(symbols, module) });
	symbols->time_matters |= since != 0;
}

static bool starts_with(struct bytes text, const char *start)
{
	return text.len >= strlen(start) && !memcmp(text.data, start, strlen(start));
}

void symbols_add_kallsyms_line(struct symbols *symbols, struct bytes line)
{
	uint64_t address = 0;
	size_t at = 0;

	for (; at < line.len && isxdigit(line.data[at]); at++)
		address = address << 4 | ((line.data[at] & 15) + (line.data[at] > '9' ? 9 : 0));
	/* Absolute symbols are per-CPU offsets; a zero address is hidden by kptr_restrict. */
	if (!address || line.len < at + 4 || toupper(line.data[at + 1]) == 'A')
		return;

	struct bytes name = { line.data + at + 3, line.len - at - 3 }, module = {};
	const uint8_t *tab = memchr(name.data, '\t', name.len);

	if (tab) {
		if (name.data + name.len - tab > 3)
			module = (struct bytes){ tab + 2, name.data + name.len - tab - 3 };
		name.len = tab - name.data;
	}
	/* Mapping symbols and local labels lie inside functions. */
	if (starts_with(name, "$") || starts_with(name, ".L"))
		return;
	/* Until symbols_measure, size is the line's place: the kernel prints the first alias. */
	symbols_add(symbols, address, symbols->list.len, 0, name, module);
}

static int by_address(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	return a->since != b->since ? COMPARE(a->since, b->since) : COMPARE(a->size, b->size);
}

void symbols_sort(struct symbols *symbols)
{
	struct symbol *list = symbols->list.items;
	size_t sorted = 1;

	while (sorted < symbols->list.len && by_address(&list[sorted - 1], &list[sorted]) <= 0)
		sorted++;
	if (sorted < symbols->list.len)
		vec_sort(&symbols->list, by_address);
}

void symbols_measure(struct symbols *symbols)
{
	struct symbol *list = symbols->list.items;
	size_t kept = 0;

	symbols_sort(symbols);
	for (size_t i = 0; i < symbols->list.len; i++)
		if (!kept || list[i].address != list[kept - 1].address)
			list[kept++] = list[i];
	symbols->list.len = kept;
	for (size_t i = 0; i < kept; i++) {
		uint64_t to_next =
			i + 1 < kept ? list[i + 1].address - list[i].address : UINT64_MAX;

		list[i].size = to_next <= LARGEST_SYMBOL ? to_next : LAST_SYMBOL_SIZE;
	}
}

const struct symbol *symbols_find(const struct symbols *symbols, uint64_t address, uint64_t ts)
{
	symbols = symbols_all(symbols);

	const struct symbol *list = symbols->list.items, *best = nullptr;
	size_t low = vec_count_up_to(&symbols->list, address, address);

	/* Symbols of modules that took each other's place overlap, but only with near neighbours.
	 */
	for (size_t reach = symbols->time_matters ? 256 : 1; low && reach; reach--) {
		const struct symbol *symbol = &list[--low];

		if (address - symbol->address < symbol->size && symbol->since <= ts &&
		    (!best || symbol->since > best->since))
			best = symbol;
		if (!*symbol->module)
			break;
	}
	return best;
}

const struct symbol *symbols_find_name(const struct symbols *symbols, const char *name)
{
	symbols = symbols_all(symbols);
	vec_for_each(symbol, &symbols->list)
		if (!strcmp(symbol->name, name))
			return symbol;
	return nullptr;
}

void symbols_free(struct symbols *symbols)
{
	vec_for_each(block, &symbols->blocks)
		free(*block);
	vec_free(&symbols->blocks);
	vec_free(&symbols->list);
	*symbols = (struct symbols){};
}

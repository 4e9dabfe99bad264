/* Finds the code behind an IFUNC symbol, without running any code of the binary. */
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <sys/stat.h>

#include "lib/base/wire.h"
#include "lib/capture/elf/lookup.h"

#define RESOLVER_LIMIT 4096
/* .eh_frame_hdr as every linker writes it: version 1, and 32-bit numbers. */
#define UNWIND_INDEX_HEAD "\x01\x1b\x03\x3b"
#define UNWIND_INDEX_AT 12

/* For a library that ktrace has loaded itself, the dynamic linker knows the choice. */
static bool ask_linker(const struct binary *binary, const struct elf_symbol *symbol,
		       uint64_t *address)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", binary->file.fd);

	/* Opened under its real name: the linker remembers names, and descriptors get reused. */
	char *real = realpath(path, nullptr);
	struct stat opened, named;
	void *library = real && !stat(real, &named) && !fstat(binary->file.fd, &opened) &&
					named.st_ino == opened.st_ino &&
					named.st_dev == opened.st_dev
				? dlopen(real, RTLD_LAZY | RTLD_NOLOAD)
				: nullptr;
	struct link_map *map = nullptr;
	void *chosen = nullptr;

	if (library && !dlinfo(library, RTLD_DI_LINKMAP, (void *)&map))
		chosen = symbol->version ? dlvsym(library, symbol->name, symbol->version)
					 : dlsym(library, symbol->name);
	if (chosen)
		*address = (uintptr_t)chosen - map->l_addr;
	if (library)
		dlclose(library);
	free(real);
	return chosen;
}

/* A stripped file still lists the start of every function, for unwinding. */
static bool starts_function(const struct binary *binary, uint64_t address)
{
	const struct elf_symbol *symbol = binary_function_at(binary, address);
	GElf_Shdr header;

	if (symbol)
		return symbol->address == address && !symbol->is_ifunc;

	Elf_Data *index = elf_getdata(binary_section(binary, ".eh_frame_hdr", &header), nullptr);

	if (!index || !index->d_buf || index->d_size < UNWIND_INDEX_AT ||
	    memcmp(index->d_buf, UNWIND_INDEX_HEAD, 4) != 0)
		return false;
	for (size_t at = UNWIND_INDEX_AT; at + 8 <= index->d_size; at += 8)
		if (header.sh_addr + sign_extend(load_le((uint8_t *)index->d_buf + at, 4), 4) ==
		    address)
			return true;
	return false;
}

/* Every function whose address the resolver takes: with lea, or in fixed code with mov. */
static void scan_x86_64(const struct binary *binary, const struct elf_symbol *resolver,
			struct addresses *found)
{
	uint8_t code[RESOLVER_LIMIT];
	size_t len =
		binary_read(binary, resolver->address, code, MIN(resolver->size, sizeof(code)));

	for (size_t at = 1; at + 4 <= len; at++) {
		bool is_lea = at >= 3 && (code[at - 3] & 0xfb) == 0x48 && code[at - 2] == 0x8d &&
			      (code[at - 1] & 0xc7) == 0x05;
		bool is_mov = (code[at - 1] & 0xf8) == 0xb8;
		uint64_t address = sign_extend(load_le(code + at, 4), 4);

		if (is_lea)
			address += resolver->address + at + 4;
		if ((is_lea || (is_mov && binary->segments.items[0].p_vaddr)) &&
		    starts_function(binary, address))
			addresses_add(found, address);
	}
}

int binary_find_ifunc_targets(const struct binary *binary, const struct elf_symbol *symbol,
			      struct addresses *found, struct error *err)
{
	struct addresses targets = {};
	uint64_t address = 0, offset;

	if (ask_linker(binary, symbol, &address)) {
		if (!binary_offset_of(binary, address, PF_X, &offset))
			return fail(err, "%s runs in the kernel's vDSO, where no probe can go",
				    symbol->name);
		addresses_add(&targets, address);
	} else if (binary->machine == EM_X86_64) {
		scan_x86_64(binary, symbol, &targets);
	}
	if (!targets.len)
		return fail(
			err,
			"%s is an IFUNC, and ktrace cannot tell which code it stands for; probe "
			"one of the functions that 'ktrace list %s %s' shows",
			symbol->name, binary->path, symbol->name);
	vec_for_each(target, &targets)
		addresses_add(found, *target);
	vec_free(&targets);
	return 0;
}

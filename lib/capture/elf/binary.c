#include "lib/capture/elf/binary.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <zlib.h>

#include "lib/base/io.h"

#define DEBUG_FOLDER "/usr/lib/debug"

/* Strangers choose these paths, and merely opening a device or a FIFO can act or hang. */
int open_regular_file(int root, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	int place = root == OWN_ROOT ? open(path, O_PATH | O_CLOEXEC)
				     : (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
	struct stat status;
	char link[32];
	int fd = -1;

	if (place < 0)
		return -1;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", place);
	if (!fstat(place, &status) && S_ISREG(status.st_mode))
		fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	else
		errno = ENOEXEC;
	io_close(&place);
	return fd;
}

static void elf_file_close(struct elf_file *file)
{
	elf_end(file->elf);
	file->elf = nullptr;
	io_close(&file->fd);
}

/* Read and not mapped, so that a file which is cut meanwhile cannot raise SIGBUS. */
static bool elf_file_open(struct elf_file *file, int fd)
{
	elf_version(EV_CURRENT);
	*file = (struct elf_file){ fd, fd < 0 ? nullptr : elf_begin(fd, ELF_C_READ, nullptr) };
	if (elf_kind(file->elf) != ELF_K_ELF)
		elf_file_close(file);
	return file->elf;
}

static struct bytes build_id(Elf *elf)
{
	const void *id = nullptr;
	ssize_t len = dwelf_elf_gnu_build_id(elf, &id);

	return (struct bytes){ id, MAX(len, 0) };
}

static uint32_t file_crc(int fd)
{
	uint8_t block[65536];
	uLong crc = 0;
	off_t at = 0;

	for (ssize_t len; (len = io_read(fd, block, sizeof(block), at)) > 0; at += len)
		crc = crc32(crc, block, len);
	return crc;
}

/* The debug file of another build would give wrong addresses. */
static bool try_debug_file(struct binary *binary, int root, const char *path, uint32_t crc)
{
	if (!elf_file_open(&binary->debug, open_regular_file(root, path)))
		return false;

	struct bytes own = build_id(binary->file.elf), other = build_id(binary->debug.elf);

	if (own.len ? own.len != other.len || memcmp(own.data, other.data, own.len) != 0
		    : file_crc(binary->debug.fd) != crc)
		elf_file_close(&binary->debug);
	return binary->debug.elf;
}

/* libdwfl would do this, but it also asks debuginfod servers, and knows no other root. */
static void find_debug_file(struct binary *binary, int root)
{
	struct bytes id = build_id(binary->file.elf);
	const char *slash = strrchr(binary->path, '/'), *path = binary->path;
	int folder_len = slash ? (int)(slash - path + 1) : 0;
	struct strings places = {};
	GElf_Word crc = 0;
	const char *link = dwelf_elf_gnu_debuglink(binary->file.elf, &crc);

	if (id.len) {
		struct buf place = {};

		buf_puts(&place, DEBUG_FOLDER "/.build-id/");
		for (size_t i = 0; i < id.len; i++)
			buf_printf(&place, i ? "%02x" : "%02x/", id.data[i]);
		buf_puts(&place, ".debug");
		vec_push(&places, buf_string(&place));
	}
	if (link && !strchr(link, '/')) {
		vec_push(&places, mem_printf("%.*s%s", folder_len, path, link));
		vec_push(&places, mem_printf("%.*s.debug/%s", folder_len, path, link));
		vec_push(&places, mem_printf(DEBUG_FOLDER "/%.*s%s", folder_len, path, link));
	}
	vec_for_each(place, &places)
		if (try_debug_file(binary, root, *place, crc) ||
		    (root != OWN_ROOT && try_debug_file(binary, OWN_ROOT, *place, crc)))
			break;
	strings_free(&places);
}

struct binary *binary_open(int fd, int root, const char *path, struct error *err)
{
	struct binary *binary = mem_new(struct binary);
	GElf_Phdr segment;
	GElf_Ehdr header;

	binary->path = mem_strdup(path);
	binary->debug.fd = -1;
	if (elf_file_open(&binary->file, fd) && gelf_getehdr(binary->file.elf, &header)) {
		binary->machine = header.e_machine;
		for (int i = 0; gelf_getphdr(binary->file.elf, i, &segment); i++)
			if (segment.p_type == PT_LOAD)
				vec_push(&binary->segments, segment);
	}
	if (!binary->segments.len) {
		error_format(err, "%s is not an ELF program or library", path);
		binary_free(binary);
		return nullptr;
	}
	if (!binary_section(binary, ".symtab", &(GElf_Shdr){}))
		find_debug_file(binary, root);
	binary_load_symbols(binary);
	return binary;
}

void binary_free(struct binary *binary)
{
	if (!binary)
		return;
	elf_file_close(&binary->file);
	elf_file_close(&binary->debug);
	vec_free(&binary->segments);
	vec_free(&binary->symbols);
	strings_free(&binary->cut_names);
	free(binary->path);
	free(binary);
}

bool binary_offset_of(const struct binary *binary, uint64_t address, unsigned flags,
		      uint64_t *offset)
{
	vec_for_each(segment, &binary->segments) {
		if (address - segment->p_vaddr < segment->p_filesz &&
		    !(flags & ~segment->p_flags)) {
			*offset = address - segment->p_vaddr + segment->p_offset;
			return true;
		}
	}
	return false;
}

bool binary_address_of(const struct binary *binary, uint64_t offset, unsigned flags,
		       uint64_t *address)
{
	vec_for_each(segment, &binary->segments) {
		if (offset - segment->p_offset < segment->p_filesz &&
		    !(flags & ~segment->p_flags)) {
			*address = offset - segment->p_offset + segment->p_vaddr;
			return true;
		}
	}
	return false;
}

size_t binary_read(const struct binary *binary, uint64_t address, void *data, size_t len)
{
	uint64_t offset;
	ssize_t got = binary_offset_of(binary, address, 0, &offset) && offset <= INT64_MAX
			      ? io_read(binary->file.fd, data, len, (off_t)offset)
			      : 0;

	return MAX(got, 0);
}

Elf_Scn *binary_section(const struct binary *binary, const char *name, GElf_Shdr *header)
{
	Elf *elf = binary->file.elf;
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return nullptr;
	for (Elf_Scn *section = nullptr; (section = elf_nextscn(elf, section));) {
		const char *own = gelf_getshdr(section, header)
					  ? elf_strptr(elf, names, header->sh_name)
					  : nullptr;

		if (own && !strcmp(own, name))
			return section;
	}
	return nullptr;
}

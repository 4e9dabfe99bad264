#include "lib/capture/mappings/files.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <xxhash.h>

#include "lib/base/io.h"
#include "lib/base/units.h"

#define LOADED_LIMIT 64
/* Some 100 bytes each, with the name. */
#define SYMBOL_BUDGET (1 << 20)
#define CONTENT_LOST UINT64_MAX

static int64_t time_of(struct timespec time)
{
	return time.tv_sec * (int64_t)NS_PER_S + time.tv_nsec;
}

/* On these, stat and the mapping name different devices for one file. */
static bool has_two_devices(int fd)
{
	struct statfs system;

	return !fstatfs(fd, &system) && ((uint32_t)system.f_type == BTRFS_SUPER_MAGIC ||
					 system.f_type == OVERLAYFS_SUPER_MAGIC);
}

struct wanted {
	const struct mapping *mapping;
	int64_t seen; /* by the wall clock */
	uint64_t content;
};

/*
 * Closes fd unless it is the mapped file. An inode's number is given out again as soon as its file
 * is deleted, so a file that has changed since the mapping was seen is taken for another. Only
 * while the process lives is a mere rename or chmod told apart from that.
 */
static int keep_if_same(struct wanted *wanted, int fd, bool is_still_mapped)
{
	const struct mapped_file *file = &wanted->mapping->file;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) || status.st_ino != file->inode ||
	    (status.st_dev != file->device && !has_two_devices(fd)) ||
	    (time_of(status.st_ctim) > wanted->seen &&
	     (!is_still_mapped || time_of(status.st_mtim) > wanted->seen))) {
		io_close(&fd);
		return -1;
	}

	const int64_t facts[] = { (int64_t)status.st_dev, (int64_t)status.st_ino, status.st_size,
				  time_of(status.st_ctim) };

	wanted->content = XXH3_64bits(facts, sizeof(facts)) >> 1 | 1;
	return fd;
}

/* Once a process has gone, its parent is the likeliest to see the same files. */
static int open_mapped(struct wanted *wanted, int pid, int *root)
{
	const struct mapping *mapping = wanted->mapping;
	const int viewers[] = { pid, mapping->parent, 0 };
	int fd = keep_if_same(wanted, proc_maps_open(pid, &mapping->file), true);

	for (size_t i = 0; i < COUNT_OF(viewers); i++) {
		*root = viewers[i] ? proc_root_open(viewers[i]) : OWN_ROOT;
		if (fd < 0)
			fd = keep_if_same(wanted, open_regular_file(*root, mapping->file.path),
					  false);
		if (fd >= 0)
			break;
		io_close(root);
	}
	return fd;
}

static struct loaded_file *find_loaded(struct files *files, uint64_t content)
{
	vec_for_each(file, &files->loaded) {
		if (file->content == content) {
			file->last_use = ++files->uses;
			return file;
		}
	}
	return nullptr;
}

static void make_room(struct files *files)
{
	while (files->loaded.len) {
		struct loaded_file *oldest = files->loaded.items;
		size_t symbols = 0;

		vec_for_each(file, &files->loaded) {
			symbols += file->binary ? file->binary->symbols.len : 0;
			if (file->last_use < oldest->last_use)
				oldest = file;
		}
		/* A few always stay, so that one huge program is not read again and again. */
		if (files->loaded.len < LOADED_LIMIT &&
		    (symbols <= SYMBOL_BUDGET || files->loaded.len <= LOADED_LIMIT / 4))
			break;
		binary_free(oldest->binary);
		*oldest = files->loaded.items[--files->loaded.len];
	}
}

const struct binary *files_binary(struct files *files, struct mapping *mapping, int pid,
				  struct clock_pair now)
{
	const struct loaded_file *known = find_loaded(files, mapping->content);

	if (known || mapping->content == CONTENT_LOST)
		return known ? known->binary : nullptr;

	struct wanted wanted = { mapping, now.wall - (int64_t)(now.ts - mapping->seen),
				 CONTENT_LOST };
	int root, fd = open_mapped(&wanted, pid, &root);
	struct binary *binary = nullptr;
	struct error ignored;

	mapping->content = wanted.content;
	if (fd >= 0 && (known = find_loaded(files, wanted.content))) {
		binary = known->binary;
		io_close(&fd);
	} else if (fd >= 0) {
		make_room(files);
		binary = binary_open(fd, root, mapping->file.path, &ignored);
		vec_push(&files->loaded,
			 (struct loaded_file){ wanted.content, binary, ++files->uses });
	}
	io_close(&root);
	return binary;
}

void files_free(struct files *files)
{
	vec_for_each(file, &files->loaded)
		binary_free(file->binary);
	vec_free(&files->loaded);
}

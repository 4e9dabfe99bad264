#include "lib/capture/elf/locate.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/capture/proc_maps.h"

struct search {
	const char *name;
	struct binaries *found;
	bool explained; /* err says why a file was no good */
	struct error *err;
};

void binaries_free(struct binaries *binaries)
{
	vec_for_each(binary, binaries)
		binary_free(*binary);
	vec_free(binaries);
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Takes over fd, which may be -1. */
static bool add_file(struct search *search, int fd, int root, const char *path)
{
	struct stat status, other;

	if (fd < 0 || fstat(fd, &status)) {
		if (errno != ENOENT && errno != ENOTDIR) {
			error_format_errno(search->err, "cannot read %s", path);
			search->explained = true;
		}
		io_close(&fd);
		return false;
	}
	vec_for_each(known, search->found) {
		if (!fstat((*known)->file.fd, &other) && is_same_file(&status, &other)) {
			close(fd);
			return true;
		}
	}

	struct binary *binary = binary_open(fd, root, path, search->err);

	if (binary)
		vec_push(search->found, binary);
	search->explained |= !binary;
	return binary;
}

static bool add_path(struct search *search, int root, const char *path)
{
	/* A debug file lies beside the real file, not beside a link to it. */
	char *real = root == OWN_ROOT ? realpath(path, nullptr) : nullptr;
	bool added = add_file(search, open_regular_file(root, path), root, real ? real : path);

	free(real);
	return added;
}

/* libc and c both mean libc.so.6 and libc-2.31.so. */
static bool names_library(const char *name, const char *file)
{
	if (strncmp(name, "lib", 3) != 0 && !strncmp(file, "lib", 3))
		file += 3;
	if (strncmp(file, name, strlen(name)) != 0 || !strstr(file, ".so"))
		return false;

	const char *rest = file + strlen(name);

	if (*rest == '-' || *rest == '.')
		rest += strspn(rest + 1, "0123456789.") + 1;
	return !*rest || (!strncmp(rest, "so", 2) && !rest[2 + strspn(rest + 2, "0123456789.")]);
}

static bool add_libraries_in(struct search *search, int root, const char *folder)
{
	struct dirent **entries;
	int count = root == OWN_ROOT ? scandir(folder, &entries, nullptr, alphasort)
				     : scandirat(root, folder + strspn(folder, "/"), &entries,
						 nullptr, alphasort);
	bool any = false;

	for (int i = 0; i < count; i++) {
		if (names_library(search->name, entries[i]->d_name)) {
			char *path = mem_printf("%s/%s", folder, entries[i]->d_name);

			any |= add_path(search, root, path);
			free(path);
		}
		free(entries[i]);
	}
	if (count >= 0)
		free((void *)entries);
	return any;
}

/* In the dynamic linker's order. */
static void list_library_folders(struct strings *folders)
{
	const char *chosen = getenv("LD_LIBRARY_PATH");
	glob_t files = {};

	strings_split(folders, chosen ? chosen : "", ":");
	glob("/etc/ld.so.conf{,.d/*.conf}", GLOB_BRACE, nullptr, &files);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		char *text = io_read_text("%s", files.gl_pathv[i]);

		for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
			if (*line == '/')
				strings_add(folders, line);
		free(text);
	}
	globfree(&files);
	strings_split(folders, "/lib64:/usr/lib64:/lib:/usr/lib", ":");
}

static bool add_by_search(struct search *search, int root)
{
	const char *name = search->name, *path = getenv("PATH");
	struct strings folders = {};
	bool found = false;

	if (strchr(name, '/'))
		return (root == OWN_ROOT || *name == '/') && add_path(search, root, name);
	strings_split(&folders, path ? path : "/usr/bin:/bin", ":");
	for (size_t i = 0; i < folders.len && !found; i++) {
		char *program = mem_printf("%s/%s", folders.items[i], name);

		found = add_path(search, root, program);
		free(program);
	}
	strings_free(&folders);
	list_library_folders(&folders);
	for (size_t i = 0; i < folders.len && !found; i++)
		found = add_libraries_in(search, root, folders.items[i]);
	strings_free(&folders);
	return found || (root == OWN_ROOT && add_path(search, root, name));
}

/* This finds the file that runs, even if an upgrade has replaced it since. */
static bool add_mapped(struct search *search, int pid, int root)
{
	const char *name = search->name;
	char *real = root == OWN_ROOT && strchr(name, '/') ? realpath(name, nullptr) : nullptr;
	struct mapped_files maps = {};
	bool any = false;

	proc_maps_read(pid, &maps);
	vec_for_each(map, &maps) {
		const char *file = strrchr(map->path, '/') + 1;

		if (!strcmp(map->path, real ? real : name) || !strcmp(file, name) ||
		    names_library(name, file))
			any |= add_file(search, proc_maps_open(pid, map), root, map->path);
	}
	proc_maps_free(&maps);
	free(real);
	return any;
}

int binaries_locate(const char *name, const struct pids *processes, struct binaries *found,
		    struct error *err)
{
	struct search search = { .name = name, .found = found, .err = err };
	bool look_here = !processes->len;

	vec_for_each(pid, processes) {
		int root = proc_root_open(*pid);

		if (!add_mapped(&search, *pid, root))
			look_here |= root == OWN_ROOT || !add_by_search(&search, root);
		io_close(&root);
	}
	if (look_here)
		add_by_search(&search, OWN_ROOT);
	if (found->len || search.explained)
		return found->len ? 0 : -1;
	if (strchr(name, '/'))
		return fail(err, "there is no file %s", name);
	return fail(err, "there is no program or library '%s'; give its path", name);
}

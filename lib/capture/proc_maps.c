#include "lib/capture/proc_maps.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "lib/base/io.h"
#include "lib/capture/elf/binary.h"

#define DELETED " (deleted)"

/* 55d0c0a00000-55d0c0a21000 r-xp 00002000 fe:01 1234   /usr/bin/cat */
static void add_line(struct mapped_files *maps, char *line)
{
	struct mapped_file map;
	char *path = strchr(line, '/'), *at;

	map.start = strtoull(line, &at, 16);
	if (!path || *at != '-')
		return;
	map.end = strtoull(at + 1, &at, 16);
	if (path - at < 6 || at[3] != 'x')
		return;
	map.offset = strtoull(at + 5, &at, 16);

	unsigned major = strtoul(at, &at, 16), minor = strtoul(at + (*at == ':'), &at, 16);
	size_t len = strlen(path);

	map.device = makedev(major, minor);
	map.inode = strtoull(at, nullptr, 10);
	if (len > strlen(DELETED) && !strcmp(path + len - strlen(DELETED), DELETED))
		len -= strlen(DELETED);
	map.path = mem_strndup(path, len);
	vec_push(maps, map);
}

void proc_maps_read(int pid, struct mapped_files *maps)
{
	char *text = io_read_text("/proc/%d/maps", pid);

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		add_line(maps, line);
	free(text);
}

void proc_maps_free(struct mapped_files *maps)
{
	vec_for_each(map, maps)
		free(map->path);
	vec_free(maps);
}

int proc_maps_open(int pid, const struct mapped_file *map)
{
	char path[80];

	snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, map->start,
		 map->end);
	return open_regular_file(OWN_ROOT, path);
}

static bool differs_from_own(int pid, const char *entry)
{
	struct stat own, other;
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/%s", entry);
	if (stat(path, &own))
		return false;
	snprintf(path, sizeof(path), "/proc/%d/%s", pid, entry);
	return !stat(path, &other) && (own.st_dev != other.st_dev || own.st_ino != other.st_ino);
}

int proc_root_open(int pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/root", pid);
	return differs_from_own(pid, "ns/mnt") || differs_from_own(pid, "root")
		       ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC)
		       : OWN_ROOT;
}

#include "lib/base/place.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "lib/base/io.h"

#define LINK_LIMIT 40

struct walk {
	struct place *place;
	const char *path;
	char *rest;
	int links;
};

long place_sudo_id(const char *variable)
{
	const char *text = geteuid() == 0 ? getenv(variable) : nullptr;

	return text && *text ? strtol(text, nullptr, 10) : -1;
}

bool place_trusts(uid_t owner)
{
	return owner == 0 || owner == geteuid() || (long)owner == place_sudo_id("SUDO_UID");
}

static void replace_text(char **text, char *next)
{
	free(*text);
	*text = next;
}

/* Moves the first part of what is left into the place's name. */
static void take_part(struct walk *walk)
{
	const char *part = walk->rest + strspn(walk->rest, "/");
	size_t len = strcspn(part, "/");

	replace_text(&walk->place->name, len ? mem_strndup(part, len) : mem_strdup("."));
	replace_text(&walk->rest, mem_strdup(part + len));
}

static int open_part(struct place *place, int flags)
{
	/* Only O_DIRECTORY sets off an automount. */
	int fd = openat(place->folder, place->name, O_PATH | O_CLOEXEC | O_DIRECTORY | flags);

	if (fd < 0 && errno == ENOTDIR)
		fd = openat(place->folder, place->name, O_PATH | O_CLOEXEC | flags);
	if (fd >= 0 && fstat(fd, &place->status))
		io_close(&fd);
	return fd;
}

static int splice_link(struct walk *walk, int link)
{
	char target[PATH_MAX];
	ssize_t len = readlinkat(link, "", target, sizeof(target));

	if (len <= 0)
		return -1;
	if (*target == '/') {
		io_close(&walk->place->folder);
		walk->place->folder = open("/", O_PATH | O_CLOEXEC);
	}
	walk->place->through_link |= !*walk->rest;
	replace_text(&walk->rest, mem_printf("%.*s%s", (int)len, target, walk->rest));
	return 0;
}

/* The text of a link in /proc need not be a path: it may stand for a pipe, or another root. */
static int follow_in_proc(struct walk *walk, int link)
{
	struct place *place = walk->place;
	struct statfs disk;
	int fd =
		!fstatfs(link, &disk) && disk.f_type == PROC_SUPER_MAGIC ? open_part(place, 0) : -1;

	if (fd >= 0 && S_ISREG(place->status.st_mode))
		io_close(&fd);
	place->is_descriptor = fd >= 0 && !*walk->rest;
	return fd;
}

/* 1 at the end of the path, 0 before it, or -1. */
static int step(struct walk *walk, struct error *err)
{
	struct place *place = walk->place;

	take_part(walk);

	int fd = open_part(place, O_NOFOLLOW), link = -1, result = 0;

	if (fd >= 0 && S_ISLNK(place->status.st_mode)) {
		link = fd;
		fd = -1;
		errno = ELOOP;
		if (!place_trusts(place->status.st_uid))
			result = fail(err,
				      "%s leads through %s, a link that user %u made, so it is not "
				      "followed",
				      walk->path, place->name, (unsigned)place->status.st_uid);
		else if (++walk->links > LINK_LIMIT ||
			 ((fd = follow_in_proc(walk, link)) < 0 && splice_link(walk, link)))
			result = fail_errno(err, "cannot write %s", walk->path);
	} else if (fd < 0) {
		result = errno == ENOENT && !*walk->rest
				 ? 1
				 : fail_errno(err, "cannot write %s", walk->path);
	}
	io_close(&link);
	if (fd < 0)
		return result;
	place->exists = !*walk->rest;
	close(place->exists ? fd : place->folder);
	if (!place->exists)
		place->folder = fd;
	return place->exists;
}

int place_find(struct place *place, const char *path, struct error *err)
{
	struct walk walk = { place, path, mem_strdup(path), 0 };

	*place = (struct place){ .folder = open(*path == '/' ? "/" : ".", O_PATH | O_CLOEXEC) };

	int result = place->folder < 0 ? fail_errno(err, "cannot write %s", path) : 0;

	while (!result)
		result = step(&walk, err);
	free(walk.rest);
	if (result < 0)
		place_free(place);
	return MIN(result, 0);
}

void place_free(struct place *place)
{
	if (place->name)
		io_close(&place->folder);
	free(place->name);
	*place = (struct place){};
}

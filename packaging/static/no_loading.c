/*
 * Replaces, through the linker's --wrap, those calls of glibc that load shared libraries, which
 * would have to be of the very version that ktrace was linked with. Users and groups therefore come
 * only from /etc/passwd and /etc/group.
 */
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>

void *__wrap_dlopen(const char *, int)
{
	return nullptr;
}

struct passwd *__wrap_getpwnam(const char *name)
{
	FILE *file = fopen("/etc/passwd", "re");
	struct passwd *user;

	if (!file)
		return nullptr;
	do
		user = fgetpwent(file);
	while (user && strcmp(user->pw_name, name) != 0);
	fclose(file);
	return user;
}

int __wrap_initgroups(const char *name, gid_t first)
{
	static gid_t groups[NGROUPS_MAX];
	FILE *file = fopen("/etc/group", "re");
	const struct group *group;
	size_t count = 0;

	groups[count++] = first;
	while (file && (group = fgetgrent(file)))
		for (char **member = group->gr_mem; *member && count < NGROUPS_MAX; member++)
			if (group->gr_gid != first && !strcmp(*member, name))
				groups[count++] = group->gr_gid;
	if (file)
		fclose(file);
	return setgroups(count, groups);
}

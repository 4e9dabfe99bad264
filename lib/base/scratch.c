#include "lib/base/scratch.h"

#include <fcntl.h>
#include <libgen.h>
#include <unistd.h>

#include "lib/base/mem.h"

int scratch_open(const char *beside, struct error *err)
{
	const char *chosen = getenv("TMPDIR");
	char *copy = beside ? mem_strdup(beside) : nullptr;
	const char *folder = copy ? dirname(copy) : chosen && *chosen ? chosen : "/tmp";
	char *path = mem_printf("%s/.ktrace-XXXXXX", folder);
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd < 0)
		error_format_errno(err, "cannot make a temporary file in %s", folder);
	else
		unlink(path);
	free(path);
	free(copy);
	return fd;
}

#include "lib/capture/orphans.h"

#include <errno.h>
#include <tracefs.h>

#include "lib/capture/instance.h"
#include "lib/capture/kernel.h"
#include "lib/capture/probes.h"

/* Every run has this instance, and holds its files open while it has a process. */
#define NAMES_SUFFIX "-names"

void orphans_find(struct strings *runs)
{
	char **names = tracefs_instances("^ktrace-[0-9]\\+-[0-9a-f]\\{6\\}" NAMES_SUFFIX "$");

	for (char **name = names; name && *name; name++) {
		char *run = mem_strndup(*name, strlen(*name) - strlen(NAMES_SUFFIX));

		if (!undo_log_exists(run))
			strings_add(runs, run);
		free(run);
	}
	tracefs_list_free(names);
}

static int remove_instance(const char *run, const char *suffix, struct error *err)
{
	char *name = mem_printf("%s%s", run, suffix);
	int result = instance_remove(name, err);

	free(name);
	return result;
}

static int remove_probes(const char *run, struct error *err)
{
	char *group = probes_group(run);
	struct strings events = {};
	size_t len = strlen(group);
	int result = 0;

	kernel_dynamic_events(&events);
	vec_for_each(event, &events) {
		if (result || strncmp(*event, group, len) != 0 || (*event)[len] != ':')
			continue;

		char *removal = mem_printf("-:%s/%s\n", group, *event + len + 1);

		/* A probe with several sites is listed once for each. */
		if (instance_append(nullptr, "dynamic_events", removal, err) && err->code != ENOENT)
			result = -1;
		free(removal);
	}
	strings_free(&events);
	free(group);
	return result;
}

int orphan_remove(const char *run, struct error *err)
{
	if (remove_instance(run, NAMES_SUFFIX, err))
		return err->code == EBUSY ? 0 : -1;
	return remove_instance(run, "-latency", err) || remove_instance(run, "", err) ||
			       remove_probes(run, err)
		       ? -1
		       : 1;
}

#include "lib/capture/lineage.h"

#include <sys/param.h>

#include "lib/base/mem.h"

/* The kernel's PID_MAX_LIMIT. */
#define PID_LIMIT (4 * 1024 * 1024)

static bool is_pid(int pid)
{
	return pid > 0 && pid < PID_LIMIT;
}

void lineage_add(struct lineage *lineage, int pid)
{
	if (!lineage->bits)
		lineage->bits = mem_zalloc(PID_LIMIT / NBBY, 1);
	if (is_pid(pid))
		setbit(lineage->bits, pid);
}

void lineage_fork(struct lineage *lineage, int parent, int child)
{
	if (lineage->takes_children && lineage_has(lineage, parent))
		lineage_add(lineage, child);
	else if (lineage_has(lineage, child))
		clrbit(lineage->bits, child);
}

bool lineage_has(const struct lineage *lineage, int pid)
{
	return lineage->bits && is_pid(pid) && isset(lineage->bits, pid);
}

void lineage_free(struct lineage *lineage)
{
	free(lineage->bits);
}

/*
 * The tasks that are or have been on an instance's pid list. The kernel takes a task off it soon
 * after the task has gone, which can be before its records are read.
 */
#pragma once

#include <stdint.h>

/* Starts as zeroes. */
struct lineage {
	bool takes_children;
	uint8_t *bits;
};

void lineage_add(struct lineage *lineage, int pid);
/* Give it every fork on the machine: a stranger can be born with the id of a member. */
void lineage_fork(struct lineage *lineage, int parent, int child);
bool lineage_has(const struct lineage *lineage, int pid);
void lineage_free(struct lineage *lineage);

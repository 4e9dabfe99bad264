/* Keeps the kernel's pid lists equal to the tasks that were asked for. */
#pragma once

#include "lib/capture/spec.h"
#include "lib/capture/tasks.h"

struct scope {
	const struct scope_spec *spec;
	const struct instance *instance;
	struct tasks *tasks;
	bool has_functions; /* the function tracers have a list of their own */
	bool keeps_lineage; /* for tasks_was_traced */
	bool in_namespace;
	struct pids processes; /* as /proc knows them */
	int command_pid;       /* as the kernel knows it; 0 unless the command is in the scope */
	int witness;	       /* a traced task that was alive when last seen */
};

/* Finds the processes. It touches nothing, and fails with what is missing. */
int scope_find(struct scope *scope, const struct scope_spec *spec, struct error *err);
/*
 * Lists their threads, and command_pid unless it is 0. Set instance and tasks first. In a pid
 * namespace it turns the spec's pids into the kernel's.
 */
int scope_apply(struct scope *scope, int command_pid, struct error *err);
/*
 * Adds the kernel's ids of the threads of one of the processes. Returns how many ended before their
 * id was known, or -1.
 */
int scope_add_threads(const struct scope *scope, int process, struct pids *threads,
		      struct error *err);
/* Adds processes that have taken the name or joined the cgroup since. */
int scope_refresh(struct scope *scope, struct error *err);
/* Brings tasks_was_traced up to date. Any thread may call. */
void scope_note_traced(const struct scope *scope);
/* Whether every traced task has exited. */
bool scope_is_over(struct scope *scope);
void scope_free(struct scope *scope);

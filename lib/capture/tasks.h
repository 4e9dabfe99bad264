/*
 * Keeps the name of every task at every moment, from a second instance that sees each fork, rename
 * and exit on the machine. Its events reach no report and no loss count. Any thread may call.
 */
#pragma once

#include <jansson.h>

#include "lib/capture/proc.h"
#include "lib/capture/ring.h"
#include "lib/trace/ktr/encoder.h"

struct module_load {
	uint64_t ts;
	char name[64];
};

/* In the order of time. */
struct module_loads {
	struct module_load *items;
	size_t len;
	size_t cap;
};

/* Forks may be among the records that the instance has lost. */
struct missed_forks {
	uint64_t records;
	uint64_t since;
};

struct tasks *tasks_open(struct undo *undo, const char *clock, struct error *err);
/* Takes up the instance that the run of that name left. */
struct tasks *tasks_attach(const char *run, struct error *err);
/* From now on the instance stops when this process has gone, however that comes. */
int tasks_tether(struct tasks *tasks, struct error *err);
void tasks_close(struct tasks *tasks);

/* Reads what has happened. Returns the modules loaded since the last call, to free. */
struct module_loads tasks_take_module_loads(struct tasks *tasks);
/* ktr_writer_calls.name_tasks */
void tasks_name(struct tasks *tasks, struct encoder *encoder, const int32_t *pids, size_t count,
		uint64_t last_ts);
/* Notes a process's threads while they are still there to be asked. */
void tasks_remember(struct tasks *tasks, int pid);
/* The same for every process in /proc. In a pid namespace, either reads what has happened. */
void tasks_remember_all(struct tasks *tasks);
/* What has been remembered, for a later process. Load it before any other call. */
json_t *tasks_save_groups(struct tasks *tasks);
void tasks_load_groups(struct tasks *tasks, const json_t *pairs);
/* Takes what the kernel's pid list holds. Their later forks are followed from here. */
void tasks_note_traced(struct tasks *tasks, const struct pids *listed, bool with_children);
/* Up to date as of the last tasks_note_traced, also for a task that has gone since. */
bool tasks_was_traced(struct tasks *tasks, int pid);
struct missed_forks tasks_take_missed_forks(struct tasks *tasks);
/* Returns how many names are left. */
size_t tasks_forget_before(struct tasks *tasks, uint64_t ts);

/*
 * In a pid namespace the kernel's id of a task can be learnt only from an event. A thread that has
 * introduced itself can ask for that of any task, and gets 0 for one that is gone.
 */
void tasks_introduce_self(const struct tasks *tasks);
int tasks_kernel_pid(struct tasks *tasks, int local_pid, struct error *err);

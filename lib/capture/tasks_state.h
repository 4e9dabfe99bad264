/* Shared by tasks.c and tasks_identity.c alone. */
#pragma once

#include <pthread.h>

#include "lib/capture/lineage.h"
#include "lib/capture/tasks.h"

#define WAIT_EVENT "sched:sched_process_wait"

struct tasks {
	pthread_mutex_t lock;
	struct instance *instance;
	struct trace *formats;
	VEC(struct ring) rings;
	VEC(struct event) pending;
	struct names names;
	struct map first_groups; /* the process of each thread that is older than the recording */
	bool had_gap;
	struct lineage traced;
	struct missed_forks missed;
	uint64_t known_until;
	struct module_loads module_loads;
	bool in_namespace;
	int marker_fd, tether_fd;
	struct map kernel_pids; /* of the tasks that have introduced themselves, by local pid */
	bool sees_waits;
	int asker, answer; /* a thread that is about to wait, and for whom it did */
};

/* Call these with the lock held. */
void tasks_update(struct tasks *tasks);
void tasks_set_name(struct tasks *tasks, uint64_t since, int32_t pid, int32_t tgid,
		    struct bytes comm);

#include "lib/trace/names.h"

struct task task_make(int32_t pid, int32_t tgid, struct bytes comm)
{
	struct task task = { pid, tgid, "" };

	if (comm.len)
		memcpy(task.comm, comm.data,
		       strnlen((const char *)comm.data, MIN(comm.len, COMM_SIZE - 1)));
	return task;
}

void names_set(struct names *names, uint64_t since, const struct task *task)
{
	struct task_history *history =
		map_obtain(&names->by_pid, (uint32_t)task->pid, sizeof(*history));
	size_t at = history->names.len;

	while (at && history->names.items[at - 1].since > since)
		at--;
	if (since > history->ended)
		history->ended = 0;
	if (at && history->names.items[at - 1].since == since) {
		history->names.items[at - 1].task = *task;
		return;
	}
	vec_reserve(&history->names, history->names.len + 1);
	memmove(history->names.items + at + 1, history->names.items + at,
		(history->names.len++ - at) * sizeof(struct task_name));
	history->names.items[at] = (struct task_name){ since, *task };
}

const struct task_name *history_at(const struct task_history *history, uint64_t ts)
{
	size_t at = history->names.len - 1;

	while (at && history->names.items[at].since > ts)
		at--;
	return &history->names.items[at];
}

static void free_history(void *value)
{
	struct task_history *history = value;

	vec_free(&history->names);
	free(history);
}

size_t names_prune(struct names *names, uint64_t ts)
{
	VEC(uint64_t) gone = {};
	size_t left = 0;

	map_for_each(entry, &names->by_pid) {
		struct task_history *history = entry->value;
		size_t stale = history_at(history, ts) - history->names.items;

		history->names.len -= stale;
		if (stale)
			memmove(history->names.items, history->names.items + stale,
				history->names.len * sizeof(struct task_name));
		if (history->ended && history->ended < ts)
			vec_push(&gone, entry->key);
		else
			left += history->names.len;
	}
	vec_for_each(pid, &gone)
		free_history(map_remove(&names->by_pid, *pid));
	vec_free(&gone);
	return left;
}

void names_free(struct names *names)
{
	map_free_values(&names->by_pid, free_history);
}

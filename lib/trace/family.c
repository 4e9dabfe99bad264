#include "lib/trace/family.h"

/* The values of family->tasks. A pid that -p names can be born after the trace began. */
static char expected, alive;

static void add(struct map *set, int64_t pid, char *state)
{
	map_put(set, (uint32_t)pid, state);
}

void family_init(struct family *family, const struct pids *pids, bool with_children,
		 const struct trace *trace)
{
	const json_t *watched = json_object_get(trace->meta, "watched");
	const char *process;
	json_t *threads;

	*family = (struct family){ .with_children = with_children };
	vec_for_each(pid, pids) {
		add(&family->processes, *pid, &expected);
		add(&family->tasks, *pid, &expected);
	}
	json_object_foreach((json_t *)watched, process, threads)
	{
		int pid = (int)strtol(process, nullptr, 10);
		bool wanted = !pids->len;

		for (size_t i = 0; i < json_array_size(threads); i++)
			wanted |= pids_contain(pids,
					       (int)json_integer_value(json_array_get(threads, i)));
		if (wanted)
			add(&family->processes, pid, &alive);
		for (size_t i = 0; wanted && i < json_array_size(threads); i++)
			add(&family->tasks, json_integer_value(json_array_get(threads, i)), &alive);
	}
	family->everyone = !family->tasks.len;
}

void family_free(struct family *family)
{
	map_free(&family->processes);
	map_free(&family->tasks);
	vec_free(&family->types);
}

const struct field *family_new_task_field(const struct event_type *type)
{
	static const char *const events[][2] = {
		{ "sched:sched_process_fork", "child_pid" },
		{ "sched:sched_wakeup_new", "pid" },
		{ "task:task_newtask", "pid" },
	};

	for (size_t i = 0; i < COUNT_OF(events); i++)
		if (!strcmp(type->full_name, events[i][0]))
			return event_type_field_of(type, events[i][1], FIELD_NUMBER);
	return nullptr;
}

static void follow_fork(struct family *family, int32_t parent, uint32_t child)
{
	/* A stranger's child may have the pid that a member had before. */
	if (!family_has(family, parent)) {
		if (map_get(&family->tasks, child) == &expected)
			return;
		map_remove(&family->tasks, child);
		map_remove(&family->processes, child);
	} else if (family->with_children) {
		add(&family->tasks, child, &alive);
	}
}

void family_follow_slowly(struct family *family, const struct event *event)
{
	const struct task *task = event->task;
	struct family_type *type = vec_at(&family->types, event->type->serial);

	if (task->pid != family->last.pid || task->tgid != family->last.tgid) {
		family->last = *task;
		if (family_has(family, task->pid) ||
		    (task->tgid && map_get(&family->processes, (uint32_t)task->tgid)))
			add(&family->tasks, task->pid, &alive);
	}
	if (unlikely(!type->known))
		*type = (struct family_type){ true, family_new_task_field(event->type) };
	if (unlikely(type->new_task))
		follow_fork(family, task->pid, field_number(type->new_task, event));
}

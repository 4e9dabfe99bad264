#include "lib/capture/mappings/spaces.h"

#include <errno.h>
#include <signal.h>

#include "lib/capture/proc.h"

static void space_free(struct space *space)
{
	vec_for_each(mapping, &space->mappings) {
		if (--(*mapping)->users)
			continue;
		free((*mapping)->file.path);
		free(*mapping);
	}
	vec_free(&space->mappings);
}

static void free_lives(void *first)
{
	for (struct life *life = first, *earlier; life; life = earlier) {
		struct process *process = life->process;

		if (!--process->users) {
			vec_for_each(space, &process->spaces)
				space_free(space);
			vec_free(&process->spaces);
			free(process);
		}
		earlier = life->earlier;
		free(life);
	}
}

void spaces_free(struct spaces *spaces)
{
	map_free_values(&spaces->lives, free_lives);
}

static struct life *latest_life(const struct spaces *spaces, int32_t tid)
{
	return map_get(&spaces->lives, (uint32_t)tid);
}

static struct space *latest_space(const struct process *process)
{
	return &process->spaces.items[process->spaces.len - 1];
}

static void begin_life(struct spaces *spaces, int32_t tid, uint64_t since, struct process *process)
{
	struct life life = { since, 0, process, latest_life(spaces, tid) };

	process->users++;
	map_put(&spaces->lives, (uint32_t)tid, mem_dup(&life, sizeof(life)));
}

static struct process *begin_process(struct spaces *spaces, int32_t pid, uint64_t since)
{
	struct process *process = mem_new(struct process);

	process->pid = pid;
	vec_push(&process->spaces, (struct space){ .since = since });
	begin_life(spaces, pid, since, process);
	return process;
}

static void begin_space(struct process *process, uint64_t since)
{
	since = MAX(since, latest_space(process)->since + 1);
	vec_push(&process->spaces, (struct space){ .since = since });
}

static void share(struct space *space, struct mapping *mapping)
{
	mapping->users++;
	vec_push(&space->mappings, mapping);
}

static void add_mapping(struct process *process, const struct mapped_file *file, uint64_t seen)
{
	struct mapping *mapping = mem_new(struct mapping);

	*mapping = (struct mapping){ .file = *file, .seen = seen, .parent = process->parent };
	mapping->file.path = mem_strdup(file->path);
	share(latest_space(process), mapping);
}

static void read_process(struct spaces *spaces, int pid, uint64_t now, bool from_start)
{
	struct mapped_files files = {};
	struct pids threads = {};

	proc_maps_read(pid, &files);
	if (files.len && proc_list(&threads, "/proc/%d/task", pid)) {
		struct process *process = begin_process(spaces, pid, from_start ? 0 : now);

		process->read_at = now;
		vec_for_each(file, &files)
			add_mapping(process, file, now);
		vec_for_each(tid, &threads)
			if (*tid != pid)
				begin_life(spaces, *tid, from_start ? 0 : now, process);
	}
	vec_free(&threads);
	proc_maps_free(&files);
}

void spaces_read_proc(struct spaces *spaces, const struct trace_clock *clock)
{
	bool from_start = !spaces->lives.entries;
	struct pids pids = {};

	proc_list(&pids, "/proc");
	vec_for_each(pid, &pids)
		read_process(spaces, *pid, trace_clock_now(clock), from_start);
	vec_free(&pids);
}

static bool overlap(const struct mapped_file *a, const struct mapped_file *b)
{
	return a->start < b->end && b->start < a->end;
}

/* The kernel also tells of a mapping when a part of it only changes its permissions. */
static bool is_part_of(const struct mapped_file *part, const struct mapped_file *whole)
{
	return part->path && part->inode == whole->inode && part->device == whole->device &&
	       part->start >= whole->start && part->end <= whole->end &&
	       part->start - part->offset == whole->start - whole->offset &&
	       (part->start != whole->start || part->end != whole->end);
}

/* Unmapping goes untold, but no code runs at an address again without a new mapping. */
static void on_map(struct process *process, const struct change *change)
{
	const struct space before = *latest_space(process);
	bool replaces = false;

	vec_for_each(mapping, &before.mappings) {
		if (is_part_of(&change->map, &(*mapping)->file))
			return;
		replaces |= overlap(&(*mapping)->file, &change->map);
	}
	if (replaces) {
		begin_space(process, change->ts);
		vec_for_each(mapping, &before.mappings)
			if (!overlap(&(*mapping)->file, &change->map))
				share(latest_space(process), *mapping);
	}
	if (change->map.path)
		add_mapping(process, &change->map, change->ts);
}

static void on_fork(struct spaces *spaces, const struct change *change)
{
	const struct life *maker = latest_life(spaces, change->parent);
	bool maker_is_known = maker && maker->process->read_at <= change->ts;

	if (change->pid != change->tid && maker) {
		begin_life(spaces, change->tid, change->ts, maker->process);
		return;
	}

	struct process *child = begin_process(spaces, change->tid, change->ts);

	child->parent = change->parent;
	if (maker_is_known)
		vec_for_each(mapping, &latest_space(maker->process)->mappings)
			share(latest_space(child), *mapping);
}

/* Any process may have changed unseen, or ended and left its pid to another. */
static void on_loss(struct spaces *spaces, uint64_t ts)
{
	map_for_each(entry, &spaces->lives) {
		struct life *life = entry->value;

		if (latest_space(life->process)->mappings.len)
			begin_space(life->process, ts);
		if (!life->ended)
			life->ended = ts;
	}
}

void spaces_apply(struct spaces *spaces, const struct change *change)
{
	struct life *life = latest_life(spaces, change->tid);

	if (change->kind == CHANGE_LOSS) {
		on_loss(spaces, change->ts);
	} else if (change->kind == CHANGE_EXIT) {
		if (life && life->since <= change->ts)
			life->ended = change->ts;
	} else if (life && change->ts < life->process->read_at) {
		return;
	} else if (change->kind == CHANGE_FORK) {
		on_fork(spaces, change);
	} else if (change->kind == CHANGE_EXEC) {
		begin_space(life ? life->process : begin_process(spaces, change->pid, change->ts),
			    change->ts);
	} else if (life) {
		on_map(life->process, change);
	}
}

struct space_span spaces_find(const struct spaces *spaces, int32_t tid, uint64_t ts)
{
	const struct life *life = latest_life(spaces, tid);

	while (life && life->since > ts)
		life = life->earlier;
	for (size_t i = life ? life->process->spaces.len : 0; i--;) {
		const struct space *space = &life->process->spaces.items[i];

		if (space->since <= ts)
			return (struct space_span){ MAX(space->since, life->since),
						    life->process->pid, space };
	}
	return (struct space_span){};
}

struct mapping *space_mapping_at(const struct space *space, uint64_t address)
{
	vec_for_each(mapping, &space->mappings)
		if (address >= (*mapping)->file.start && address < (*mapping)->file.end)
			return *mapping;
	return nullptr;
}

static void forget_spaces(struct process *process, uint64_t ts)
{
	struct space *list = process->spaces.items;
	size_t old = 0;

	for (; old + 1 < process->spaces.len && list[old + 1].since <= ts; old++)
		space_free(&list[old]);
	process->spaces.len -= old;
	memmove(list, list + old, process->spaces.len * sizeof(*list));
}

void spaces_forget_before(struct spaces *spaces, uint64_t ts, uint64_t now)
{
	struct pids gone = {};

	map_for_each(entry, &spaces->lives) {
		struct life *latest = entry->value, *life = latest;
		int tid = (int)entry->key;

		while (life->earlier && life->since > ts)
			life = life->earlier;
		free_lives(life->earlier);
		life->earlier = nullptr;
		forget_spaces(life->process, ts);
		if (!latest->ended || latest->ended >= ts)
			continue;
		/* A process goes on under its first thread's id when that thread has ended. */
		if (tid == latest->process->pid && (!kill(tid, 0) || errno != ESRCH))
			latest->ended = now;
		else
			vec_push(&gone, tid);
	}
	vec_for_each(tid, &gone)
		free_lives(map_remove(&spaces->lives, (uint32_t)*tid));
	vec_free(&gone);
}

/* Waits for kernel locks, by the function that wanted the lock, and waits on futexes, by address.
 */
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <stdio.h>

#include "latency/pairing.h"

/* A task's wait, a spinlock inside it, and the same in a softirq and an interrupt. */
#define NESTING 6
#define SHOWN_FRAMES 16
#define FUTEX_LOCK_PI_MONOTONIC 13

enum {
	ADDRESS,
	FLAGS
};
enum {
	SPIN = 1,
	READ = 2,
	WRITE = 4,
	RT = 8,
	PERCPU = 16,
	MUTEX = 32
};

struct contention {
	uint64_t start, address;
	unsigned flags, cpu;
	size_t depth;
	uint64_t frames[SHOWN_FRAMES];
};

struct waiter {
	struct contention futex; /* its start is 0 if none is open */
	bool wants_stack;
	unsigned depth;
	struct contention open[NESTING];
};

struct locks {
	struct map waiters;	/* by task */
	struct map frame_names; /* by address */
	struct map futex_names;
	uint32_t types[2 * MUTEX];
};

static const char *type_name(unsigned flags)
{
	if (flags & MUTEX)
		return "mutex";
	if (flags & PERCPU)
		return flags & WRITE ? "percpu-rwsem:W" : "percpu-rwsem:R";
	if (flags & SPIN)
		return flags & WRITE ? "rwlock:W" : flags & READ ? "rwlock:R" : "spinlock";
	if (flags & (READ | WRITE))
		return flags & WRITE ? "rwsem:W" : "rwsem:R";
	return flags & RT ? "rtmutex" : "semaphore";
}

static bool is_locking_code(const char *name)
{
	static const char *const patterns[] = {
		"*trace_event_*",
		"*event_triggers_*",
		"*stacktrace_trigger",
		"__traceiter_*",
		"trace_contention*",
		"*_slowpath*",
		"*slowlock*",
		"_raw_*",
		"do_raw_*",
		"mutex_lock*",
		"_mutex_lock*",
		"__mutex_*",
		"*ww_mutex_*",
		"*rt_mutex_*",
		"rt_spin_*",
		"rt_read_lock*",
		"rt_write_lock*",
		"*rwbase_*",
		"down",
		"down_*",
		"__down*",
		"___down*",
		"percpu_down_*",
		"__percpu_down_*",
		"percpu_rwsem_*",
	};

	for (size_t i = 0; i < COUNT_OF(patterns); i++)
		if (!fnmatch(patterns[i], name, 0))
			return true;
	return false;
}

/* 0 for a frame of the locking code itself. */
static uint32_t frame_name_of(struct pairing *pairing, uint64_t address, uint64_t ts)
{
	struct locks *locks = pairing->state;
	uintptr_t known = (uintptr_t)map_get(&locks->frame_names, address);

	if (likely(known))
		return known - 1;

	json_t *symbol = symbol_json(pairing->trace, address, ts);
	const char *text = json_string_value(symbol);
	uintptr_t name = is_locking_code(text) ? 0 : pairing_name(pairing, bytes_of(text));

	json_decref(symbol);
	if (locks->frame_names.len >= CACHE_LIMIT)
		map_free(&locks->frame_names);
	map_put(&locks->frame_names, address, (void *)(name + 1));
	return name;
}

static struct waiter *waiter_of(struct pairing *pairing, const struct event *event)
{
	return map_obtain(&((struct locks *)pairing->state)->waiters, task_key(event),
			  sizeof(struct waiter));
}

static struct contention *find_open(struct waiter *waiter, uint64_t address)
{
	for (unsigned at = waiter->depth; at--;)
		if (waiter->open[at].address == address)
			return &waiter->open[at];
	return nullptr;
}

static void on_begin(struct pairing *pairing, const struct binding *binding,
		     const struct event *event)
{
	struct waiter *waiter = waiter_of(pairing, event);
	uint64_t address = binding_number(binding, ADDRESS, event);
	struct contention *wait = find_open(waiter, address);

	/* A mutex tells again each time that it changes between spinning and sleeping. */
	waiter->wants_stack = !wait || !(wait->flags & MUTEX);
	if (!waiter->wants_stack)
		return;
	if (wait && !pairing_is_sound(pairing, wait->start))
		pairing_drop(pairing, event->task->pid);
	waiter->depth = wait ? (size_t)(wait - waiter->open) : waiter->depth % NESTING;
	wait = &waiter->open[waiter->depth++];
	wait->start = event->ts;
	wait->address = address;
	wait->flags = binding_number(binding, FLAGS, event) % (2 * MUTEX);
	wait->cpu = event->cpu;
	wait->depth = 0;
}

static void on_stack(struct pairing *pairing, const struct binding *, const struct event *event)
{
	struct waiter *waiter =
		map_get(&((struct locks *)pairing->state)->waiters, task_key(event));
	uint64_t frames[STACK_DEPTH_LIMIT];

	if (!waiter || !waiter->wants_stack)
		return;

	struct contention *wait = &waiter->open[waiter->depth - 1];
	size_t depth = event_stack(event, frames), first = 0;

	while (first < depth && !frame_name_of(pairing, frames[first], event->ts))
		first++;
	wait->depth = MIN(depth - first, SHOWN_FRAMES);
	memcpy(wait->frames, frames + first, wait->depth * sizeof(*frames));
	waiter->wants_stack = false;
}

static void hand_in(struct pairing *pairing, const struct contention *wait,
		    const struct event *event, uint32_t caller, uint32_t type)
{
	json_t *card = pairing_add(pairing, &(struct sample){ .start = wait->start,
							      .end = event->ts,
							      .task = event->task,
							      .cpu = wait->cpu,
							      .names = { caller, type } });

	if (!card)
		return;

	json_t *stack = json_array();

	for (size_t i = 0; i < wait->depth; i++)
		json_array_append_new(stack,
				      symbol_json(pairing->trace, wait->frames[i], wait->start));
	json_object_set_new(card, "address", json_sprintf("0x%" PRIx64, wait->address));
	json_object_set_new(card, "stack", stack);
	card_set_detail(card, "%s at %s", json_member_text(card, "type"),
			json_member_text(card, "address"));
}

static void on_end(struct pairing *pairing, const struct binding *binding,
		   const struct event *event)
{
	struct locks *locks = pairing->state;
	struct waiter *waiter = waiter_of(pairing, event);
	const struct contention *wait = find_open(waiter, binding_number(binding, ADDRESS, event));

	waiter->wants_stack = false;
	if (!wait)
		return;
	if (unlikely(!locks->types[wait->flags]))
		locks->types[wait->flags] = pairing_name(pairing, bytes_of(type_name(wait->flags)));
	hand_in(pairing, wait, event,
		wait->depth ? frame_name_of(pairing, wait->frames[0], wait->start) : binding->name,
		locks->types[wait->flags]);
	waiter->depth = wait - waiter->open;
}

static void on_futex(struct pairing *pairing, const struct binding *binding,
		     const struct event *event)
{
	struct contention *wait = &waiter_of(pairing, event)->futex;
	unsigned command = (unsigned)binding_number(binding, FLAGS, event) & FUTEX_CMD_MASK;
	bool waits = command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET ||
		     command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI_MONOTONIC ||
		     command == FUTEX_WAIT_REQUEUE_PI;

	if (wait->start && !pairing_is_sound(pairing, wait->start))
		pairing_drop(pairing, event->task->pid);
	wait->start = waits ? event->ts : 0;
	wait->address = binding_number(binding, ADDRESS, event);
	wait->cpu = event->cpu;
}

/* The threads of a process share a futex's row. */
static uint32_t futex_name(struct pairing *pairing, const struct task *task, uint64_t address)
{
	struct locks *locks = pairing->state;
	uint32_t process = task->tgid ? task->tgid : task->pid;
	uint64_t key = address ^ process * 0x9e3779b97f4a7c15;
	uintptr_t name = (uintptr_t)map_get(&locks->futex_names, key);
	char text[64];

	if (likely(name))
		return name;
	snprintf(text, sizeof(text), "pid %u at 0x%" PRIx64, process, address);
	name = pairing_name(pairing, bytes_of(text));
	if (locks->futex_names.len >= CACHE_LIMIT)
		map_free(&locks->futex_names);
	map_put(&locks->futex_names, key, (void *)name);
	return name;
}

static void on_futex_return(struct pairing *pairing, const struct binding *binding,
			    const struct event *event)
{
	struct contention *wait = &waiter_of(pairing, event)->futex;

	/* EAGAIN: the value had changed, so it did not wait. */
	if (wait->start && (int32_t)binding_number(binding, 0, event) != -EAGAIN)
		hand_in(pairing, wait, event, futex_name(pairing, event->task, wait->address),
			binding->name);
	wait->start = 0;
}

static void bind(struct pairing *pairing, const struct event_type *type, struct binding *binding)
{
	if (type_is(type, "lock:contention_begin")) {
		binding_set(binding, type, "lock_addr flags", on_begin);
	} else if (type_is(type, "lock:contention_end")) {
		binding_set(binding, type, "lock_addr", on_end);
		binding->name = pairing_name(pairing, bytes_of("(no stack)"));
	} else if (type->role == ROLE_KERNEL_STACK) {
		binding->take = on_stack;
	} else if (type_is(type, "syscalls:sys_enter_futex") ||
		   type_is(type, "syscalls:sys_enter_futex_time32")) {
		binding_set(binding, type, "uaddr op", on_futex);
	} else if (type_is(type, "syscalls:sys_exit_futex") ||
		   type_is(type, "syscalls:sys_exit_futex_time32")) {
		binding_set(binding, type, "ret", on_futex_return);
		binding->name = pairing_name(pairing, bytes_of("futex"));
	}
}

static void release(void *state)
{
	struct locks *locks = state;

	map_free_values(&locks->waiters, free);
	map_free(&locks->frame_names);
	map_free(&locks->futex_names);
}

const struct latency_kind lock_kind = {
	.name = "lock",
	.title = "Time waiting for kernel locks and futexes",
	.noun = "wait",
	.needs = { "lock:contention_begin|syscalls:sys_enter_futex",
		   "lock:contention_end|syscalls:sys_exit_futex" },
	.events = "lock:contention_begin,lock:contention_end,syscalls:sys_e*_futex,"
		  "syscalls:sys_e*_futex_time32",
	.record = "-e contention_begin -R stacktrace -e contention_end -e 'sys_e*_futex'",
	.name_keys = { "caller", "type" },
	.state_size = sizeof(struct locks),
	.bind = bind,
	.release = release,
};

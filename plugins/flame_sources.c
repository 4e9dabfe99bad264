#include "plugins/flame_sources.h"

static bool is_wanted(const struct flame_sources *sources, int32_t pid, unsigned cpu)
{
	const struct machine *machine = sources->machine;

	/* What the kernel narrowed needs narrowing only if other tasks are named now. */
	return ((machine->some_tasks && !sources->absences.states.scope->pids.len) ||
		family_has(&machine->family, pid)) &&
	       states_want_cpu(&sources->absences.states, (int)cpu);
}

static void enter_call(void *context, struct call_stack *stack, struct call *call)
{
	struct flame_sources *sources = context;
	struct flame_tree *tree = &sources->trees[FLAME_GRAPH];
	const struct call *caller = call_caller(stack, call);
	uint32_t *name = vec_at(&sources->function_names, call->function);
	uint32_t parent = caller ? caller->mark : FLAME_ROOT;

	if (parent == FLAME_ROOT && is_wanted(sources, stack->task.pid, call->cpu) &&
	    function_is_chosen(&sources->roots,
			       function_name(&sources->calls.names, call->function)))
		parent = flame_child(tree, FLAME_ROOT, flame_name(tree, stack->task.comm),
				     LAYER_TASK);
	if (parent == FLAME_ROOT)
		return;
	if (!*name)
		*name = flame_name(tree, function_name(&sources->calls.names, call->function)) + 1;
	call->mark = flame_child(tree, parent, *name - 1, LAYER_KERNEL);
}

static void leave_call(void *context, struct call_stack *, struct call *call)
{
	struct flame_sources *sources = context;

	if (call->mark && call->end == CALL_RETURNED)
		sources->trees[FLAME_GRAPH].nodes.items[call->mark].self += call_self_ns(call);
}

static bool is_chosen(struct flame_sources *sources, const struct event_type *type)
{
	int8_t *chosen = vec_at(&sources->chosen, type->serial);

	if (unlikely(!*chosen)) {
		bool matches = !sources->events->len && type->role != ROLE_GAP &&
			       !event_name_matches("sched:sched_*", type->system, type->name);

		vec_for_each(pattern, sources->events)
			matches |= type->role != ROLE_GAP &&
				   event_name_matches(*pattern, type->system, type->name);
		*chosen = matches ? 1 : -1;
	}
	return *chosen > 0;
}

static void count_stacked(struct flame_sources *sources, struct flame_cpu *cpu)
{
	if (cpu->is_open && (cpu->event.kernel_stack || cpu->event.user_stack)) {
		uint32_t number = intern_add(&sources->stacked, &cpu->event, sizeof(cpu->event));

		++*vec_at(&sources->stacked_counts, number);
	}
	cpu->is_open = false;
}

static void follow_stacks(struct flame_sources *sources, const struct event *event)
{
	struct flame_cpu *cpu =
		map_obtain(&sources->cpus, (uint64_t)sources->machine->serial << 32 | event->cpu,
			   sizeof(*cpu));

	if (event_type_is_stack(event->type)) {
		uint32_t *stack = event->type->role == ROLE_USER_STACK ? &cpu->event.user_stack
								       : &cpu->event.kernel_stack;

		if (cpu->is_open && cpu->pid == event->task->pid && !*stack)
			*stack = stack_number(&sources->absences.stacks, event);
		return;
	}
	count_stacked(sources, cpu);
	if (is_chosen(sources, event->type) && is_wanted(sources, event->task->pid, event->cpu)) {
		*cpu = (struct flame_cpu){ .pid = event->task->pid, .is_open = true };
		memcpy(cpu->event.comm, event->task->comm, COMM_SIZE);
	}
}

/* Once there are calls, the result is of them; then a call record can only tell of a family. */
static inline bool is_only_for_calls(const struct flame_sources *sources, const struct event *event)
{
	enum event_role role = event->type->role;

	return (role == ROLE_GRAPH_ENTRY || role == ROLE_GRAPH_EXIT) && sources->calls.entries &&
	       sources->machine->trace == event->type->trace && sources->machine->family.everyone;
}

static int take(void *context, const struct batch *batch, struct error *)
{
	struct flame_sources *sources = context;

	batch_for_each(event, batch) {
		enum event_role role = event->type->role;

		if (is_only_for_calls(sources, event)) {
			calls_follow(&sources->calls, event);
			continue;
		}
		needs_see(&sources->needs, event->type);
		sources->machine = absences_follow(&sources->absences, event);
		if (sources->wanted[FLAME_GRAPH] &&
		    (sources->calls.entries || role == ROLE_GRAPH_ENTRY))
			calls_follow(&sources->calls, event);
		if (sources->wanted[FLAME_EVENTS] && role != ROLE_GRAPH_ENTRY &&
		    role != ROLE_GRAPH_EXIT)
			follow_stacks(sources, event);
	}
	return 0;
}

static void add_stacks(struct flame_tree *tree, const struct stack_names *names,
		       const struct stacked_event *event, uint64_t weight)
{
	uint32_t node = flame_child(tree, FLAME_ROOT, flame_name(tree, event->comm), LAYER_TASK);

	for (enum flame_layer layer = LAYER_USER; layer <= LAYER_KERNEL; layer++) {
		struct named_stack stack = stack_of(
			names, layer == LAYER_USER ? event->user_stack : event->kernel_stack);

		while (stack.depth--)
			node = flame_child(
				tree, node,
				flame_name(tree,
					   stack_frame_name(names, stack.frames[stack.depth])),
				layer);
	}
	tree->nodes.items[node].self += weight;
}

int flame_sources_read(struct flame_sources *sources, struct source *source, struct error *err)
{
	struct absences *absences = &sources->absences;

	sources->calls =
		(struct calls){ .enter = enter_call, .leave = leave_call, .context = sources };
	sources->trees[FLAME_GRAPH].counts_ns = sources->trees[FLAME_OFFCPU].counts_ns = true;
	if (source_each(source, take, sources, err))
		return -1;
	calls_finish(&sources->calls);
	states_finish(&absences->states);
	map_for_each(entry, &sources->cpus)
		count_stacked(sources, entry->value);
	for (uint32_t i = 0; i < sources->stacked_counts.len; i++)
		add_stacks(&sources->trees[FLAME_EVENTS], &absences->stacks,
			   (const void *)intern_get(&sources->stacked, i).data,
			   sources->stacked_counts.items[i]);
	vec_for_each(each, &absences->list) {
		const struct departure *departure = &(*each)->departure;
		struct stacked_event event = { "", departure->kernel_stack, departure->user_stack };

		memcpy(event.comm, absences->states.lives.items[departure->life]->task.comm,
		       COMM_SIZE);
		add_stacks(&sources->trees[FLAME_OFFCPU], &absences->stacks, &event, (*each)->ns);
	}
	return 0;
}

void flame_sources_free(struct flame_sources *sources)
{
	for (int kind = 0; kind < FLAME_KIND_COUNT; kind++)
		flame_tree_free(&sources->trees[kind]);
	absences_free(&sources->absences);
	needs_free(&sources->needs);
	strings_free(&sources->roots);
	calls_free(&sources->calls);
	vec_free(&sources->function_names);
	vec_free(&sources->chosen);
	map_free_values(&sources->cpus, free);
	intern_free(&sources->stacked);
	vec_free(&sources->stacked_counts);
}

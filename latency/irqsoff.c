/* Sections with interrupts or preemption off, from the preemptirq events. Idle time is left out. */
#include "latency/pairing.h"

#define IDLE_EXIT UINT32_MAX

enum {
	IRQS = 1,
	PREEMPTION = 2
};
enum {
	CALLER,
	PARENT
};

/* Offsets from _stext, as the events give them. */
struct place {
	int32_t caller, parent;
	bool is_idle;
};

struct cpu_state {
	unsigned off;
	unsigned off_before_idle;
	uint64_t start;
	struct place began;
	bool met_idle_task;
	bool tells_idle; /* cpu_idle events say when it really sleeps */
};

struct sections {
	VEC(struct cpu_state) cpus;
	uint64_t stext;
	struct map names; /* by place, plus one */
};

static uint64_t address_of(struct pairing *pairing, int32_t offset)
{
	struct sections *sections = pairing->state;

	if (!sections->stext)
		sections->stext = strtoull(trace_meta(pairing->trace, "stext"), nullptr, 16);
	if (!sections->stext) {
		const struct symbol *symbol = symbols_find_name(&pairing->trace->symbols, "_stext");

		sections->stext = symbol ? symbol->address : 0;
	}
	return (sections->stext + offset) &
	       (pairing->trace->long_size == 4 ? UINT32_MAX : UINT64_MAX);
}

/* Most sections begin in a locking function, so its caller is named too. */
static uint32_t name_of(struct pairing *pairing, struct place place, uint64_t ts)
{
	struct sections *sections = pairing->state;
	uint64_t key = (uint64_t)(uint32_t)place.caller << 32 | (uint32_t)place.parent;
	uintptr_t known = (uintptr_t)map_get(&sections->names, key);

	if (likely(known))
		return known - 1;

	const struct symbols *symbols = &pairing->trace->symbols;
	const struct symbol *caller = symbols_find(symbols, address_of(pairing, place.caller), ts);
	const struct symbol *parent = symbols_find(symbols, address_of(pairing, place.parent), ts);
	struct buf text = {};

	if (place.is_idle)
		buf_puts(&text, "(idle)");
	else if (caller)
		buf_puts(&text, caller->name);
	else
		buf_printf(&text, "_stext+0x%x", (unsigned)place.caller);
	if (parent && parent != caller && !place.is_idle)
		buf_printf(&text, " < %s", parent->name);

	uint32_t name = pairing_name(pairing, buf_bytes(&text));

	buf_free(&text);
	/* A module's addresses get their names late, and get used again. */
	if (!place.is_idle && sections->stext && (!caller || *caller->module))
		return name;
	if (sections->names.len >= CACHE_LIMIT)
		map_free(&sections->names);
	map_put(&sections->names, key, (void *)((uintptr_t)name + 1));
	return name;
}

static void end_section(struct pairing *pairing, struct cpu_state *cpu, const struct event *event,
			struct place ended)
{
	if (cpu->met_idle_task && !cpu->tells_idle)
		return;

	json_t *card = pairing_add(
		pairing, &(struct sample){ .start = cpu->start,
					   .end = event->ts,
					   .task = event->task,
					   .cpu = event->cpu,
					   .names = { name_of(pairing, cpu->began, cpu->start) } });

	if (!card)
		return;
	json_object_set_new(card, "ended",
			    pairing_name_json(pairing, name_of(pairing, ended, event->ts)));
}

static inline struct cpu_state *cpu_of(struct pairing *pairing, const struct event *event)
{
	struct cpu_state *cpu = vec_at(&((struct sections *)pairing->state)->cpus, event->cpu);

	cpu->met_idle_task |= !event->task->pid;
	return cpu;
}

static inline struct place place_of(const struct binding *binding, const struct event *event)
{
	return (struct place){ (int32_t)binding_number(binding, CALLER, event),
			       (int32_t)binding_number(binding, PARENT, event), false };
}

static void on_disable(struct pairing *pairing, const struct binding *binding,
		       const struct event *event)
{
	struct cpu_state *cpu = cpu_of(pairing, event);

	/* Twice in a row: the event between them is missing. */
	if (unlikely(cpu->off & binding->flags)) {
		if (!pairing_is_sound(pairing, cpu->start))
			pairing_drop(pairing, event->task->pid);
		cpu->off = 0;
	}
	if (!cpu->off) {
		cpu->start = event->ts;
		cpu->began = place_of(binding, event);
		cpu->met_idle_task = !event->task->pid;
	}
	cpu->off |= binding->flags;
}

static void on_enable(struct pairing *pairing, const struct binding *binding,
		      const struct event *event)
{
	struct cpu_state *cpu = cpu_of(pairing, event);

	if (cpu->off == binding->flags)
		end_section(pairing, cpu, event, place_of(binding, event));
	cpu->off &= ~binding->flags;
	cpu->off_before_idle &= ~binding->flags;
}

/* As in the kernel's tracers, a section ends where the CPU goes to sleep and resumes after it. */
static void on_idle(struct pairing *pairing, const struct binding *binding,
		    const struct event *event)
{
	static const struct place idle = { INT32_MIN, INT32_MIN, true };
	struct cpu_state *cpu = cpu_of(pairing, event);

	if ((uint32_t)binding_number(binding, 0, event) != IDLE_EXIT) {
		cpu->tells_idle = true;
		if (cpu->off)
			end_section(pairing, cpu, event, idle);
		cpu->off_before_idle |= cpu->off;
		cpu->off = 0;
		return;
	}
	cpu->tells_idle = true;
	cpu->start = event->ts;
	cpu->began = idle;
	cpu->off |= cpu->off_before_idle;
	cpu->off_before_idle = 0;
}

/* Without cpu_idle events, any sign of the idle task in a section rules it out. */
static void on_other(struct pairing *pairing, const struct binding *, const struct event *event)
{
	cpu_of(pairing, event);
}

static void bind(struct pairing *pairing, const struct event_type *type, struct binding *binding)
{
	const struct latency_kind *kind = pairing->latency->options.kind;
	unsigned wanted =
		(kind != &preemptoff_kind ? IRQS : 0) | (kind != &irqsoff_kind ? PREEMPTION : 0);

	if (!strcmp(type->system, "preemptirq")) {
		binding->flags = type->name[0] == 'i' ? IRQS : PREEMPTION;
		if (binding->flags & wanted)
			binding_set(binding, type, "caller_offs parent_offs",
				    strstr(type->name, "_disable") ? on_disable : on_enable);
		else if (wanted & PREEMPTION)
			binding->take = on_other;
	} else if (type_is(type, "power:cpu_idle")) {
		binding_set(binding, type, "state", on_idle);
	} else if (type_is(type, "sched:sched_switch")) {
		binding->take = on_other;
	}
}

static void gap(struct pairing *pairing, const struct event *event)
{
	vec_at(&((struct sections *)pairing->state)->cpus, event->cpu)->off_before_idle = 0;
}

static void release(void *state)
{
	struct sections *sections = state;

	vec_free(&sections->cpus);
	map_free(&sections->names);
}

#define SECTION_KIND(kind_name, kind_title, glob, ...)            \
	{                                                         \
		.name = (kind_name),                              \
		.title = (kind_title),                            \
		.noun = "section",                                \
		.needs = { __VA_ARGS__ },                         \
		.events = "preemptirq:" glob ",power:cpu_idle",   \
		.record = "-e 'preemptirq:" glob "' -e cpu_idle", \
		.name_keys = { "began" },                         \
		.has_tracer = true,                               \
		.whole_machine = true,                            \
		.per_cpu = true,                                  \
		.state_size = sizeof(struct sections),            \
		.bind = bind,                                     \
		.gap = gap,                                       \
		.release = release,                               \
	}

const struct latency_kind irqsoff_kind =
	SECTION_KIND("irqsoff", "Time with interrupts off", "irq_*", "preemptirq:irq_disable",
		     "preemptirq:irq_enable");
const struct latency_kind preemptoff_kind = SECTION_KIND(
	"preemptoff", "Time with preemption off", "preempt_*", "preemptirq:preempt_disable",
	"preemptirq:preempt_enable", "power:cpu_idle|sched:sched_switch|preemptirq:irq_disable");
const struct latency_kind preemptirqsoff_kind = SECTION_KIND(
	"preemptirqsoff", "Time with interrupts or preemption off", "*", "preemptirq:irq_disable",
	"preemptirq:irq_enable", "preemptirq:preempt_disable", "preemptirq:preempt_enable");

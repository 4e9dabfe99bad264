#include "latency/handlers.h"

#include <stdio.h>

#include "latency/switches.h"

enum {
	ID,
	NAME
};

static const char *const softirq_names[] = { "HI",	 "TIMER",   "NET_TX", "NET_RX",	 "BLOCK",
					     "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU" };

void handlers_bind(struct pairing *pairing, const struct event_type *type, struct binding *binding,
		   take_fn *on_entry, take_fn *on_exit)
{
	static const char *const fields[INTERRUPT_CLASSES] = { "irq ?$name", "vec", "vector",
							       "reason" };
	struct sched_format format = sched_format_of(type);
	bool is_entry = format.meaning == MEANS_INTERRUPT_ENTRY;

	if (!is_entry && format.meaning != MEANS_INTERRUPT_EXIT)
		return;
	binding_set(binding, type, fields[format.interrupt], is_entry ? on_entry : on_exit);
	binding->flags = format.interrupt;
	binding->name =
		pairing_name(pairing, (struct bytes){ (const uint8_t *)type->name,
						      strrchr(type->name, '_') - type->name });
}

static uint32_t name_of(struct pairing *pairing, const struct binding *binding,
			const struct event *event)
{
	uint64_t id = binding_number(binding, ID, event);
	const char *name = nullptr;

	if (binding->flags == INTERRUPT_DEVICE && binding->fields[NAME])
		return pairing_name(pairing, field_string(binding->fields[NAME], event));
	if (binding->flags == INTERRUPT_SOFT && id < COUNT_OF(softirq_names))
		name = softirq_names[id];
	else if (binding->flags == INTERRUPT_IPI)
		name = map_get(&pairing->trace->strings, id);
	return name ? pairing_name(pairing, bytes_of(name)) : binding->name;
}

static uint64_t id_of(const struct binding *binding, const struct event *event)
{
	return binding_number(binding, ID, event) << 2 | binding->flags;
}

static bool remove_open(struct handlers *handlers, uint64_t id, struct handler *ended)
{
	for (unsigned at = handlers->depth; at--;) {
		if (handlers->open[at].id != id)
			continue;
		*ended = handlers->open[at];
		/* Any inside it have lost their exits. */
		handlers->depth = at;
		return true;
	}
	return false;
}

void handlers_enter(struct handlers *handlers, struct pairing *pairing,
		    const struct binding *binding, const struct event *event)
{
	struct handler stale,
		handler = { event->ts, id_of(binding, event), name_of(pairing, binding, event),
			    binding->flags == INTERRUPT_SOFT };

	remove_open(handlers, handler.id, &stale);
	if (handlers->depth == HANDLER_DEPTH)
		handlers->depth = 0;
	handlers->open[handlers->depth++] = handler;
}

bool handlers_exit(struct handlers *handlers, const struct binding *binding,
		   const struct event *event, struct handler *ended)
{
	return remove_open(handlers, id_of(binding, event), ended);
}

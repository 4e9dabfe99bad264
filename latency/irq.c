/* The run of each interrupt handler and softirq. A softirq's time includes interrupts inside it. */
#include "latency/handlers.h"

struct irqs {
	VEC(struct handlers) cpus;
	uint32_t hard, soft;
};

static void on_entry(struct pairing *pairing, const struct binding *binding,
		     const struct event *event)
{
	struct irqs *irqs = pairing->state;

	handlers_enter(vec_at(&irqs->cpus, event->cpu), pairing, binding, event);
}

static void on_return(struct pairing *pairing, const struct binding *binding,
		      const struct event *event)
{
	struct irqs *irqs = pairing->state;
	struct handler ended;

	if (!handlers_exit(vec_at(&irqs->cpus, event->cpu), binding, event, &ended))
		return;

	json_t *card = pairing_add(
		pairing, &(struct sample){ .start = ended.start,
					   .end = event->ts,
					   .task = event->task,
					   .cpu = event->cpu,
					   .names = { ended.name,
						      ended.is_soft ? irqs->soft : irqs->hard } });

	if (card)
		card_set_detail(card, "%s %s", ended.is_soft ? "softirq" : "interrupt",
				json_member_text(card, "handler"));
}

static void bind(struct pairing *pairing, const struct event_type *type, struct binding *binding)
{
	struct irqs *irqs = pairing->state;

	irqs->hard = pairing_name(pairing, bytes_of("hard"));
	irqs->soft = pairing_name(pairing, bytes_of("soft"));
	handlers_bind(pairing, type, binding, on_entry, on_return);
}

static void release(void *state)
{
	vec_free(&((struct irqs *)state)->cpus);
}

const struct latency_kind irq_kind = {
	.name = "irq",
	.title = "Time in interrupt handlers and softirqs",
	.noun = "handler run",
	.needs = { "irq:*_entry|irq_vectors:*_entry|ipi:ipi_entry",
		   "irq:*_exit|irq_vectors:*_exit|ipi:ipi_exit" },
	.events = HANDLER_EVENTS,
	.record = "-e 'irq*:*_entry,irq*:*_exit'",
	.name_keys = { "handler", "type" },
	.per_cpu = true,
	.state_size = sizeof(struct irqs),
	.bind = bind,
	.release = release,
};

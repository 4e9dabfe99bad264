#include "latency/switches.h"

static void learn_letter(struct sched_format *format, char letter, uint64_t bits)
{
	format->sleeping |= bits;
	format->blocked |= letter == 'D' ? bits : 0;
	/* Before 4.14 an idle kernel thread was "D|N", and an ended task "x". */
	format->idle |= strchr("IN", letter) ? bits : 0;
	format->dead |= strchr("XZx", letter) ? bits : 0;
	format->stopped |= strchr("Tt", letter) ? bits : 0;
}

/* The print format has a table of rows such as { 0x02, "D" }. */
static void learn_state_bits(struct sched_format *format, const char *text)
{
	const char *row = strstr(text, "__print_flags");

	while (row && (row = strchr(row, '{'))) {
		char *rest;
		uint64_t bits = strtoull(++row, &rest, 0);

		rest += strspn(rest, " ,");
		if (rest[0] == '"' && rest[1])
			learn_letter(format, rest[1], bits);
	}
	/* These two have never moved. */
	learn_letter(format, 'S', 1);
	learn_letter(format, 'D', 2);
}

static struct sched_format switch_format(const struct event_type *type)
{
	struct sched_format format = {
		.pid = event_type_field_of(type, "next_pid", FIELD_NUMBER),
		.comm = event_type_field_of(type, "next_comm", FIELD_STRING),
		.prev_pid = event_type_field_of(type, "prev_pid", FIELD_NUMBER),
		.prev_comm = event_type_field_of(type, "prev_comm", FIELD_STRING),
		.prev_state = event_type_field_of(type, "prev_state", FIELD_NUMBER),
	};

	if (format.pid && format.comm && format.prev_pid && format.prev_comm && format.prev_state)
		format.meaning = MEANS_SWITCH;
	learn_state_bits(&format, type->text);
	return format;
}

static void learn_interrupt(struct sched_format *format, const struct event_type *type)
{
	static const char *const patterns[INTERRUPT_CLASSES] = { "irq:irq_handler_*",
								 "irq:softirq_*", "irq_vectors:*",
								 "ipi:ipi_*" };
	const char *suffix = strrchr(type->name, '_');

	if (!suffix || (strcmp(suffix, "_entry") != 0 && strcmp(suffix, "_exit") != 0))
		return;
	for (unsigned i = 0; i < INTERRUPT_CLASSES; i++) {
		if (!event_name_matches(patterns[i], type->system, type->name))
			continue;
		format->interrupt = i;
		format->meaning =
			strcmp(suffix, "_entry") ? MEANS_INTERRUPT_EXIT : MEANS_INTERRUPT_ENTRY;
	}
}

static bool is_wakeup(const struct event_type *type)
{
	return !strcmp(type->full_name, "sched:sched_waking") ||
	       !strcmp(type->full_name, "sched:sched_wakeup") ||
	       !strcmp(type->full_name, "sched:sched_wakeup_new");
}

struct sched_format sched_format_of(const struct event_type *type)
{
	struct sched_format format = {
		.pid = event_type_field_of(type, "pid", FIELD_NUMBER),
		.comm = event_type_field_of(type, "comm", FIELD_STRING),
	};

	if (type->role == ROLE_GAP)
		format.meaning = MEANS_GAP;
	else if (event_type_is_stack(type))
		format.meaning = MEANS_STACK;
	else if (!strcmp(type->system, "ktrace"))
		format.meaning = MEANS_MADE_UP;
	else if (!strcmp(type->full_name, "sched:sched_switch"))
		return switch_format(type);
	else if (is_wakeup(type))
		format.meaning = format.pid && format.comm ? MEANS_WAKEUP : MEANS_NOTHING;
	else
		learn_interrupt(&format, type);
	return format;
}

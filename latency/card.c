#include "latency/card.h"

#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

void card_set_task(json_t *card, const struct task *task)
{
	json_object_set_new(card, "pid", json_integer(task->pid));
	json_object_set_new(card, "comm", json_text(task->comm));
}

void card_set_priority(json_t *card, int prio)
{
	if (prio == PRIO_UNKNOWN)
		return;
	json_object_set_new(card, "prio", json_integer(prio));
	json_object_set_new(card, "priority",
			    prio < 0 ? json_string("deadline")
			    : prio < FIRST_NORMAL_PRIO
				    ? json_sprintf("rt %d", FIRST_NORMAL_PRIO - 1 - prio)
				    : json_sprintf("nice %d", prio - FIRST_NORMAL_PRIO - 20));
}

void card_set_detail(json_t *card, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	json_object_set_new(card, "detail", json_text(text));
}

const char *card_set_error(json_t *card, int64_t value)
{
	const char *name = value < 0 && value > INT_MIN ? strerrorname_np((int)-value) : nullptr;

	json_object_set_new(card, "error",
			    name ? json_string(name) : json_sprintf("error %" PRId64, value));
	return json_member_text(card, "error");
}

void card_set_host(json_t *card, const struct source *source, const struct trace *trace)
{
	if (source->traces.len > 1)
		json_object_set_new(card, "host", json_text(trace_origin(trace)));
}

json_t *symbol_json(const struct trace *trace, uint64_t address, uint64_t ts)
{
	const struct symbol *symbol = symbols_find(&trace->symbols, address, ts);

	return symbol ? json_text(symbol->name) : json_sprintf("0x%" PRIx64, address);
}

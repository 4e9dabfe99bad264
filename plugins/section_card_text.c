/* A card as text, from its JSON. */
#include "lib/base/escape.h"
#include "lib/base/units.h"
#include "plugins/section_card.h"

static void put_string(struct buf *out, const json_t *string)
{
	if (json_is_string(string))
		escape_terminal(out, bytes_of(json_string_value(string)));
}

static void put_task(struct buf *out, const json_t *task)
{
	put_string(out, json_object_get(task, "comm"));
	buf_printf(out, "-%d", (int)json_amount(task, "pid"));
	if (json_object_get(task, "prio"))
		buf_printf(out, " (prio %d)", (int)json_amount(task, "prio"));
	buf_printf(out, " on CPU %d", (int)json_amount(task, "cpu"));
}

static void put_label(struct buf *out, const char *label)
{
	buf_printf(out, "    %-11s", label);
}

static void put_place(struct buf *out, const char *label, const json_t *place)
{
	if (!place)
		return;
	put_label(out, label);
	put_string(out, place);
	buf_putc(out, '\n');
}

static void put_stack(struct buf *out, const char *label, const json_t *frames)
{
	for (size_t i = 0; i < json_array_size(frames); i++)
		put_place(out, i ? "" : label, json_array_get(frames, i));
}

static void put_other_task(struct buf *out, const char *label, const json_t *task)
{
	if (!task)
		return;
	put_label(out, label);
	put_task(out, task);
	buf_putc(out, '\n');
}

static void put_call(struct buf *out, const json_t *call)
{
	put_string(out, json_object_get(call, "event"));
	put_string(out, json_object_get(call, "function"));
	if (json_object_get(call, "caller"))
		buf_puts(out, " <-");
	put_string(out, json_object_get(call, "caller"));
	buf_putc(out, '\n');
}

static void put_inside(struct buf *out, const json_t *card)
{
	const json_t *calls = json_object_get(card, "calls");
	const json_t *lines = json_object_get(card, "lines");

	for (size_t i = 0; i < json_array_size(calls); i++) {
		const json_t *call = json_array_get(calls, i);

		put_label(out, i ? "" : "time in");
		buf_printf(out, "%9s %8s x ", human_duration(json_amount(call, "ns")).text,
			   human_count(json_amount(call, "calls")).text);
		put_call(out, call);
	}
	for (size_t i = 0; i < json_array_size(lines); i++) {
		const json_t *line = json_array_get(lines, i);

		put_label(out, i ? "" : "lines");
		buf_printf(out, "%12.3f us  ", (double)json_amount(line, "after_ns") / NS_PER_US);
		put_task(out, line);
		buf_puts(out, ": ");
		put_call(out, line);
	}
	if (json_amount(card, "calls_omitted") && (calls || lines))
		buf_printf(out, "    its last %s calls were not kept\n",
			   human_count(json_amount(card, "calls_omitted")).text);
}

void section_card_put_text(struct buf *out, const json_t *card, size_t place)
{
	const json_t *waker = json_object_get(card, "woken_by");

	buf_printf(out, "%2zu. %s  ", place, human_duration(json_amount(card, "ns")).text);
	put_task(out, card);
	buf_printf(out, ", at %s", human_seconds(json_amount(card, "ts")).text);
	if (json_object_get(card, "wall_ns"))
		buf_printf(out, " (%s)", human_wall_time(json_amount(card, "wall_ns")).text);
	buf_putc(out, '\n');
	put_place(out, "began at", json_object_get(card, "began"));
	put_place(out, "ended at", json_object_get(card, "ended"));
	put_other_task(out, "woken by", waker);
	put_stack(out, "  from", json_object_get(waker, "stack"));
	put_other_task(out, "ran after", json_object_get(card, "ran_before"));
	put_stack(out, waker ? "  from" : "stack", json_object_get(card, "stack"));
	if (!waker && !json_array_size(json_object_get(card, "stack")))
		buf_puts(out, "    stack      none: the kernel takes one only at a new maximum\n");
	put_inside(out, card);
}

#include "plugins/section_card.h"

#include <inttypes.h>

#include "lib/capture/section_pairs.h"
#include "plugins/stack_names.h"

#define CALLS_SHOWN 5

struct card_line {
	struct section_step step;
	struct task task;
};

/* The time from entering a function to entering the next. */
struct call_site {
	uint64_t ip;
	uint64_t parent;
	uint64_t calls;
	uint64_t ns;
};

struct stack {
	VEC(uint64_t) frames;
};

struct section_card {
	const struct trace *trace;
	uint64_t ts, ns, omitted;
	unsigned cpu;
	struct task task;
	bool verbose;

	size_t line_count;
	struct card_line first, last;
	struct stack waker_stack, stack;
	struct map sites;
	VEC(struct card_line) lines;
};

uint64_t section_field(const struct event *event, const char *name)
{
	const struct field *field = event_type_field_of(event->type, name, FIELD_NUMBER);

	return field ? field_number(field, event) : 0;
}

struct section_card *section_card_new(const struct event *event, bool verbose)
{
	struct section_card *card = mem_new(struct section_card);

	card->trace = event->type->trace;
	card->ts = event->ts;
	card->ns = section_field(event, "ns");
	card->omitted = section_field(event, "omitted");
	card->cpu = event->cpu;
	card->task = *event->task;
	card->verbose = verbose;
	return card;
}

void section_card_free(struct section_card *card)
{
	vec_free(&card->waker_stack.frames);
	vec_free(&card->stack.frames);
	map_free_values(&card->sites, free);
	vec_free(&card->lines);
	free(card);
}

static void add_line(struct section_card *card, const struct event *event,
		     enum section_step_kind kind)
{
	const struct section_step *before = &card->last.step;
	struct card_line line = {
		{ .ts = event->ts,
		  .ip = section_field(event, "ip"),
		  .parent = section_field(event, "parent_ip"),
		  .cpu = section_field(event, "on_cpu"),
		  .kind = kind },
		*event->task,
	};

	if (card->line_count > SECTION_STEP_LIMIT + 1 || event->ts - card->ts > card->ns)
		return;
	if (kind != SECTION_CALL) {
		line.step.prio = (int16_t)section_field(event, "prio");
		line.step.task_prio = (int16_t)section_field(event, "next_prio");
	}
	/* The stretch before the last line holds the calls that were left out. */
	if (card->line_count && before->kind == SECTION_CALL &&
	    !(card->omitted && event->ts - card->ts == card->ns)) {
		struct call_site *site =
			map_obtain(&card->sites, before->ip * 31 + before->parent * 0x100000001b3,
				   sizeof(*site));

		*site = (struct call_site){ before->ip, before->parent, site->calls + 1,
					    site->ns + (event->ts - before->ts) };
	}
	if (!card->line_count++)
		card->first = line;
	card->last = line;
	if (card->verbose)
		vec_push(&card->lines, line);
}

void section_card_add(struct section_card *card, const struct event *event)
{
	const char *name = event->type->name;

	if (!strcmp(name, "section_call")) {
		add_line(card, event, SECTION_CALL);
	} else if (!strcmp(name, "section_wakeup")) {
		add_line(card, event, SECTION_WAKEUP);
	} else if (!strcmp(name, "section_switch")) {
		add_line(card, event, SECTION_SWITCH);
	} else if (!strcmp(name, "section_frame")) {
		bool is_waking = card->first.step.kind == SECTION_WAKEUP &&
				 card->last.step.kind != SECTION_SWITCH;
		struct stack *stack = is_waking ? &card->waker_stack : &card->stack;

		if (stack->frames.len < STACK_DEPTH_LIMIT)
			vec_push(&stack->frames, section_field(event, "ip"));
	}
}

static json_t *place_json(const struct section_card *card, uint64_t address, bool exact)
{
	const struct symbol *symbol = symbols_find(&card->trace->symbols, address, card->ts);
	struct buf text = {};

	if (!symbol)
		buf_printf(&text, "0x%" PRIx64, address);
	else
		buf_puts(&text, symbol->name);
	if (symbol && exact)
		buf_printf(&text, "+0x%" PRIx64, address - symbol->address);
	if (symbol && exact && *symbol->module)
		buf_printf(&text, " [%s]", symbol->module);

	json_t *place = json_traced(buf_bytes(&text));

	buf_free(&text);
	return place;
}

static bool is_the_tracers(const struct section_card *card, uint64_t address)
{
	const struct symbol *symbol = symbols_find(&card->trace->symbols, address, card->ts);

	return symbol && frame_is_tracing(symbol->name);
}

static json_t *stack_json(const struct section_card *card, const struct stack *stack)
{
	json_t *frames = json_array();

	vec_for_each(address, &stack->frames)
		if (json_array_size(frames) || !is_the_tracers(card, *address))
			json_array_append_new(frames, place_json(card, *address, true));
	return frames;
}

static json_t *running_json(const struct card_line *line)
{
	json_t *task = json_pack("{si so si}", "pid", line->task.pid, "comm",
				 json_text(line->task.comm), "cpu", line->step.cpu);

	if (line->step.kind != SECTION_CALL)
		json_object_set_new(task, "prio", json_integer(line->step.prio));
	return task;
}

static int by_time_taken(const void *a, const void *b)
{
	const struct call_site *left = a, *right = b;

	return left->ns != right->ns ? COMPARE(right->ns, left->ns) : COMPARE(left->ip, right->ip);
}

static void set_call(json_t *object, const struct section_card *card, uint64_t ip, uint64_t parent)
{
	json_object_set_new(object, "function", place_json(card, ip, false));
	if (parent)
		json_object_set_new(object, "caller", place_json(card, parent, false));
}

static json_t *calls_json(const struct section_card *card)
{
	VEC(struct call_site) sites = {};
	json_t *calls = json_array();

	map_for_each(entry, &card->sites)
		vec_push(&sites, *(struct call_site *)entry->value);
	vec_sort(&sites, by_time_taken);
	for (size_t i = 0; i < MIN(sites.len, CALLS_SHOWN); i++) {
		const struct call_site *site = &sites.items[i];
		json_t *call = json_pack("{so so}", "ns", json_count(site->ns), "calls",
					 json_count(site->calls));

		set_call(call, card, site->ip, site->parent);
		json_array_append_new(calls, call);
	}
	vec_free(&sites);
	return calls;
}

static json_t *lines_json(const struct section_card *card)
{
	json_t *lines = json_array();

	vec_for_each(line, &card->lines) {
		json_t *item = running_json(line);

		json_object_set_new(item, "after_ns", json_count(line->step.ts - card->ts));
		if (line->step.kind == SECTION_CALL)
			set_call(item, card, line->step.ip, line->step.parent);
		else
			json_object_set_new(item, "event",
					    json_string(line->step.kind == SECTION_WAKEUP
								? "wakeup"
								: "switch"));
		json_array_append_new(lines, item);
	}
	return lines;
}

/* The caller says more than a lock function, where the kernel gives one. */
static json_t *edge_json(const struct section_card *card, const struct card_line *line)
{
	return place_json(card, line->step.parent ? line->step.parent : line->step.ip, true);
}

static void set_ends(json_t *object, const struct section_card *card)
{
	if (card->first.step.kind == SECTION_WAKEUP) {
		json_t *waker = running_json(&card->first);

		json_object_set_new(waker, "stack", stack_json(card, &card->waker_stack));
		json_object_set_new(object, "prio", json_integer(card->first.step.task_prio));
		json_object_set_new(object, "woken_by", waker);
	} else if (card->line_count) {
		json_object_set_new(object, "began", edge_json(card, &card->first));
	}
	if (card->last.step.kind == SECTION_SWITCH)
		json_object_set_new(object, "ran_before", running_json(&card->last));
	else if (card->line_count > 1 && card->last.step.ts - card->ts == card->ns)
		json_object_set_new(object, "ended", edge_json(card, &card->last));
}

json_t *section_card_json(const struct section_card *card, bool functions)
{
	json_t *object = json_pack("{so so si si so}", "ns", json_count(card->ns), "ts",
				   json_count(card->ts), "cpu", card->cpu, "pid", card->task.pid,
				   "comm", json_text(card->task.comm));
	int64_t wall;

	if (trace_wall_time(card->trace, card->ts, &wall))
		json_object_set_new(object, "wall_ns", json_integer(wall));
	set_ends(object, card);
	json_object_set_new(object, "stack", stack_json(card, &card->stack));
	if (functions)
		json_object_set_new(object, "calls", calls_json(card));
	if (card->omitted)
		json_object_set_new(object, "calls_omitted", json_count(card->omitted));
	if (card->verbose)
		json_object_set_new(object, "lines", lines_json(card));
	return object;
}

#include "lib/capture/section_steps.h"

#include "lib/capture/kallsyms.h"
#include "lib/capture/kernel.h"

static int find_source(struct step_source *source, struct capture *capture, const char *name,
		       const char *const field_names[], struct error *err)
{
	if (kernel_declare(capture->trace, name, err))
		return -1;
	source->type = trace_type_named(capture->trace, name);
	for (size_t i = 0; field_names[i]; i++) {
		source->fields[i] = event_type_field_of(source->type, field_names[i], FIELD_NUMBER);
		if (!source->fields[i])
			return fail(err, "this kernel's %s has no field %s", name, field_names[i]);
	}
	return 0;
}

static int find_closers(struct step_decoder *decoder, const struct symbols *symbols,
			struct error *err)
{
	/* Which of them it is depends on what the compiler has inlined. */
	static const char *const names[] = {
		"check_critical_timing", "stop_critical_timing",      "stop_critical_timings",
		"tracer_hardirqs_on",	 "tracer_preempt_on",	      "trace_hardirqs_on",
		"trace_preempt_on",	 "trace_hardirqs_on_prepare",
	};

	vec_for_each(symbol, &symbols->list) {
		size_t len = strcspn(symbol->name, ".");

		for (size_t i = 0; i < COUNT_OF(names); i++)
			if (!strncmp(names[i], symbol->name, len) && !names[i][len])
				vec_push(&decoder->closers,
					 (struct address_range){ symbol->address, symbol->size });
	}
	return decoder->closers.len ? 0
				    : fail(err, "this tracer needs the addresses in "
						"/proc/kallsyms; " KALLSYMS_REMEDY);
}

int step_decoder_init(struct step_decoder *decoder, struct capture *capture, struct error *err)
{
	static const char *const call[] = { "ip", "parent_ip", nullptr };
	static const char *const handover[] = { "next_pid", "next_prio", "prev_prio", nullptr };
	static const char *const leave[] = { "prev_pid", nullptr }, *const none[] = { nullptr };

	if (find_source(&decoder->function, capture, "ftrace:function", call, err) ||
	    find_source(&decoder->wakeup, capture, "ftrace:wakeup", handover, err) ||
	    find_source(&decoder->context_switch, capture, "ftrace:context_switch", handover,
			err) ||
	    find_source(&decoder->sched_switch, capture, "sched:sched_switch", leave, err) ||
	    find_source(&decoder->stack, capture, "ftrace:kernel_stack", none, err))
		return -1;
	return tracer_family_of(capture->spec->tracer) == FAMILY_IRQSOFF
		       ? find_closers(decoder, &capture->trace->symbols, err)
		       : 0;
}

void step_decoder_free(struct step_decoder *decoder)
{
	vec_free(&decoder->closers);
}

static bool is_closer(const struct step_decoder *decoder, uint64_t ip)
{
	vec_for_each(range, &decoder->closers)
		if (ip - range->start < range->size)
			return true;
	return false;
}

/* The record has one unsigned byte for it, and a deadline task's is -1. */
static int16_t priority(const struct field *field, const struct event *event)
{
	uint64_t value = field_number(field, event);

	return (int16_t)(value == UINT8_MAX ? -1 : (int)value);
}

static void decode_handover(const struct step_source *source, const struct event *event,
			    struct section_step *step)
{
	step->task = (int32_t)field_number(source->fields[0], event);
	step->task_prio = priority(source->fields[1], event);
	step->prio = priority(source->fields[2], event);
}

static size_t decode_stack(const struct event *event, struct section_step *steps)
{
	uint64_t frames[STACK_DEPTH_LIMIT];
	size_t depth = event_stack(event, frames);

	steps->kind = SECTION_FRAME;
	for (size_t i = 0; i < depth; i++) {
		steps[i] = *steps;
		steps[i].ip = frames[i];
	}
	return depth;
}

size_t step_decode(const struct step_decoder *decoder, const struct lane *lane, size_t row,
		   struct section_step steps[STACK_DEPTH_LIMIT])
{
	struct event event = { .data = lane_record(lane, row), .size = lane->rows.items[row].size };
	uint16_t id = load_number(event.data, 2, false);

	*steps = (struct section_step){
		.ts = lane->rows.items[row].ts,
		.pid = (int32_t)load_number(event.data + RECORD_PID_AT, 4, false),
		.cpu = lane->id.cpu,
		.flags = event.data[RECORD_FLAGS_AT],
		.preempt_count = event.data[RECORD_PREEMPT_AT],
	};
	if (likely(id == decoder->function.type->id)) {
		steps->ip = field_number(decoder->function.fields[0], &event);
		steps->parent = field_number(decoder->function.fields[1], &event);
		steps->kind = is_closer(decoder, steps->ip) ? SECTION_CLOSE : SECTION_CALL;
	} else if (id == decoder->sched_switch.type->id) {
		steps->kind = SECTION_LEAVE;
		steps->task = (int32_t)field_number(decoder->sched_switch.fields[0], &event);
	} else if (id == decoder->wakeup.type->id) {
		steps->kind = SECTION_WAKEUP;
		decode_handover(&decoder->wakeup, &event, steps);
	} else if (id == decoder->context_switch.type->id) {
		steps->kind = SECTION_SWITCH;
		decode_handover(&decoder->context_switch, &event, steps);
	} else if (id == decoder->stack.type->id) {
		event.type = decoder->stack.type;
		return decode_stack(&event, steps);
	} else if (id == GAP_TYPE_ID) {
		struct gap gap = gap_from_record(event.data);

		steps->kind = SECTION_GAP;
		steps->until = gap.until;
		steps->parent = gap.lost;
	} else {
		return 0;
	}
	return 1;
}

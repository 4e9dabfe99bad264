/* Perfetto's protobuf trace. Events that it has no tracks for are instants of their task. */
#include "plugins/perfetto.h"

#include <stdio.h>

#include "latency/calls.h"
#include "lib/base/digits.h"
#include "lib/base/io.h"
#include "lib/base/units.h"
#include "lib/trace/frames.h"
#include "lib/trace/print/print.h"
#include "plugins/output.h"

/* The importer refuses a whole trace that has a CPU past this. */
#define PERFETTO_CPU_LIMIT 1024
#define FLUSH_SIZE (256 << 10)

struct bound_type {
	struct machine *machine;
	struct native_type native;
	const struct field *log_text;
};

struct exporter {
	int fd;
	struct buf out, text;
	VEC(struct machine *) machines;
	VEC(struct bound_type) types;
	struct calls calls;
	struct printer *printer;
};

static bool same_boot(const struct trace *a, const struct trace *b)
{
	const char *boot = trace_meta(a, "boot_id");

	/* The instances of one file share their symbols. */
	return a == b || (*boot && !strcmp(boot, trace_meta(b, "boot_id"))) ||
	       (a->symbols.fetch && a->symbols.context == b->symbols.context);
}

static bool is_log(const struct event_type *type)
{
	return !strcmp(type->full_name, "ktrace:log");
}

/* A log comes as a trace of its own, with one type besides gaps. It joins the first machine. */
static struct machine *machine_of(struct exporter *self, const struct trace *trace, uint64_t ts)
{
	vec_for_each(machine, &self->machines)
		if (same_boot((*machine)->trace, trace) ||
		    (trace->types.len == 2 && is_log(trace->types.items[1])))
			return *machine;

	struct machine *machine = mem_new(struct machine);

	*machine =
		(struct machine){ .out = &self->out, .number = self->machines.len, .trace = trace };
	vec_push(&self->machines, machine);
	machine_start(machine, ts);
	return machine;
}

static void put_number(struct buf *out, const struct field *field, const struct event *event,
		       uint64_t value)
{
	const struct trace *trace = event->type->trace;
	const char *text = field->is_kernel_string ? map_get(&trace->strings, value) : nullptr;
	bool is_code = field->is_symbol || field_is_user_code(event->type, field);

	if (!text && is_code)
		text = frame_name(event, value);
	if (text)
		protobuf_text(out, ANNOTATION_STRING, bytes_of(text));
	else if (field->is_pointer || is_code)
		protobuf_number(out, ANNOTATION_POINTER, value);
	else
		protobuf_number(out, field->is_signed ? ANNOTATION_INT : ANNOTATION_UINT, value);
}

static void put_stack(struct buf *out, const struct event *event)
{
	uint64_t frames[STACK_DEPTH_LIMIT];
	size_t depth = event_stack(event, frames);

	for (size_t i = 0; i < depth; i++) {
		const char *name = frame_name(event, frames[i]);
		size_t item = protobuf_begin(out, ANNOTATION_ARRAY_VALUES);

		if (name)
			protobuf_text(out, ANNOTATION_STRING, bytes_of(name));
		else
			protobuf_number(out, ANNOTATION_POINTER, frames[i]);
		protobuf_end(out, item);
	}
}

static void put_array(struct buf *out, const struct field *field, const struct event *event)
{
	struct bytes array = field_bytes(field, event);

	/* The importer makes a row of each item, which is too much for bytes. */
	if (field->element_size == 1) {
		size_t text = protobuf_begin(out, ANNOTATION_STRING);

		buf_put_hex_bytes(out, array, "");
		protobuf_end(out, text);
		return;
	}
	for (size_t i = 0; (i + 1) * field->element_size <= array.len; i++) {
		size_t item = protobuf_begin(out, ANNOTATION_ARRAY_VALUES);

		put_number(out, field, event, field_element(field, array, i));
		protobuf_end(out, item);
	}
}

static void put_count(struct machine *machine, const char *name, uint64_t count)
{
	size_t annotation = track_event_annotation(machine, name);

	protobuf_number(machine->out, ANNOTATION_UINT, count);
	protobuf_end(machine->out, annotation);
}

static void put_field(struct machine *machine, const struct field *field, const struct event *event)
{
	struct buf *out = machine->out;

	/* An annotation without a value is an error to the importer. */
	if (field->kind == FIELD_ARRAY && field_bytes(field, event).len < field->element_size)
		return;

	size_t annotation = track_event_annotation(machine, field->name), empty = out->len;

	if (field->kind == FIELD_STRING)
		protobuf_text(out, ANNOTATION_STRING, field_string(field, event));
	else if (field->kind == FIELD_NUMBER)
		put_number(out, field, event, field_number(field, event));
	else if (event_type_is_stack(event->type))
		put_stack(out, event);
	else
		put_array(out, field, event);
	if (out->len == empty)
		protobuf_text(out, ANNOTATION_STRING, bytes_of(""));
	protobuf_end(out, annotation);
}

static void put_instant(struct machine *machine, uint64_t track, const struct event *event)
{
	const struct event_type *type = event->type;

	track_event_begin(machine, track, event->ts, INSTANT);
	track_event_name(machine, type->full_name);
	/* By the kernel's name for it, since some events have a field called cpu. */
	put_count(machine, "common_cpu", event->cpu);
	for (unsigned i = type->common_count; i < type->field_count; i++)
		put_field(machine, &type->fields[i], event);
	track_event_end(machine);
}

/* A marker or a trace_printk is named by its text. */
static void put_message(struct exporter *self, struct machine *machine, uint64_t track,
			const struct event *event)
{
	const struct field *marker = event->type->role == ROLE_MARKER
					     ? event_type_field_of(event->type, "buf", FIELD_STRING)
					     : nullptr;
	struct bytes text;

	if (marker) {
		text = bytes_without_newline(field_string(marker, event));
		if (native_put_marker(machine, event, text))
			return;
	} else {
		self->text.len = 0;
		printer_event(self->printer, event, &self->text);
		text = buf_bytes(&self->text);
	}
	track_event_begin(machine, track, event->ts, INSTANT);
	protobuf_text(machine->out, EVENT_NAME, text);
	put_count(machine, "common_cpu", event->cpu);
	track_event_end(machine);
}

static void put_log_line(struct machine *machine, const struct field *text,
			 const struct event *event)
{
	track_event_begin(machine, track_of_cpu(machine, 0, TRACK_OF_LOG), event->ts, INSTANT);
	protobuf_text(machine->out, EVENT_NAME, field_string(text, event));
	track_event_end(machine);
}

static void put_gap(struct machine *machine, const struct event *event)
{
	struct gap gap = gap_from_record(event->data);
	uint64_t track = track_of_cpu(machine, event->cpu, TRACK_OF_GAPS);
	struct perfetto_cpu *cpu = vec_at(&machine->cpus, event->cpu);
	/* The gaps of two instances can overlap, and slices may not. */
	uint64_t start = MAX(event->ts, cpu->gap_until);
	char name[96] = "events lost";

	cpu->gap_until = MAX(start, gap.until);
	if (gap.lost != GAP_UNCOUNTED)
		snprintf(name, sizeof(name), "%s%s event%s lost", gap.exact ? "" : "about ",
			 human_count(gap.lost).text, plural(gap.lost));
	track_event_begin(machine, track, start, SLICE_BEGIN);
	protobuf_text(machine->out, EVENT_NAME, bytes_of(name));
	if (gap.lost != GAP_UNCOUNTED)
		put_count(machine, "lost", gap.lost);
	if (gap.damage)
		put_count(machine, "damage", 1);
	track_event_end(machine);
	track_event_begin(machine, track, cpu->gap_until, SLICE_END);
	track_event_end(machine);
	if (event->cpu < PERFETTO_CPU_LIMIT)
		native_put_gap(machine, event->cpu, event->ts);
}

static void enter_call(void *context, struct call_stack *stack, struct call *call)
{
	struct exporter *self = context;
	struct machine *machine = machine_of(self, stack->trace, call->start);

	call->mark = track_of_task(machine, &stack->task, call->cpu, call->start, TRACK_OF_CALLS);
	track_event_begin(machine, call->mark, call->start, SLICE_BEGIN);
	track_event_name(machine, function_name(&self->calls.names, call->function));
	track_event_end(machine);
}

static void leave_call(void *context, struct call_stack *stack, struct call *call)
{
	struct exporter *self = context;
	struct machine *machine = self->machines.items[track_machine(call->mark)];

	track_event_begin(machine, call->mark, MAX(stack->last_ts, call->start), SLICE_END);
	if (call->end != CALL_RETURNED)
		put_count(machine, call->end == CALL_CUT ? "cut_by_gap" : "unfinished", 1);
	else if (call->result.has_value)
		put_count(machine, "retval", call->result.value);
	track_event_end(machine);
}

static void put_event(struct exporter *self, const struct event *event)
{
	struct bound_type *bound = vec_at(&self->types, event->type->serial);
	enum event_role role = event->type->role;
	uint64_t lone_exits = self->calls.lone_exits;

	if (!bound->machine) {
		bound->machine = machine_of(self, event->type->trace, event->ts);
		native_bind(&bound->native, event->type);
		if (is_log(event->type))
			bound->log_text = event_type_field_of(event->type, "text", FIELD_STRING);
	}

	struct machine *machine = bound->machine;

	if (bound->log_text) {
		put_log_line(machine, bound->log_text, event);
		return;
	}
	calls_follow(&self->calls, event);
	if (role == ROLE_GAP) {
		put_gap(machine, event);
		return;
	}
	if (graph_layout_of(&self->calls.layouts, event) && lone_exits == self->calls.lone_exits)
		return;

	bool has_bundle = event->cpu < PERFETTO_CPU_LIMIT,
	     is_native = bound->native.kind && has_bundle;
	/* Even with nothing on it, a thread's track gives the importer its process. */
	uint64_t track = is_native && !event->task->pid
				 ? 0
				 : track_of_task(machine, event->task, event->cpu, event->ts,
						 TRACK_OF_EVENTS);

	if (is_native)
		native_put(machine, &bound->native, event);
	else if (has_bundle && (role == ROLE_MARKER || role == ROLE_BPRINT || role == ROLE_BPUTS))
		put_message(self, machine, track, event);
	else
		put_instant(machine, track, event);
}

static int flush(struct exporter *self, struct error *err)
{
	size_t len = self->out.len;

	self->out.len = 0;
	return io_write(self->fd, self->out.data, len) ? fail_errno(err, "cannot write the output")
						       : 0;
}

static int take(void *context, const struct batch *batch, struct error *err)
{
	struct exporter *self = context;

	batch_for_each(event, batch) {
		put_event(self, event);
		if (self->out.len >= FLUSH_SIZE && flush(self, err))
			return -1;
	}
	vec_for_each(machine, &self->machines)
		native_flush(*machine);
	return flush(self, err);
}

static int write_perfetto(struct source *source, const struct output_options *options,
			  struct error *err)
{
	struct exporter self = { .fd = options->fd,
				 .calls = { enter_call, leave_call, .context = &self },
				 .printer = printer_new() };

	vec_for_each(trace, &source->traces) {
		machine_of(&self, *trace, source->start);
		if (!(*trace)->counts_ns)
			note("the trace's clock does not count nanoseconds, but Perfetto will show "
			     "its ticks as if it did");
	}

	int result = source_each(source, take, &self, err);

	if (!result) {
		calls_finish(&self.calls);
		result = flush(&self, err);
	}
	calls_free(&self.calls);
	printer_free(self.printer);
	vec_for_each(machine, &self.machines)
		machine_free(*machine);
	vec_free(&self.machines);
	vec_free(&self.types);
	buf_free(&self.out);
	buf_free(&self.text);
	return result;
}

const struct output perfetto_output = { "pftrace", ".pftrace", true, write_perfetto };

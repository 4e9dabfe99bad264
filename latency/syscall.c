/* From the entry of a system call to its return, from either kind of event for them. */
#include <inttypes.h>

#include "latency/pairing.h"
#include "latency/syscall_names.h"

#define KEPT_RECORD_SIZE 512
#define MOST_ERRNO 4095
#define LARGEST_DECIMAL 0xffffff

enum {
	NUMBER,
	RESULT
};
enum {
	NAMED = 1
};

struct call {
	const struct event_type *type; /* NULL if none is open */
	uint64_t start;
	int64_t number;
	struct task task;
	unsigned cpu;
	uint32_t name; /* 0 if only its number is known */
	uint32_t size;
	uint8_t record[KEPT_RECORD_SIZE];
};

struct syscalls {
	struct map calls;     /* by task */
	struct map raw_names; /* by number */
};

static void on_entry(struct pairing *pairing, const struct binding *binding,
		     const struct event *event)
{
	struct syscalls *syscalls = pairing->state;
	struct call *call = map_obtain(&syscalls->calls, task_key(event), sizeof(*call));
	int64_t number = (int32_t)binding_number(binding, NUMBER, event);

	if (unlikely(call->type)) {
		if (!pairing_is_sound(pairing, call->start))
			pairing_drop(pairing, call->task.pid);
		/* A trace with both kinds of event tells of each call twice. */
		else if (call->name && !(binding->flags & NAMED) && call->number == number)
			return;
	}
	call->type = event->type;
	call->start = event->ts;
	call->number = number;
	call->task = *event->task;
	call->cpu = event->cpu;
	call->name = binding->name;
	call->size = MIN(event->size, KEPT_RECORD_SIZE);
	memcpy(call->record, event->data, call->size);
}

static uint32_t raw_name(struct pairing *pairing, int64_t number)
{
	struct syscalls *syscalls = pairing->state;
	uintptr_t name = (uintptr_t)map_get(&syscalls->raw_names, number);

	if (likely(name))
		return name;

	char *text = syscall_name_of_number(trace_meta(pairing->trace, "machine"), (int)number);

	name = pairing_name(pairing, bytes_of(text));
	free(text);
	if (syscalls->raw_names.len < CACHE_LIMIT)
		map_put(&syscalls->raw_names, number, (void *)name);
	return name;
}

static void put_number(struct buf *text, int64_t value, unsigned size)
{
	if (value >= -MOST_ERRNO && value <= LARGEST_DECIMAL)
		buf_printf(text, "%" PRId64, value);
	else
		buf_printf(text, "0x%" PRIx64, size == 4 ? (uint32_t)value : (uint64_t)value);
}

static void add_argument(json_t *arguments, struct buf *text, const char *name, int64_t value,
			 unsigned size)
{
	buf_printf(text, "%s%s=", json_object_size(arguments) ? ", " : "", name);
	put_number(text, value, size);
	json_object_set_new(arguments, name, json_integer(value));
}

static void add_field(json_t *arguments, struct buf *text, const struct field *field,
		      const struct event *entry)
{
	static const char *const raw_names[] = { "arg1", "arg2", "arg3", "arg4", "arg5", "arg6" };
	struct bytes bytes = field_bytes(field, entry);

	if (field->kind == FIELD_STRING) {
		bytes = field_string(field, entry);
		buf_printf(text, "%s%s=\"%.*s\"", json_object_size(arguments) ? ", " : "",
			   field->name, (int)bytes.len, (const char *)bytes.data);
		json_object_set_new(arguments, field->name, json_traced(bytes));
	} else if (field->kind == FIELD_NUMBER && bytes.len == field->size) {
		/* Each argument is stored as a long, whatever its type. */
		unsigned size = !strcmp(field->c_type, "int") || !strcmp(field->c_type, "pid_t")
					? MIN(field->size, 4)
					: field->size;

		add_argument(arguments, text, field->name,
			     sign_extend(field_number(field, entry), size), size);
	} else if (field->kind == FIELD_ARRAY && !strcmp(field->name, "args")) {
		for (size_t i = 0; i < MIN(bytes.len / field->element_size, COUNT_OF(raw_names));
		     i++)
			add_argument(
				arguments, text, raw_names[i],
				sign_extend(field_element(field, bytes, i), field->element_size),
				field->element_size);
	}
}

static void describe(json_t *card, const struct call *call, int64_t result, bool failed)
{
	const struct event_type *type = call->type;
	struct event entry = { .type = type, .data = call->record, .size = call->size };
	json_t *arguments = json_object();
	struct buf text = {};

	/* The first of its own fields is the call's number. */
	for (unsigned i = type->common_count + 1;
	     i < type->field_count && type->fixed_size <= call->size; i++)
		add_field(arguments, &text, &type->fields[i], &entry);
	buf_puts(&text, ") = ");
	put_number(&text, result, type->trace->long_size);
	json_object_set_new(card, "args", arguments);
	json_object_set_new(card, "ret", json_integer(result));
	if (failed)
		buf_printf(&text, " (%s)", card_set_error(card, result));
	card_set_detail(card, "%s(%s", json_member_text(card, "syscall"), buf_string(&text));
	buf_free(&text);
}

static void on_return(struct pairing *pairing, const struct binding *binding,
		      const struct event *event)
{
	struct syscalls *syscalls = pairing->state;
	struct call *call = map_get(&syscalls->calls, task_key(event));
	int64_t number = (int32_t)binding_number(binding, NUMBER, event);
	int64_t result =
		sign_extend(binding_number(binding, RESULT, event), binding->fields[RESULT]->size);
	bool failed = result < 0 && result >= -MOST_ERRNO;

	if (!call || !call->type)
		return;
	/* rt_sigreturn comes back with no number, and with the result of what it resumes. */
	if (number == call->number || number == -1) {
		struct sample sample = {
			.start = call->start,
			.end = event->ts,
			.task = &call->task,
			.cpu = call->cpu,
			.names = { call->name ? call->name : raw_name(pairing, call->number) },
			.failed = failed && number == call->number,
		};
		json_t *card = pairing_add(pairing, &sample);

		if (card)
			describe(card, call, result, sample.failed);
	} else if (!pairing_is_sound(pairing, call->start)) {
		pairing_drop(pairing, call->task.pid);
	}
	call->type = nullptr;
}

static void bind(struct pairing *pairing, const struct event_type *type, struct binding *binding)
{
	static const char entry[] = "sys_enter_";

	if (type_is(type, "raw_syscalls:sys_enter")) {
		binding_set(binding, type, "id", on_entry);
	} else if (type_is(type, "raw_syscalls:sys_exit")) {
		binding_set(binding, type, "id ret", on_return);
	} else if (!strcmp(type->system, "syscalls")) {
		/* Before Linux 4.6 the number was called nr. */
		bool is_old = !event_type_field(type, "__syscall_nr");

		if (strncmp(type->name, entry, strlen(entry)) != 0) {
			binding_set(binding, type, is_old ? "nr ret" : "__syscall_nr ret",
				    on_return);
			return;
		}
		binding_set(binding, type, is_old ? "nr" : "__syscall_nr", on_entry);
		binding->flags = NAMED;
		binding->name = pairing_name(
			pairing, bytes_of(syscall_name_of_function(type->name + strlen(entry),
								   type->trace->long_size)));
	}
}

static void release(void *state)
{
	struct syscalls *syscalls = state;

	map_free_values(&syscalls->calls, free);
	map_free(&syscalls->raw_names);
}

const struct latency_kind syscall_kind = {
	.name = "syscall",
	.title = "Time in system calls, sleep included",
	.noun = "system call",
	.needs = { "syscalls:sys_enter_*|raw_syscalls:sys_enter",
		   "syscalls:sys_exit_*|raw_syscalls:sys_exit" },
	.events = "syscalls:*",
	.record = "-e syscalls",
	.name_keys = { "syscall" },
	.has_errors = true,
	.state_size = sizeof(struct syscalls),
	.bind = bind,
	.release = release,
};

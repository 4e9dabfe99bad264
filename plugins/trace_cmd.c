/* Text with the short forms that trace-cmd's plugin gives scheduler events. */
#include "lib/base/digits.h"
#include "lib/base/escape.h"
#include "lib/trace/print/print.h"
#include "plugins/text.h"

struct task_fields {
	const struct field *comm, *pid, *priority;
};

static bool find_task(const struct event_type *type, const char *const names[3],
		      struct task_fields *task)
{
	task->comm = event_type_field_of(type, names[0], FIELD_STRING);
	task->pid = event_type_field_of(type, names[1], FIELD_NUMBER);
	task->priority = event_type_field_of(type, names[2], FIELD_NUMBER);
	return task->comm && task->pid && task->priority;
}

static void put_number(struct buf *out, const char *before, int64_t number)
{
	buf_puts(out, before);
	buf_commit(out, digits_signed(buf_reserve(out, DIGITS_ROOM), number));
}

static void put_task(struct buf *out, const struct task_fields *task, const struct event *event)
{
	escape_terminal(out, field_string(task->comm, event));
	put_number(out, ":", (int64_t)field_number(task->pid, event));
	put_number(out, " [", (int64_t)field_number(task->priority, event));
	buf_putc(out, ']');
}

/* The kernel's own letters, without the + of a preemption, which the plugin leaves out. */
static void put_state(struct lines *lines, const struct event *event)
{
	static const char label[] = " prev_state=";
	const char *state = nullptr;

	lines->scratch.len = 0;
	printer_event(lines->printer, event, &lines->scratch);
	/* A task's name can hold the label too, but the next task's is followed by no arrow. */
	for (const char *at = buf_string(&lines->scratch); (at = strstr(at, label));) {
		at += strlen(label);
		if (!strncmp(at + strcspn(at, " "), " ==> next_", strlen(" ==> next_")))
			state = at;
	}
	buf_put(&lines->out, state ? state : "?", state ? strcspn(state, "+ ") : 1);
}

static bool put_switch(struct lines *lines, const struct event *event)
{
	static const char *const names[][3] = { { "prev_comm", "prev_pid", "prev_prio" },
						{ "next_comm", "next_pid", "next_prio" } };
	struct task_fields previous, next;

	if (!find_task(event->type, names[0], &previous) ||
	    !find_task(event->type, names[1], &next))
		return false;
	put_task(&lines->out, &previous, event);
	buf_putc(&lines->out, ' ');
	put_state(lines, event);
	buf_puts(&lines->out, " ==> ");
	put_task(&lines->out, &next, event);
	return true;
}

static bool put_wakeup(struct lines *lines, const struct event *event)
{
	static const char *const names[] = { "comm", "pid", "prio" };
	const struct field *success = event_type_field_of(event->type, "success", FIELD_NUMBER);
	const struct field *cpu = event_type_field_of(event->type, "target_cpu", FIELD_NUMBER);
	struct task_fields task;

	if (!find_task(event->type, names, &task))
		return false;
	put_task(&lines->out, &task, event);
	if (success)
		put_number(&lines->out, " success=", (int64_t)field_number(success, event));
	if (cpu)
		buf_printf(&lines->out, " CPU:%03u", (unsigned)field_number(cpu, event));
	return true;
}

static bool put_short_form(struct lines *lines, const struct event *event)
{
	const char *name = event->type->full_name;

	if (!strcmp(name, "sched:sched_switch"))
		return put_switch(lines, event);
	return (!strcmp(name, "sched:sched_wakeup") || !strcmp(name, "sched:sched_wakeup_new")) &&
	       put_wakeup(lines, event);
}

static int write_short_forms(struct source *source, const struct output_options *options,
			     struct error *err)
{
	return text_write(source, options, put_short_form, err);
}

const struct output trace_cmd_output = { "trace-cmd", nullptr, false, write_short_forms };

/* Traces written by hand, an event at a time, for the latency engine. */
#pragma once

#include <stdio.h>

#include "latency/latency.h"
#include "lib/trace/names.h"
#include "tests/support/unit.h"

struct script {
	struct source source;
	struct trace *trace; /* the one that events go to */
	struct latency *latency;
	struct batch *batch;
};

/* Every field has 16 bytes to itself. Names that start with $ are strings. */
static const char *const formats[][3] = {
	{ "sched", "sched_switch",
	  "prev_pid prev_state next_pid prev_prio next_prio $prev_comm $next_comm" },
	{ "sched", "sched_waking", "pid target_cpu prio $comm" },
	{ "sched", "sched_wakeup", "pid target_cpu prio $comm" },
	{ "sched", "sched_wakeup_new", "pid target_cpu prio $comm" },
	{ "sched", "sched_migrate_task", "pid dest_cpu prio" },
	{ "irq", "irq_handler_entry", "irq $name" },
	{ "irq", "irq_handler_exit", "irq" },
	{ "irq", "softirq_entry", "vec" },
	{ "irq", "softirq_exit", "vec" },
	{ "preemptirq", "irq_disable", "caller_offs parent_offs" },
	{ "preemptirq", "irq_enable", "caller_offs parent_offs" },
	{ "preemptirq", "preempt_disable", "caller_offs parent_offs" },
	{ "preemptirq", "preempt_enable", "caller_offs parent_offs" },
	{ "power", "cpu_idle", "state" },
	{ "raw_syscalls", "sys_enter", "id" },
	{ "raw_syscalls", "sys_exit", "id ret" },
	{ "syscalls", "sys_enter_newfstat", "__syscall_nr fd" },
	{ "syscalls", "sys_exit_newfstat", "__syscall_nr ret" },
	{ "block", "block_getrq", "dev sector nr_sector $rwbs" },
	{ "block", "block_rq_issue", "dev sector nr_sector $rwbs" },
	{ "block", "block_rq_requeue", "dev sector nr_sector $rwbs" },
	{ "block", "block_rq_complete", "dev sector nr_sector $rwbs error" },
	{ "lock", "contention_begin", "lock_addr flags" },
	{ "lock", "contention_end", "lock_addr" },
	{ "app", "open", "id" },
	{ "app", "close", "ticket" },
};

static void add_trace(struct script *script, const char *machine)
{
	struct error err;

	script->trace = trace_new(8, HOST_IS_BIG_ENDIAN);
	json_object_set_new(script->trace->meta, "machine", json_string(machine));
	vec_push(&script->source.traces, script->trace);
	for (size_t id = 0; id < COUNT_OF(formats); id++) {
		struct strings names = {};
		struct buf text = {};

		buf_printf(&text, "name: %s\nID: %zu\n%s", formats[id][1], id + 100,
			   trace_common_fields);
		strings_split(&names, formats[id][2], " ");
		for (size_t i = 0; i < names.len; i++) {
			bool is_text = *names.items[i] == '$';

			buf_printf(&text, "\tfield:%s %s%s;\toffset:%zu;\tsize:%d;\tsigned:%d;\n",
				   is_text ? "char" : "long", names.items[i] + is_text,
				   is_text ? "[16]" : "", 8 + 16 * i, is_text ? 16 : 8, !is_text);
		}
		buf_puts(&text, "\nprint fmt: \"\"\n");
		assert_non_null(
			trace_declare(script->trace, formats[id][0], buf_bytes(&text), &err));
		strings_free(&names);
		buf_free(&text);
	}
}

static void begin(struct script *script, struct latency_options options)
{
	struct error err;

	*script = (struct script){ .batch = batch_new() };
	options.worst = options.worst ? options.worst : 10;
	source_init(&script->source);
	add_trace(script, "x86_64");
	script->latency = latency_new(&options);
	assert_int_equal(latency_start(script->latency, &script->source, &err), 0);
}

static void deliver(struct script *script)
{
	struct error err;

	assert_int_equal(latency_take(script->latency, script->batch, &err), 0);
	batch_clear(script->batch);
}

/* Task N is called tN, and belongs to the process of N rounded down to tens. */
static void emit(struct script *script, uint64_t ts, unsigned cpu, int pid, const char *name,
		 const char *text, const int64_t values[8])
{
	struct task task = { pid, pid / 10 * 10, "" };
	uint8_t record[256] = {};
	size_t id = 0;

	while (strcmp(formats[id][1], name) != 0)
		id++;

	const struct event_type *type = trace_type(script->trace, id + 100);

	snprintf(task.comm, sizeof(task.comm), "t%d", pid);
	for (unsigned i = type->common_count; i < type->field_count; i++) {
		const struct field *field = &type->fields[i];

		if (field->kind == FIELD_STRING)
			snprintf((char *)record + field->offset, field->size, "%s", text);
		else
			memcpy(record + field->offset, values++, sizeof(*values));
	}
	batch_add(script->batch, &(struct event){ ts, type, &task, record, type->fixed_size, cpu });
	deliver(script);
}

/* The numbers fill the type's fields in order, and the text all of its strings. */
#define EMIT_TEXT(script, ts, cpu, pid, name, text, ...) \
	emit(script, ts, cpu, pid, name, text, (const int64_t[8]){ __VA_ARGS__ })
#define EMIT(script, ts, cpu, pid, name, ...) \
	EMIT_TEXT(script, ts, cpu, pid, name, "x", __VA_ARGS__)

static void lose(struct script *script, uint64_t ts, uint64_t until, unsigned cpu)
{
	batch_add_gap(script->batch, script->trace, cpu, ts,
		      &(struct gap){ 7, until, true, false });
	deliver(script);
}

static void finish(struct script *script)
{
	struct error err;

	assert_int_equal(latency_finish(script->latency, &err), 0);
}

/* Compares some keys of each object of an array, as "1 a, 2 b", and releases the array. */
static void expect(json_t *objects, const char *keys, const char *expected)
{
	struct strings names = {};
	struct buf text = {};

	strings_split(&names, keys, " ");
	for (size_t i = 0; i < json_array_size(objects); i++) {
		vec_for_each(name, &names) {
			const json_t *value = json_object_get(json_array_get(objects, i), *name);

			buf_puts(&text, name > names.items ? " " : i ? ", " : "");
			if (json_is_integer(value))
				buf_printf(&text, "%lld", (long long)json_integer_value(value));
			else
				buf_puts(&text,
					 json_is_string(value) ? json_string_value(value) : "-");
		}
	}
	assert_string_equal(buf_string(&text), expected);
	strings_free(&names);
	buf_free(&text);
	json_decref(objects);
}

static void expect_worst(struct script *script, const char *keys, const char *expected)
{
	expect(worst_cards(&script->latency->worst), keys, expected);
}

static void end(struct script *script)
{
	latency_free(script->latency);
	vec_for_each(trace, &script->source.traces)
		trace_free(*trace);
	vec_free(&script->source.traces);
	batch_free(script->batch);
}

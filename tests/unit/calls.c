/* Call stacks and graph lines, from made-up records in the layouts of several kernels. */
#include "latency/calls.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/trace/names.h"
#include "plugins/graph_line.h"
#include "plugins/text.h"

#include "tests/support/unit.h"

#define FIELD(declaration, offset, size) \
	"\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:0;\n"
#define FUNC FIELD("unsigned long func", 8, 8)
#define TIMES(call, back) FIELD("u64 calltime", call, 8) FIELD("u64 rettime", back, 8)
#define HARD_IRQ 8
#define PRINT_FORMAT "\"%s\", __print_flags(REC->prev_state, \"|\", { 16, \"X\" }, { 32, \"Z\" })"
#define FIRST_ADDRESS 0x1000

enum {
	ENTRY = 1,
	EXIT,
	SWITCH
};

static const char *const layouts[][2] = {
	{ FUNC FIELD("int depth", 16, 4), /* 5.10 */
	  FUNC FIELD("unsigned long overrun", 16, 8) TIMES(24, 32) FIELD("int depth", 40, 4) },
	{ FUNC FIELD("int depth", 16, 4), /* 6.12, with return values */
	  FUNC FIELD("unsigned long retval", 16, 8) FIELD("int depth", 24, 4) TIMES(32, 40) },
	{ FUNC FIELD("unsigned long depth", 16, 8) FIELD("unsigned long args[]", 24, 0), /* 7.x */
	  FUNC FIELD("unsigned int depth", 16, 4) TIMES(24, 32) },
};

/* Functions are the letters a to z. For a switch, depth is the next pid and ns the state. */
struct step {
	uint64_t ts;
	unsigned cpu;
	int pid;
	int type; /* GAP_TYPE_ID: a gap that lasts ns */
	char function;
	unsigned depth;
	uint64_t ns;
	uint8_t flags;
};

struct script {
	struct source source;
	const struct step *steps, *end;
	size_t per_batch;
};

static void declare(struct trace *trace, const char *system, const char *name, int id,
		    const char *fields)
{
	char *text = mem_printf("name: %s\nID: %d\n%s%s\nprint fmt: %s\n", name, id,
				trace_common_fields, fields, id == SWITCH ? PRINT_FORMAT : "\"\"");
	struct error err;

	assert_non_null(trace_declare(trace, system, bytes_of(text), &err));
	free(text);
}

static void set_field(const struct event_type *type, uint8_t *record, const char *name,
		      uint64_t value)
{
	const struct field *field = event_type_field(type, name);

	if (field)
		store_number(record + field->offset, field->size, field->swap, value);
}

static void add_step(struct batch *batch, struct trace *trace, const struct step *step)
{
	const struct event_type *type = trace_type(trace, step->type);
	struct task task = task_make(step->pid, step->pid, bytes_of("task"));
	uint8_t record[64] = { [RECORD_FLAGS_AT] = step->flags };

	if (step->type == GAP_TYPE_ID) {
		batch_add_gap(batch, trace, step->cpu, step->ts,
			      &(struct gap){ .lost = 1, .until = step->ts + step->ns });
		return;
	}
	set_field(type, record, "func", FIRST_ADDRESS + 16 * (step->function - 'a'));
	set_field(type, record, "depth", step->depth);
	set_field(type, record, "calltime", 77);
	set_field(type, record, "rettime", 77 + step->ns);
	set_field(type, record, "prev_pid", step->pid);
	set_field(type, record, "prev_state", step->ns);
	set_field(type, record, "next_pid", step->depth);
	batch_add(batch,
		  &(struct event){ step->ts, type, &task, record, sizeof(record), step->cpu });
}

static int read_script(struct source *source, struct batch *batch, struct error *)
{
	struct script *script = container_of(source, struct script, source);

	while (script->steps < script->end && batch->len < script->per_batch)
		add_step(batch, source->traces.items[0], script->steps++);
	return batch->len > 0;
}

static void open_script(struct script *script, const struct step *steps, size_t count,
			size_t layout)
{
	struct trace *trace = trace_new(8, layout % 2);

	*script =
		(struct script){ .steps = steps, .end = steps + count, .per_batch = BATCH_EVENTS };
	source_init(&script->source);
	script->source.read = read_script;
	vec_push(&script->source.traces, trace);
	declare(trace, "ftrace", "funcgraph_entry", ENTRY, layouts[layout][0]);
	declare(trace, "ftrace", "funcgraph_exit", EXIT, layouts[layout][1]);
	declare(trace, "sched", "sched_switch", SWITCH,
		FIELD("int prev_pid", 8, 4) FIELD("int next_pid", 12, 4)
			FIELD("long prev_state", 16, 8) FIELD("char prev_comm[8]", 24, 8)
				FIELD("char next_comm[8]", 32, 8));
	for (size_t i = 0; i < 26; i++)
		symbols_add(&trace->symbols, FIRST_ADDRESS + 16 * i, 16, 0,
			    bytes_of((char[]){ (char)('a' + i), 0 }), bytes_of(""));
	symbols_sort(&trace->symbols);
}

static void close_script(struct script *script)
{
	trace_free(script->source.traces.items[0]);
	vec_free(&script->source.traces);
}

struct listener {
	struct calls calls;
	struct buf heard;
};

static void describe(void *context, struct call_stack *stack, struct call *call)
{
	struct listener *listener = context;
	struct buf *heard = &listener->heard;

	vec_for_each(open, &stack->open)
		buf_puts(heard, function_name(&listener->calls.names, open->function));
	if (call->end != CALL_RETURNED)
		buf_puts(heard, call->end == CALL_CUT ? " cut" : " unfinished");
	else
		buf_printf(heard, " %" PRIu64 "/%" PRIu64, call_self_ns(call), call->result.ns);
	if (call->asleep_ns || call->preempted_ns || call->interrupt_ns)
		buf_printf(heard, " (%" PRIu64 " %" PRIu64 " %" PRIu64 ")", call->asleep_ns,
			   call->preempted_ns, call->interrupt_ns);
	buf_puts(heard, "; ");
}

static int follow(void *context, const struct batch *batch, struct error *)
{
	batch_for_each(event, batch)
		calls_follow(context, event);
	return 0;
}

static void expect_calls(const struct step *steps, size_t count, const char *expected)
{
	for (size_t layout = 0; layout < COUNT_OF(layouts); layout++) {
		struct listener listener = { .calls = { .leave = describe, .context = &listener } };
		struct script script;
		struct error err;

		open_script(&script, steps, count, layout);
		assert_int_equal(source_each(&script.source, follow, &listener.calls, &err), 0);
		calls_finish(&listener.calls);
		assert_string_equal(buf_string(&listener.heard), expected);
		calls_free(&listener.calls);
		buf_free(&listener.heard);
		close_script(&script);
	}
}

#define IN(ts, cpu, pid, function, depth) { ts, cpu, pid, ENTRY, function, depth, 0, 0 }
#define OUT(ts, cpu, pid, function, depth, ns) { ts, cpu, pid, EXIT, function, depth, ns, 0 }
#define SWITCHED(ts, cpu, from, state, to) { ts, cpu, from, SWITCH, 'a', to, state, 0 }
#define GAP(ts, cpu, ns) { ts, cpu, 0, GAP_TYPE_ID, 'a', 0, ns, 0 }

static void a_task_keeps_its_stack_across_cpus_and_each_idle_task_has_its_own(void **)
{
	static const struct step steps[] = {
		IN(10, 0, 5, 'a', 0),	  IN(11, 0, 5, 'b', 1),	     IN(12, 0, 0, 'x', 0),
		IN(13, 1, 0, 'y', 0),	  OUT(14, 0, 0, 'x', 0, 2),  OUT(16, 1, 0, 'y', 0, 3),
		OUT(20, 1, 5, 'b', 1, 9), OUT(22, 1, 5, 'a', 0, 12),
	};

	expect_calls(steps, COUNT_OF(steps), "x 2/2; y 3/3; ab 9/9; a 3/12; ");
}

static void time_away_starts_after_the_calls_that_follow_the_switch(void **)
{
	static const struct step steps[] = {
		IN(10, 0, 5, 'a', 0),	   SWITCHED(11, 0, 5, 1, 6),
		IN(12, 0, 5, 'b', 1),	   OUT(13, 0, 5, 'b', 1, 1),
		SWITCHED(113, 1, 7, 1, 5), SWITCHED(120, 1, 5, 0x100, 7),
		SWITCHED(150, 1, 7, 1, 5), OUT(160, 1, 5, 'a', 0, 150),
	};

	expect_calls(steps, COUNT_OF(steps), "ab 1/1; a 149/150 (100 30 0); ");
}

static void an_interrupt_counts_once_even_if_it_shows_only_at_its_end(void **)
{
	static const struct step steps[] = {
		IN(10, 0, 5, 'a', 0),
		IN(11, 0, 5, 'i', 1),
		{ 12, 0, 5, ENTRY, 'j', 2, 0, HARD_IRQ },
		{ 13, 0, 5, EXIT, 'j', 2, 1, HARD_IRQ },
		{ 15, 0, 5, EXIT, 'i', 1, 4, HARD_IRQ },
		OUT(20, 0, 5, 'a', 0, 10),
	};

	expect_calls(steps, COUNT_OF(steps), "aij 1/1; ai 3/4 (0 0 1); a 6/10 (0 0 4); ");
}

static void no_call_is_paired_across_a_gap(void **)
{
	static const struct step steps[] = {
		IN(10, 0, 5, 'a', 0),
		IN(11, 1, 6, 's', 0), /* s sleeps, and could wake on CPU 0 */
		GAP(12, 0, 100000),
		IN(20, 1, 7, 'q', 0),
		OUT(30, 1, 7, 'q', 0, 10), /* too quick to have left CPU 1 */
		OUT(100012, 0, 5, 'a', 0, 3),
		IN(100013, 0, 5, 'b', 0),
		OUT(100014, 0, 5, 'b', 0, 1),
		OUT(200000, 1, 6, 's', 0, 9),
	};

	expect_calls(steps, COUNT_OF(steps), "q 10/10; a cut; b 1/1; s cut; ");
}

static void calls_that_never_return_are_left_once(void **)
{
	static const struct step steps[] = {
		OUT(9, 0, 5, 'z', 0, 1),  IN(10, 0, 5, 'a', 0),	    IN(11, 0, 5, 'b', 1),
		OUT(12, 0, 5, 'a', 0, 2), IN(13, 0, 5, 'e', 0),	    SWITCHED(14, 0, 5, 0x20, 6),
		IN(15, 0, 6, 'c', 0),	  OUT(16, 0, 6, 'd', 0, 1), IN(17, 0, 6, 'f', 70000),
	};

	expect_calls(steps, COUNT_OF(steps),
		     "ab unfinished; a 1/2; e unfinished; c unfinished; f unfinished; ");
}

static void a_leaf_is_one_line_wherever_a_batch_ends(void **)
{
	static const struct step steps[] = {
		IN(1000, 0, 5, 'a', 0),
		IN(2000, 0, 5, 'b', 1),
		IN(3000, 1, 6, 'c', 0),
		GAP(4000, 1, 1000),
		OUT(5000, 1, 6, 'c', 0, 2000),
		OUT(6000, 0, 5, 'b', 1, 4321),
		OUT(7000, 0, 5, 'a', 0, 12345678),
	};
	static const char expected[] = "cpus=0\n"
				       "            task-5     [000]     0.000001: "
				       "funcgraph_entry:                    |  a() {\n"
				       "            task-5     [000]     0.000002: "
				       "funcgraph_entry:        4.321 us    |    b();\n"
				       "            task-6     [001]     0.000003: "
				       "funcgraph_entry:                    |  c() {\n"
				       "CPU:1 [1 EVENTS DROPPED] from 0.000004 to 0.000005 (about; "
				       "the CPU's total is exact)\n"
				       "            task-6     [001]     0.000005: funcgraph_exit: "
				       "        2.000 us    |  } /* c */\n"
				       "            task-5     [000]     0.000007: funcgraph_exit: "
				       "      * 12345.67 us |  } /* a */\n";

	for (size_t per_batch = 1; per_batch <= COUNT_OF(steps); per_batch++) {
		struct output_options options = { .fd = memfd_create("text", 0) };
		struct buf text = {};
		struct script script;
		struct error err;

		open_script(&script, steps, COUNT_OF(steps), 0);
		script.per_batch = per_batch;
		script.source.traces.items[0]->cpu_count = 0;
		assert_int_equal(text_write(&script.source, &options, nullptr, &err), 0);
		lseek(options.fd, 0, SEEK_SET);
		io_slurp(options.fd, &text);
		assert_string_equal(buf_string(&text), expected);
		io_close(&options.fd);
		buf_free(&text);
		close_script(&script);
	}
}

/* As trace_print_graph_duration and print_graph_retval have them. */
static void durations_and_values_are_the_kernels(void **)
{
	static const struct {
		struct graph_result result;
		const char *line;
	} cases[] = {
		{ { 7, 0, false }, "  0.007 us    |  f();" },
		{ { 10000, 0, true }, "  10.000 us   |  f(); /* = 0x0 */" },
		{ { 10001, 0xfffffffe, true }, "+ 10.001 us   |  f(); /* = -2 */" },
		{ { 123456789, -4095ULL, true }, "@ 123456.7 us |  f(); /* = -4095 */" },
		{ { 1234567890, -4096ULL, true },
		  "$ 1234567 us  |  f(); /* = 0xfffffffffffff000 */" },
		{ { 123456789012, 0, false }, "$ 123456789 us |  f();" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct buf line = {};

		graph_line_put(&line, GRAPH_LEAF, (struct bytes){ (uint8_t[COPY_STEP]){ 'f' }, 1 },
			       0, &cases[i].result);
		assert_string_equal(buf_string(&line), cases[i].line);
		buf_free(&line);
	}
}

static void a_name_matches_its_variants_and_no_longer_name(void **)
{
	assert_true(function_matches("getname", "getname.part.0"));
	assert_false(function_matches("getname", "getname_flags"));
	assert_false(function_matches("", "getname"));
	assert_true(function_matches("get*e", "getname [m]"));
	assert_true(function_matches(":mod:virtio-net", "start_xmit [virtio_net]"));
	assert_false(function_matches("start_*:mod:virtio", "start_xmit [virtio_net]"));
	assert_false(function_matches(":mod:*", "getname"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_task_keeps_its_stack_across_cpus_and_each_idle_task_has_its_own),
		cmocka_unit_test(time_away_starts_after_the_calls_that_follow_the_switch),
		cmocka_unit_test(an_interrupt_counts_once_even_if_it_shows_only_at_its_end),
		cmocka_unit_test(no_call_is_paired_across_a_gap),
		cmocka_unit_test(calls_that_never_return_are_left_once),
		cmocka_unit_test(a_leaf_is_one_line_wherever_a_batch_ends),
		cmocka_unit_test(durations_and_values_are_the_kernels),
		cmocka_unit_test(a_name_matches_its_variants_and_no_longer_name),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

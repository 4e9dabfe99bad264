/* The kinds other than wake-ups, and what all share, on traces with answers worked out on paper. */
#include "tests/unit/latency_script.h"

#define IDLE_EXIT UINT32_MAX

static struct script s;

static void start(const struct latency_kind *kind)
{
	begin(&s, (struct latency_options){ .kind = kind });
}

static void handlers_nest_and_only_their_own_cpus_gaps_cut_them(void **)
{
	start(&irq_kind);
	EMIT(&s, 100, 0, 1, "softirq_entry", 3);
	EMIT(&s, 101, 1, 2, "softirq_entry", 3);
	EMIT_TEXT(&s, 110, 0, 1, "irq_handler_entry", "eth0", 3);
	lose(&s, 112, 120, 1);
	EMIT(&s, 115, 0, 1, "irq_handler_exit", 3);
	EMIT(&s, 130, 0, 1, "softirq_exit", 3);
	EMIT(&s, 140, 1, 2, "softirq_exit", 3);
	expect_worst(&s, "handler type ns", "NET_RX soft 30, eth0 hard 5");
	assert_int_equal(s.latency->dropped, 1);
	end(&s);
}

static void sections_overlap_and_leave_out_idle_time(void **)
{
	const struct latency_kind *const kinds[] = { &irqsoff_kind, &preemptoff_kind,
						     &preemptirqsoff_kind };
	const char *const expected[] = { "110 30, 200 7, 9000 4", "100 20, 190 17, 9000 9",
					 "100 40, 190 17, 9000 9" };

	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		start(kinds[i]);
		EMIT(&s, 100, 0, 1, "preempt_disable", 0);
		EMIT(&s, 110, 0, 1, "irq_disable", 0);
		EMIT(&s, 120, 0, 1, "preempt_enable", 0);
		EMIT(&s, 140, 0, 1, "irq_enable", 0);
		EMIT(&s, 190, 0, 1, "preempt_disable", 0);
		EMIT(&s, 200, 0, 0, "irq_disable", 0);
		EMIT(&s, 207, 0, 0, "cpu_idle", 1);
		EMIT(&s, 9000, 0, 0, "cpu_idle", IDLE_EXIT);
		EMIT(&s, 9004, 0, 0, "irq_enable", 0);
		EMIT(&s, 9009, 0, 1, "preempt_enable", 0);
		expect_worst(&s, "ts ns", expected[i]);
		end(&s);
	}
}

static void without_idle_events_a_section_that_meets_the_idle_task_is_left_out(void **)
{
	start(&preemptoff_kind);
	EMIT(&s, 100, 0, 1, "preempt_disable", 0);
	EMIT(&s, 110, 0, 0, "irq_enable", 0);
	EMIT(&s, 9000, 0, 1, "preempt_enable", 0);
	EMIT(&s, 9100, 0, 1, "preempt_disable", 0);
	EMIT(&s, 9105, 0, 1, "preempt_enable", 0);
	expect_worst(&s, "ns", "5");
	end(&s);
}

/* The numbers are from each architecture's system call table in the kernel. */
static void system_calls_have_the_names_of_the_traced_machine(void **)
{
	static const char *const machines[][2] = {
		{ "x86_64", "uname" }, { "aarch64", "read" }, { "armv7l", "dup2" },
		{ "i686", "dup2" },    { "riscv64", "read" }, { "", "syscall_63" },
	};

	for (size_t i = 0; i < COUNT_OF(machines); i++) {
		start(&syscall_kind);
		add_trace(&s, machines[i][0]);
		EMIT(&s, 100, 0, 1, "sys_enter", 63);
		EMIT(&s, 110, 1, 1, "sys_exit", 63, 0);
		expect_worst(&s, "syscall", machines[i][1]);
		end(&s);
	}
}

static void a_call_in_both_kinds_of_event_counts_once(void **)
{
	start(&syscall_kind);
	EMIT(&s, 100, 0, 1, "sys_enter_newfstat", 5, 77);
	EMIT(&s, 100, 0, 1, "sys_enter", 5);
	EMIT(&s, 110, 0, 1, "sys_exit", 5, -9);
	EMIT(&s, 110, 0, 1, "sys_exit_newfstat", 5, -9);
	expect_worst(&s, "detail", "fstat(fd=77) = -9 (EBADF)");
	assert_int_equal(s.latency->errors, 1);
	end(&s);
}

static void block_requests_keep_their_owner_through_a_requeue(void **)
{
	start(&block_kind);
	EMIT_TEXT(&s, 100, 0, 5, "block_getrq", "WS", 8 << 20 | 16, 64, 8);
	EMIT_TEXT(&s, 110, 0, 9, "block_rq_issue", "WS", 8 << 20 | 16, 64, 8);
	EMIT_TEXT(&s, 120, 0, 9, "block_rq_requeue", "WS", 8 << 20 | 16, 64, 8);
	EMIT_TEXT(&s, 130, 0, 9, "block_rq_issue", "WS", 8 << 20 | 16, 64, 8);
	EMIT_TEXT(&s, 140, 0, 9, "block_rq_issue", "FF", 8 << 20 | 16, 0, 0);
	EMIT_TEXT(&s, 145, 1, 0, "block_rq_complete", "FF", 8 << 20 | 16, -1, 0);
	EMIT_TEXT(&s, 160, 1, 0, "block_rq_complete", "WS", 8 << 20 | 16, 64, 8, -5);
	expect_worst(&s, "pid device op bytes ns error",
		     "5 8:16 write 4096 30 EIO, 9 8:16 flush 0 5 -");
	end(&s);
}

static void a_lost_completion_does_not_shift_later_requests(void **)
{
	start(&block_kind);
	EMIT_TEXT(&s, 100, 0, 5, "block_rq_issue", "R", 1, 64, 8);
	lose(&s, 110, 120, 1);
	EMIT_TEXT(&s, 200, 0, 5, "block_rq_issue", "R", 1, 64, 8);
	EMIT_TEXT(&s, 207, 1, 0, "block_rq_complete", "R", 1, 64, 8);
	expect_worst(&s, "ns", "7");
	assert_int_equal(s.latency->dropped, 1);
	end(&s);
}

static void a_mutex_that_spins_and_then_sleeps_is_one_wait(void **)
{
	start(&lock_kind);
	EMIT(&s, 100, 0, 5, "contention_begin", 0x1000, 33);
	EMIT(&s, 110, 0, 5, "contention_begin", 0x1008, 1);
	EMIT(&s, 113, 0, 5, "contention_end", 0x1008);
	EMIT(&s, 120, 0, 5, "contention_begin", 0x1000, 32);
	EMIT(&s, 190, 1, 5, "contention_end", 0x1000);
	expect_worst(&s, "type ns", "mutex 90, spinlock 3");
	end(&s);
}

static void spans_pair_by_key_and_forget_starts_that_never_end(void **)
{
	begin(&s, (struct latency_options){ .kind = &span_kind,
					    .start = "open",
					    .end = "app:close",
					    .key = "id,ticket" });
	for (int id = 1; id <= 600000; id++)
		EMIT(&s, id, 0, 5, "open", id);
	EMIT(&s, 600010, 1, 6, "close", 599990);
	EMIT(&s, 600020, 1, 6, "close", 1);
	expect_worst(&s, "key pid ns", "599990 5 20");
	assert_in_range(s.latency->unended, 300000, 599000);
	end(&s);
}

static int count_interval(void *context, const struct latency_interval *interval, struct error *)
{
	json_array_append_new(context, json_pack("{sIsIsI}", "ts", (json_int_t)interval->ts,
						 "until", (json_int_t)interval->until, "count",
						 (json_int_t)interval->all.count));
	return 0;
}

static void intervals_cover_the_trace_and_empty_ones_come_as_one(void **)
{
	json_t *intervals = json_array();

	begin(&s, (struct latency_options){ .kind = &span_kind,
					    .start = "open",
					    .end = "open",
					    .interval = 100,
					    .context = intervals,
					    .on_interval = count_interval });
	for (const int *ts = (const int[]){ 10, 20, 99, 100, 9050, 0 }; *ts; ts++)
		EMIT(&s, *ts, 0, 5, "open", 0);
	finish(&s);
	expect(intervals, "ts until count", "0 100 2, 100 200 1, 200 9000 0, 9000 9050 1");
	end(&s);
}

static void figures_worst_cases_and_heat_agree_on_a_ramp(void **)
{
	uint64_t ts = 0, cells = 0;

	begin(&s, (struct latency_options){ .kind = &span_kind,
					    .start = "open",
					    .end = "open",
					    .worst = 3,
					    .threshold = 9991000,
					    .heat = true });
	for (uint64_t step = 0; step <= 10000; step++)
		EMIT(&s, ts += step * 1000, 0, 5, "open", 0);
	finish(&s);
	expect_worst(&s, "ns", "10000000, 9999000, 9998000");
	assert_int_equal(s.latency->above_threshold, 10);
	assert_in_range(histogram_percentile(&s.latency->all, 0.5), 4950000, 5050000);
	assert_in_range(histogram_percentile(&s.latency->all, 0.99), 9801000, 9999000);
	for (size_t column = 0; column < HEAT_COLUMNS; column++)
		for (size_t row = 0; row < HEAT_ROWS; row++)
			cells += s.latency->heat->cells[column][row];
	assert_int_equal(cells, 10000);
	end(&s);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(handlers_nest_and_only_their_own_cpus_gaps_cut_them),
		cmocka_unit_test(sections_overlap_and_leave_out_idle_time),
		cmocka_unit_test(
			without_idle_events_a_section_that_meets_the_idle_task_is_left_out),
		cmocka_unit_test(system_calls_have_the_names_of_the_traced_machine),
		cmocka_unit_test(a_call_in_both_kinds_of_event_counts_once),
		cmocka_unit_test(block_requests_keep_their_owner_through_a_requeue),
		cmocka_unit_test(a_lost_completion_does_not_shift_later_requests),
		cmocka_unit_test(a_mutex_that_spins_and_then_sleeps_is_one_wait),
		cmocka_unit_test(spans_pair_by_key_and_forget_starts_that_never_end),
		cmocka_unit_test(intervals_cover_the_trace_and_empty_ones_come_as_one),
		cmocka_unit_test(figures_worst_cases_and_heat_agree_on_a_ramp),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

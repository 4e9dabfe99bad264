/* Wake-ups in the orders that a kernel produces, with the answers worked out on paper. */
#include "tests/unit/latency_script.h"

enum {
	RUNNABLE,
	SLEEPING,
	PREEMPTED = 256
};

static struct script s;

static void start(void)
{
	begin(&s, (struct latency_options){ .kind = &wakeup_kind });
}

static void wake(uint64_t ts, unsigned cpu, int waker, int pid, unsigned target)
{
	EMIT(&s, ts, cpu, waker, "sched_waking", pid, target, 120);
	EMIT(&s, ts, cpu, waker, "sched_wakeup", pid, target, 120);
}

static void switch_to(uint64_t ts, unsigned cpu, int previous, int state, int next)
{
	EMIT(&s, ts, cpu, previous, "sched_switch", previous, state, next, 120, 120);
}

static void expect_ran_instead(struct worst *worst, const char *expected)
{
	json_t *cards = worst_cards(worst);

	expect(json_incref(json_object_get(json_array_get(cards, 0), "ran_instead")), "kind pid ns",
	       expected);
	json_decref(cards);
}

static void a_wait_is_shared_out_across_a_migration(void **)
{
	start();
	switch_to(10, 0, 0, RUNNABLE, 1);
	switch_to(20, 1, 0, RUNNABLE, 2);
	wake(100, 0, 1, 5, 0);
	EMIT(&s, 110, 0, 1, "softirq_entry", 3);
	EMIT(&s, 115, 0, 1, "irq_handler_entry", 9);
	EMIT(&s, 122, 0, 1, "irq_handler_exit", 9);
	EMIT(&s, 130, 0, 1, "softirq_exit", 3);
	EMIT(&s, 200, 1, 2, "sched_migrate_task", 5, 1);
	switch_to(230, 1, 2, SLEEPING, 0);
	switch_to(231, 1, 0, RUNNABLE, 5);
	expect_worst(&s, "ns ts pid cpu", "131 100 5 1");
	expect_ran_instead(&s.latency->worst,
			   "task 1 80, task 2 30, softirq - 13, irq - 7, idle 0 1");
	end(&s);
}

static void the_wait_starts_at_waking_on_the_cpu_that_the_waker_chose(void **)
{
	start();
	switch_to(10, 2, 0, RUNNABLE, 3);
	EMIT(&s, 100, 0, 1, "sched_waking", 5, 1, 120);
	EMIT(&s, 101, 0, 1, "sched_migrate_task", 5, 2);
	EMIT(&s, 150, 2, 3, "sched_wakeup", 5, 2, 120);
	switch_to(160, 2, 3, PREEMPTED, 5);
	expect_ran_instead(&s.latency->worst, "task 3 60");
	end(&s);
}

static void a_task_that_never_left_its_cpu_did_not_wait(void **)
{
	start();
	switch_to(10, 0, 0, RUNNABLE, 5);
	wake(100, 1, 1, 5, 0);
	switch_to(200, 0, 5, PREEMPTED, 2);
	switch_to(300, 0, 2, SLEEPING, 5);
	wake(400, 1, 1, 5, 0);
	switch_to(500, 1, 1, SLEEPING, 0);
	finish(&s);
	assert_int_equal(s.latency->all.count, 0);
	expect(worst_cards(&s.latency->unfinished), "pid", "");
	end(&s);
}

static void a_wakeup_that_overtakes_the_sleep_counts_from_the_sleep(void **)
{
	start();
	EMIT(&s, 100, 1, 1, "sched_waking", 5, 0, 120);
	switch_to(105, 0, 5, SLEEPING, 0);
	EMIT(&s, 110, 0, 0, "sched_wakeup", 5, 0, 120);
	switch_to(120, 0, 0, RUNNABLE, 5);
	expect_worst(&s, "ns", "15");
	end(&s);
}

static void nothing_is_paired_across_a_gap_on_any_cpu(void **)
{
	start();
	wake(100, 0, 1, 5, 0);
	lose(&s, 110, 200, 1);
	wake(150, 0, 1, 6, 0);
	wake(200, 0, 1, 7, 0);
	switch_to(210, 0, 1, SLEEPING, 5);
	switch_to(220, 0, 5, SLEEPING, 6);
	switch_to(230, 0, 6, SLEEPING, 7);
	expect_worst(&s, "pid ns", "7 30");
	assert_int_equal(s.latency->dropped, 2);
	end(&s);
}

static void a_pid_that_is_used_again_is_another_task(void **)
{
	start();
	wake(100, 0, 1, 5, 0);
	switch_to(110, 0, 1, PREEMPTED, 5);
	switch_to(120, 0, 5, SLEEPING, 1);
	EMIT(&s, 200, 0, 1, "sched_wakeup_new", 5, 0, 120);
	switch_to(250, 0, 1, SLEEPING, 5);
	finish(&s);
	expect(latency_rows(s.latency, SIZE_MAX), "pid count max_ns", "5 1 50, 5 1 10");
	end(&s);
}

static void p_means_threads_from_their_first_wait_and_children(void **)
{
	begin(&s, (struct latency_options){ .kind = &wakeup_kind,
					    .pids = &(struct pids){ (int[]){ 20 }, 1, 1 } });
	wake(100, 0, 1, 21, 0);
	wake(100, 0, 1, 31, 0);
	switch_to(140, 0, 1, SLEEPING, 21);
	EMIT(&s, 150, 0, 21, "sched_wakeup_new", 40, 0, 120);
	switch_to(160, 0, 21, SLEEPING, 31);
	switch_to(170, 0, 31, SLEEPING, 40);
	finish(&s);
	expect_worst(&s, "pid ns", "21 40, 40 20");
	expect_ran_instead(&s.latency->worst, "task 1 40");
	end(&s);
}

static void p_takes_a_process_born_in_the_trace_but_not_the_next_with_its_pid(void **)
{
	begin(&s, (struct latency_options){ .kind = &wakeup_kind,
					    .pids = &(struct pids){ (int[]){ 20 }, 1, 1 } });
	for (uint64_t ts = 100; ts <= 200; ts += 100) {
		EMIT(&s, ts, 0, 1, "sched_wakeup_new", 20, 0, 120);
		switch_to(ts + 10, 0, 1, SLEEPING, 20);
		switch_to(ts + 20, 0, 20, SLEEPING, 1);
	}
	finish(&s);
	expect_worst(&s, "ts", "100");
	end(&s);
}

static void real_time_and_deadline_tasks_go_by_priority(void **)
{
	static const int priorities[] = { -1, 0, 98, 100 };
	const struct latency_kind *const kinds[] = { &wakeup_rt_kind, &wakeup_dl_kind };
	const char *const expected[] = { "deadline, rt 99, rt 1", "deadline" };

	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		begin(&s, (struct latency_options){ .kind = kinds[i] });
		for (int j = 0; j < (int)COUNT_OF(priorities); j++) {
			EMIT(&s, 100 + 10 * j, 0, 1, "sched_wakeup", 5 + j, 0, priorities[j]);
			switch_to(105 + 10 * j, 0, 1, SLEEPING, 5 + j);
		}
		expect_worst(&s, "priority", expected[i]);
		end(&s);
	}
}

static void a_long_wait_on_a_busy_cpu_still_adds_up(void **)
{
	uint64_t ts = 100;

	start();
	wake(ts, 0, 1, 5, 0);
	for (int round = 0; round < 50000; round++) {
		wake(ts + 1, 0, 1, 2, 0);
		switch_to(ts + 3, 0, 1, SLEEPING, 2);
		switch_to(ts += 10, 0, 2, SLEEPING, 1);
	}
	switch_to(ts, 0, 1, SLEEPING, 5);
	expect_ran_instead(&s.latency->worst, "task 2 350000, task 1 150000");
	end(&s);
}

static void a_task_that_never_ran_is_still_waiting(void **)
{
	start();
	wake(100, 0, 1, 5, 0);
	EMIT(&s, 900, 0, 1, "irq_handler_entry", 9);
	finish(&s);
	assert_int_equal(s.latency->all.count, 0);
	expect_ran_instead(&s.latency->unfinished, "task 1 800");
	end(&s);
}

static void nothing_is_paired_between_traces(void **)
{
	start();
	wake(100, 0, 1, 5, 0);
	add_trace(&s, "x86_64");
	switch_to(110, 0, 1, SLEEPING, 5);
	s.trace = s.source.traces.items[0];
	switch_to(150, 0, 1, SLEEPING, 5);
	expect_worst(&s, "ns", "50");
	end(&s);
}

/* However little sense the events make, every card's parts add up to its whole. */
static void random_events_give_cards_that_add_up(void **)
{
	uint64_t seed = 1, ts = 0;

	begin(&s, (struct latency_options){ .kind = &wakeup_kind, .worst = 300 });
	for (int i = 0; i < 200000; i++) {
		size_t type = random_next(&seed) % 9;
		int pid = (int)(random_next(&seed) % 60), other = (int)(random_next(&seed) % 60);

		EMIT(&s, ts += random_next(&seed) % 50, random_next(&seed) % 3, other,
		     formats[type][1], type > 4 ? pid % 2 : pid, random_next(&seed) % 3, other);
	}
	finish(&s);

	json_t *cards = worst_cards(&s.latency->worst);

	assert_int_equal(json_array_size(cards), 300);
	for (size_t i = 0; i < json_array_size(cards); i++) {
		const json_t *parts = json_object_get(json_array_get(cards, i), "ran_instead");
		json_int_t sum = 0;

		for (size_t j = 0; j < json_array_size(parts); j++)
			sum += json_integer_value(json_object_get(json_array_get(parts, j), "ns"));
		assert_int_equal(
			sum, json_integer_value(json_object_get(json_array_get(cards, i), "ns")));
	}
	json_decref(cards);
	end(&s);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_wait_is_shared_out_across_a_migration),
		cmocka_unit_test(the_wait_starts_at_waking_on_the_cpu_that_the_waker_chose),
		cmocka_unit_test(a_task_that_never_left_its_cpu_did_not_wait),
		cmocka_unit_test(a_wakeup_that_overtakes_the_sleep_counts_from_the_sleep),
		cmocka_unit_test(nothing_is_paired_across_a_gap_on_any_cpu),
		cmocka_unit_test(a_pid_that_is_used_again_is_another_task),
		cmocka_unit_test(p_means_threads_from_their_first_wait_and_children),
		cmocka_unit_test(p_takes_a_process_born_in_the_trace_but_not_the_next_with_its_pid),
		cmocka_unit_test(real_time_and_deadline_tasks_go_by_priority),
		cmocka_unit_test(a_long_wait_on_a_busy_cpu_still_adds_up),
		cmocka_unit_test(a_task_that_never_ran_is_still_waiting),
		cmocka_unit_test(nothing_is_paired_between_traces),
		cmocka_unit_test(random_events_give_cards_that_add_up),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

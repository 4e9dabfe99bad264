/* Sections from a tracer's steps, in the orders in which the kernel writes them. */
#include "lib/capture/section_pairs.h"

#include "lib/base/buf.h"
#include "tests/support/unit.h"

#define CALL(at, address) { .ts = (at), .ip = (address), .kind = SECTION_CALL }
#define CLOSE(at, address) { .ts = (at), .parent = (address), .kind = SECTION_CLOSE }
#define FRAME(at) { .ts = (at), .kind = SECTION_FRAME }
#define GAP(at, end) { .ts = (at), .until = (end), .kind = SECTION_GAP }
#define WAKEUP(at, pid) { .ts = (at), .task = (pid), .kind = SECTION_WAKEUP }
#define SWITCH(at, pid) { .ts = (at), .task = (pid), .kind = SECTION_SWITCH }
#define LEAVE(at, pid) { .ts = (at), .task = (pid), .kind = SECTION_LEAVE }

/* "BEGIN-END/STEPS+FRAMES " */
static void describe(void *out, const struct section *section)
{
	buf_printf(out, "%d-%d/%d+%d ", (int)section->first->ts, (int)section->last->ts,
		   (int)(section->last - section->first + 1 + section->omitted),
		   (int)(section->limit - section->last - 1));
}

static void expect(void (*take)(struct section_pairs *, const struct section_step *),
		   bool has_functions, const struct section_step *steps, size_t count,
		   const char *expected)
{
	struct buf found = {};
	struct section_pairs pairs = { .has_functions = has_functions,
				       .found = describe,
				       .context = &found };

	for (size_t i = 0; i < count; i++)
		take(&pairs, &steps[i]);
	section_pairs_settle(&pairs);
	assert_string_equal(buf_string(&found), expected);
	buf_free(&found);
	vec_free(&pairs.steps);
}

static void sections_come_with_and_without_a_stack(void **)
{
	static const struct section_step steps[] = {
		CALL(1, 7), CLOSE(2, 7),  CALL(10, 5), CALL(20, 6), CLOSE(21, 6), FRAME(22),
		FRAME(22),  CLOSE(23, 6), CALL(30, 5), CALL(35, 8), CLOSE(36, 8),
	};

	expect(section_pairs_take_critical, false, steps, COUNT_OF(steps), "10-20/2+2 30-35/2+0 ");
}

static void no_section_spans_a_gap(void **)
{
	static const struct section_step steps[] = {
		CLOSE(2, 7),  CALL(10, 5), CALL(11, 9), GAP(11, 90), CALL(90, 9),  CALL(91, 6),
		CLOSE(92, 6), CALL(93, 5), CALL(94, 9), CALL(95, 6), CLOSE(96, 6),
	};

	expect(section_pairs_take_critical, true, steps, COUNT_OF(steps), "93-95/3+0 ");
}

static void a_missed_end_makes_no_long_section(void **)
{
	static const struct section_step steps[] = {
		CLOSE(2, 7),  CALL(10, 5), CALL(80, 5), CALL(85, 6),
		CLOSE(86, 6), CALL(90, 5), CALL(95, 5), CLOSE(99, 6),
	};

	expect(section_pairs_take_critical, false, steps, COUNT_OF(steps), "80-85/2+0 ");
}

static void a_section_of_too_many_calls_keeps_its_ends(void **)
{
	const size_t count = SECTION_STEP_LIMIT + 1002;
	struct section_step *steps = mem_zalloc(count, sizeof(*steps));

	for (size_t i = 0; i < count; i++)
		steps[i] = (struct section_step)CALL(i, 6);
	steps[0] = (struct section_step)CLOSE(0, 6);
	steps[count - 1] = (struct section_step)CLOSE(count, 6);
	expect(section_pairs_take_critical, true, steps, count, "1-263144/263144+0 ");
	free(steps);
}

static void a_more_urgent_wakeup_takes_over(void **)
{
	static const struct section_step steps[] = {
		WAKEUP(1, 50), FRAME(2),      WAKEUP(5, 60), FRAME(6),	CALL(7, 3),
		LEAVE(8, 40),  SWITCH(9, 60), FRAME(10),     FRAME(10), WAKEUP(20, 50),
	};

	expect(section_pairs_take_wakeup, false, steps, COUNT_OF(steps), "5-9/3+2 ");
	expect(section_pairs_take_wakeup, true, steps, COUNT_OF(steps), "5-9/4+2 ");
}

static void a_task_that_was_running_did_not_wait(void **)
{
	static const struct section_step steps[] = { WAKEUP(1, 50), LEAVE(3, 50), SWITCH(900, 50),
						     FRAME(901) };

	expect(section_pairs_take_wakeup, false, steps, COUNT_OF(steps), "");
}

static void no_wakeup_touches_a_gap_on_any_cpu(void **)
{
	static const struct section_step steps[] = {
		WAKEUP(1, 50),	GAP(2, 30),	SWITCH(5, 50),	WAKEUP(20, 50),
		SWITCH(40, 50), WAKEUP(50, 50), SWITCH(55, 50),
	};

	expect(section_pairs_take_wakeup, false, steps, COUNT_OF(steps), "50-55/2+0 ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sections_come_with_and_without_a_stack),
		cmocka_unit_test(no_section_spans_a_gap),
		cmocka_unit_test(a_missed_end_makes_no_long_section),
		cmocka_unit_test(a_section_of_too_many_calls_keeps_its_ends),
		cmocka_unit_test(a_more_urgent_wakeup_takes_over),
		cmocka_unit_test(a_task_that_was_running_did_not_wait),
		cmocka_unit_test(no_wakeup_touches_a_gap_on_any_cpu),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

/* Who is traced, by the rules of the kernel's pid list with and without event-fork. */
#include "lib/capture/lineage.h"

#include "tests/support/unit.h"

#define LAST_PID 4194303

static void heirs_belong_until_a_stranger_gets_their_id(void **)
{
	struct lineage lineage = { .takes_children = true };

	lineage_fork(&lineage, 100, 101);
	lineage_add(&lineage, 100);
	lineage_fork(&lineage, 100, 102);
	lineage_fork(&lineage, 102, LAST_PID);
	assert_false(lineage_has(&lineage, 101));
	assert_true(lineage_has(&lineage, 102));
	assert_true(lineage_has(&lineage, LAST_PID));

	lineage_fork(&lineage, 101, 102);
	assert_false(lineage_has(&lineage, 102));
	assert_true(lineage_has(&lineage, 100));
	lineage_free(&lineage);
}

static void children_stay_out_unless_they_are_wanted(void **)
{
	struct lineage lineage = {};

	lineage_add(&lineage, 100);
	lineage_add(&lineage, 101);
	lineage_fork(&lineage, 100, 101);
	lineage_fork(&lineage, 100, 102);
	assert_true(lineage_has(&lineage, 100));
	assert_false(lineage_has(&lineage, 101));
	assert_false(lineage_has(&lineage, 102));
	lineage_free(&lineage);
}

static void ids_that_no_listed_task_has_never_belong(void **)
{
	static const int ids[] = { -1, 0, LAST_PID + 1, INT32_MAX };
	struct lineage lineage = {};

	for (size_t i = 0; i < sizeof(ids) / sizeof(*ids); i++) {
		lineage_add(&lineage, ids[i]);
		assert_false(lineage_has(&lineage, ids[i]));
	}
	lineage_free(&lineage);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(heirs_belong_until_a_stranger_gets_their_id),
		cmocka_unit_test(children_stay_out_unless_they_are_wanted),
		cmocka_unit_test(ids_that_no_listed_task_has_never_belong),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

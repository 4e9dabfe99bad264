/* Which code a task had at a time, as the recorder follows it and as the file keeps it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail

#include "lib/capture/mappings/spaces.h"

/* Above the kernel's limit, so that no such process exists. */
enum {
	PARENT = 5000000,
	CHILD,
	THREAD
};

static void happen(struct spaces *spaces, enum change_kind kind, uint64_t ts, int pid, int tid)
{
	spaces_apply(spaces, &(struct change){ kind, ts, pid, tid, PARENT, {} });
}

static void map_file(struct spaces *spaces, uint64_t ts, int pid, const char *path)
{
	struct mapped_file file = { 0x1000, 0x2000, .inode = ts, .path = (char *)path };

	spaces_apply(spaces, &(struct change){ CHANGE_MAP, ts, pid, pid, 0, file });
}

static const char *file_at(const struct spaces *spaces, int tid, uint64_t ts)
{
	const struct space *space = spaces_find(spaces, tid, ts).space;
	const struct mapping *mapping = space ? space_mapping_at(space, 0x1800) : nullptr;

	return mapping ? mapping->file.path : "";
}

static void begin(struct spaces *spaces)
{
	happen(spaces, CHANGE_EXEC, 10, PARENT, PARENT);
	map_file(spaces, 11, PARENT, "/first");
	happen(spaces, CHANGE_FORK, 20, CHILD, CHILD);
	happen(spaces, CHANGE_FORK, 21, PARENT, THREAD);
}

static void threads_share_changes_and_children_do_not(void **)
{
	struct spaces spaces = {};

	begin(&spaces);
	map_file(&spaces, 30, PARENT, "/second");
	map_file(&spaces, 40, PARENT, nullptr);
	assert_string_equal(file_at(&spaces, THREAD, 29), "/first");
	assert_string_equal(file_at(&spaces, THREAD, 30), "/second");
	assert_string_equal(file_at(&spaces, THREAD, 40), "");
	assert_string_equal(file_at(&spaces, CHILD, 19), "");
	assert_string_equal(file_at(&spaces, CHILD, 45), "/first");
	spaces_free(&spaces);
}

static void a_reused_pid_and_a_loss_end_what_was_known(void **)
{
	struct spaces spaces = {};

	begin(&spaces);
	happen(&spaces, CHANGE_EXIT, 25, CHILD, CHILD);
	map_file(&spaces, 30, PARENT, "/second");
	happen(&spaces, CHANGE_FORK, 35, CHILD, CHILD);
	happen(&spaces, CHANGE_LOSS, 50, 0, 0);
	assert_string_equal(file_at(&spaces, CHILD, 24), "/first");
	assert_string_equal(file_at(&spaces, CHILD, 36), "/second");
	assert_string_equal(file_at(&spaces, CHILD, 50), "");
	assert_string_equal(file_at(&spaces, THREAD, 50), "");
	spaces_free(&spaces);
}

static void tasks_that_have_ended_are_forgotten(void **)
{
	struct spaces spaces = {};

	begin(&spaces);
	for (int i = 0; i < 10000; i++) {
		uint64_t ts = 100 + 10ULL * i;

		happen(&spaces, CHANGE_FORK, ts, THREAD + 1 + i, THREAD + 1 + i);
		happen(&spaces, CHANGE_EXIT, ts + 1, THREAD + 1 + i, THREAD + 1 + i);
		map_file(&spaces, ts + 2, PARENT, "/again");
		spaces_forget_before(&spaces, ts, ts + 3);
		assert_int_equal(spaces.lives.len, 4);
	}
	assert_int_equal(((struct life *)map_get(&spaces.lives, PARENT))->process->spaces.len, 2);
	spaces_free(&spaces);
}

static void a_name_holds_until_the_next_epoch(void **)
{
	struct user_names names = {};
	struct user_name name;

	user_names_epoch(&names, 7, 200);
	user_names_add(&names, user_names_epoch(&names, 7, 100), 0x1234, bytes_of("a\n"),
		       bytes_of("f\x1b[2J"), 4);
	assert_false(user_names_find(&names, 7, 0x1234, 99, &name));
	assert_false(user_names_find(&names, 7, 0x1234, 200, &name));
	assert_false(user_names_find(&names, 8, 0x1234, 150, &name));
	assert_true(user_names_find(&names, 7, 0x1234, 199, &name));
	assert_string_equal(name.file, "a\\n");
	assert_string_equal(name.function, "f\\x1b[2J");
	user_names_clear(&names);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(threads_share_changes_and_children_do_not),
		cmocka_unit_test(a_reused_pid_and_a_loss_end_what_was_known),
		cmocka_unit_test(tasks_that_have_ended_are_forgotten),
		cmocka_unit_test(a_name_holds_until_the_next_epoch),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

/* The reader of hist files, on text that Linux 6.12 gave. */
#include "lib/capture/hist_text.h"

#include "tests/support/unit.h"

static const char saved[] =
	"# event histogram\n#\n"
	"# trigger info: hist:keys=newcomm,oom_score_adj.log2:vals=hitcount,oom_score_adj:"
	"sort=hitcount:size=2048 if oom_score_adj > 0 [active]\n#\n\n"
	"{ newcomm: counted                                           , oom_score_adj: ~ 2^9  } "
	"hitcount:          1  oom_score_adj:        300\n"
	"{ newcomm: a\n{ b: 1 }                                        , oom_score_adj: ~ 2^9  } "
	"hitcount:          1  oom_score_adj:        300\n"
	"\nTotals:\n    Hits: 2\n    Entries: 2\n    Dropped: 0\n\n\n"
	"# event histogram\n#\n"
	"# trigger info: hist:keys=newcomm,oom_score_adj:vals=hitcount,oom_score_adj:"
	"sort=hitcount:size=2048 if oom_score_adj <= 0 [active]\n#\n\n"
	"{ newcomm: cat                                               , oom_score_adj:         -5 "
	"} "
	"hitcount:          1  oom_score_adj: 18446744073709551611\n"
	"\nTotals:\n    Hits: 1\n    Entries: 1\n    Dropped: 0\n";

static const struct hist_layout layout = { 2, { true, false }, true };

static void every_table_gives_its_rows(void **)
{
	struct hist_table table = {};
	struct error err;

	assert_int_equal(hist_text_parse(&table, &layout, saved, &err), 0);
	assert_int_equal(table.rows.len, 3);
	assert_string_equal(table.rows.items[0].keys[0].text, "counted");
	assert_int_equal(table.rows.items[0].keys[1].number, 512);
	assert_int_equal(table.rows.items[0].hits, 1);
	assert_int_equal(table.rows.items[0].sum, 300);
	assert_string_equal(table.rows.items[1].keys[0].text, "a\n{ b: 1 }");
	assert_int_equal(table.rows.items[2].keys[1].number, -5);
	assert_int_equal(table.rows.items[2].sum, -5);
	vec_free(&table.rows);
}

static void drops_are_counted_and_missing_rows_refused(void **)
{
	static const struct hist_layout one_number = { .key_count = 1 };
	struct hist_table table = {};
	struct error err;

	assert_int_equal(hist_text_parse(&table, &one_number,
					 "{ pos:          7 } hitcount:          3\n\nTotals:\n"
					 "    Hits: 3\n    Entries: 1\n    Dropped: 41\n",
					 &err),
			 0);
	assert_int_equal(table.dropped, 41);
	assert_int_equal(hist_text_parse(&table, &one_number,
					 "Totals:\n    Hits: 3\n    Entries: 1\n    Dropped: 0\n",
					 &err),
			 -1);
	vec_free(&table.rows);
}

static void a_cut_before_the_totals_is_refused(void **)
{
	for (size_t len = 0; len < (size_t)(strstr(saved, "Dropped:") - saved); len++) {
		char *text = mem_strndup(saved, len);
		struct hist_table table = {};
		struct error err;

		assert_int_equal(hist_text_parse(&table, &layout, text, &err), -1);
		vec_free(&table.rows);
		free(text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_table_gives_its_rows),
		cmocka_unit_test(drops_are_counted_and_missing_rows_refused),
		cmocka_unit_test(a_cut_before_the_totals_is_refused),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

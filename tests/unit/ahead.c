/* Reading on a second thread gives each batch once and in order, and ends when either side fails.
 */
#include "lib/trace/ahead.h"
#include "tests/support/unit.h"

#define BATCHES 200

struct counter {
	struct source source;
	unsigned read, taken;
	unsigned read_fails_at, take_fails_at;
	bool is_taking, overlapped;
};

static int refuse(struct error *err, const char *text)
{
	error_format(err, "%s", text);
	return -1;
}

static int read_numbered(struct source *source, struct batch *batch, struct error *err)
{
	struct counter *counter = container_of(source, struct counter, source);
	const struct trace *trace = source->traces.items[0];

	if (++counter->read == counter->read_fails_at)
		return refuse(err, "the read failed");
	if (counter->read > BATCHES)
		return 0;
	if (source->hints.wants(source->hints.context, trace->types.items[0]))
		batch_add_gap(batch, trace, 0, counter->read, &(struct gap){ .lost = 1 });
	source->settled = counter->read;
	return 1;
}

static bool wants(void *context, const struct event_type *type)
{
	struct counter *counter = context;

	counter->overlapped |= counter->is_taking;
	return type->role == ROLE_GAP;
}

static int take(void *context, const struct batch *batch, struct error *err)
{
	struct counter *counter = context;

	counter->is_taking = true;
	assert_int_equal(batch->len, 1);
	assert_int_equal(batch->events->ts, ++counter->taken);
	assert_int_equal(batch->settled, counter->taken);
	counter->is_taking = false;
	return counter->taken == counter->take_fails_at ? refuse(err, "the take failed") : 0;
}

static int count(struct counter *counter, struct error *err)
{
	struct source *source = &counter->source;

	source_init(source);
	source->read = read_numbered;
	source->hints.wants = wants;
	source->hints.context = counter;
	vec_push(&source->traces, trace_new(8, false));

	int result = source_each_ahead(source, take, counter, err);

	assert_false(counter->overlapped);
	assert_ptr_equal(source->hints.context, counter);
	trace_free(source->traces.items[0]);
	vec_free(&source->traces);
	return result;
}

static void every_batch_comes_in_order(void **state)
{
	struct counter counter = { 0 };
	struct error err;

	(void)state;
	assert_int_equal(count(&counter, &err), 0);
	assert_int_equal(counter.taken, BATCHES);
}

static void a_failed_read_comes_after_the_batches_before_it(void **state)
{
	struct counter counter = { .read_fails_at = 50 };
	struct error err;

	(void)state;
	assert_int_equal(count(&counter, &err), -1);
	assert_string_equal(err.text, "the read failed");
	assert_int_equal(counter.taken, 49);
}

static void a_failed_take_stops_the_reading(void **state)
{
	struct counter counter = { .take_fails_at = 20 };
	struct error err;

	(void)state;
	assert_int_equal(count(&counter, &err), -1);
	assert_string_equal(err.text, "the take failed");
	assert_in_range(counter.read, 20, 20 + 2 * TURN_BATCHES);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_batch_comes_in_order),
		cmocka_unit_test(a_failed_read_comes_after_the_batches_before_it),
		cmocka_unit_test(a_failed_take_stops_the_reading),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

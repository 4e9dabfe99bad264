#include "latency/runs.h"

#include "lib/base/search.h"

#define LEAST_KEPT 1024
#define MOST_KEPT 32768

static int compare_runners(const struct runner *a, const struct runner *b)
{
	return a->kind != b->kind ? COMPARE(a->kind, b->kind) : COMPARE(a->id, b->id);
}

/* One share for each runner, with its latest name and its highest priority. */
static void merge(struct shares *shares)
{
	struct map places = {};
	size_t kept = 0;

	vec_for_each(share, shares) {
		uint64_t key = (uint64_t)share->runner.kind << 32 | share->runner.id;
		struct run *sum = map_get(&places, key);

		if (!sum) {
			shares->items[kept] = *share;
			map_put(&places, key, &shares->items[kept++]);
			continue;
		}
		sum->until += share->until;
		memcpy(sum->runner.comm, share->runner.comm, COMM_SIZE);
		if (share->runner.prio != PRIO_UNKNOWN &&
		    (sum->runner.prio == PRIO_UNKNOWN || share->runner.prio < sum->runner.prio))
			sum->runner.prio = share->runner.prio;
	}
	shares->len = kept;
	map_free(&places);
}

void runs_share(const struct runs *runs, uint64_t from, uint64_t to, const struct runner *current,
		struct shares *shares)
{
	static const struct runner unknown = { .prio = PRIO_UNKNOWN };

	if (from < MIN(runs->since, to)) {
		vec_push(shares, (struct run){ MIN(runs->since, to) - from, unknown });
		from = runs->since;
	}
	for (size_t i = vec_count_up_to(&runs->list, until, from); i < runs->list.len && from < to;
	     i++) {
		uint64_t until = CLAMP(runs->list.items[i].until, from, to);

		vec_push(shares, (struct run){ until - from, runs->list.items[i].runner });
		from = until;
	}
	if (from < to)
		vec_push(shares, (struct run){ to - from, current ? *current : unknown });
}

void runs_compact(struct runs *runs, const struct times *cuts)
{
	uint64_t end = runs->list.len ? runs->list.items[runs->list.len - 1].until : runs->since;
	struct runs kept = { .since = cuts->len ? MIN(cuts->items[0], end) : end };
	struct shares shares = {};

	for (size_t i = 0; i < cuts->len && cuts->items[i] < end; i++) {
		uint64_t time = cuts->items[i];

		shares.len = 0;
		runs_share(runs, time, i + 1 < cuts->len ? MIN(cuts->items[i + 1], end) : end,
			   nullptr, &shares);
		merge(&shares);
		vec_for_each(share, &shares) {
			time += share->until;
			vec_push(&kept.list, (struct run){ time, share->runner });
		}
	}

	size_t excess = kept.list.len - MIN(kept.list.len, MOST_KEPT);

	runs->since = excess ? kept.list.items[excess - 1].until : kept.since;
	runs->list.len = 0;
	for (size_t i = excess; i < kept.list.len; i++)
		vec_push(&runs->list, kept.list.items[i]);
	runs->compact_at = MAX(2 * MAX(runs->list.len, MIN(cuts->len, MOST_KEPT)), LEAST_KEPT);
	vec_free(&kept.list);
	vec_free(&shares);
}

static int compare_shares(const void *left, const void *right)
{
	const struct run *a = left, *b = right;

	return a->until != b->until ? COMPARE(b->until, a->until)
				    : compare_runners(&a->runner, &b->runner);
}

static json_t *share_json(const struct pairing *pairing, const struct run *share)
{
	static const char *const kinds[] = { "unknown", "task", "irq", "softirq" };
	const struct runner *runner = &share->runner;
	bool is_task = runner->kind == RUNNER_TASK, is_idle = is_task && !runner->id;
	json_t *entry = json_object();

	json_object_set_new(entry, "kind", json_string(is_idle ? "idle" : kinds[runner->kind]));
	json_object_set_new(entry, "comm",
			    is_idle	   ? json_string("<idle>")
			    : is_task	   ? json_text(runner->comm)
			    : runner->kind ? pairing_name_json(pairing, runner->id)
					   : json_string("<unknown>"));
	json_object_set_new(entry, "pid",
			    is_task ? json_integer((int32_t)runner->id) : json_null());
	if (is_task && !is_idle)
		card_set_priority(entry, runner->prio);
	json_object_set_new(entry, "ns", json_count(share->until));
	return entry;
}

json_t *shares_json(const struct pairing *pairing, struct shares *shares)
{
	json_t *list = json_array();

	merge(shares);
	vec_sort(shares, compare_shares);
	vec_for_each(share, shares)
		if (share->until)
			json_array_append_new(list, share_json(pairing, share));
	vec_free(shares);
	return list;
}

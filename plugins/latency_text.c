/* A latency result for a terminal of 100 columns. */
#include <inttypes.h>

#include "latency/pairing.h"
#include "lib/base/units.h"
#include "lib/base/wrap.h"
#include "plugins/latency_result.h"

#define BAR_WIDTH 50
#define CARD_INDENT 4
#define SHOWN_RUNNERS 6
#define SHOWN_NAME 42

static struct short_text duration(const json_t *object, const char *key)
{
	return human_duration(json_amount(object, key));
}

/* Writes the line, and empties it. */
static void put_line(struct buf *out, size_t indent, struct buf *line)
{
	wrap_put(out, buf_bytes(line),
		 (struct margins){ PAGE_WIDTH, indent, indent ? CARD_INDENT + 2 : 0 });
	line->len = 0;
}

static void put_task(struct buf *line, const json_t *task)
{
	const char *priority = json_member_text(task, "priority");

	if (!json_amount(task, "pid"))
		buf_puts(line, "the idle task");
	else
		buf_printf(line, "%s (pid %d%s%s)", json_member_text(task, "comm"),
			   (int)json_amount(task, "pid"), *priority ? ", " : "", priority);
}

static void put_waker(struct buf *line, const json_t *card)
{
	const json_t *waker = json_object_get(card, "waker");
	const char *context = json_member_text(waker, "context"),
		   *handler = json_member_text(waker, "handler");

	buf_puts(line,
		 json_is_true(json_object_get(card, "new_task")) ? "created by " : "woken by ");
	if (!strcmp(context, "task"))
		put_task(line, waker);
	else if (*handler)
		buf_printf(line, "%s %s", *context == 'i' ? "interrupt" : "softirq", handler);
	else
		buf_puts(line, *context == 'i' ? "an interrupt" : "a softirq");
	buf_printf(line, " on CPU %u; ", (unsigned)json_amount(waker, "cpu"));
}

static void put_share(struct buf *line, uint64_t ns, uint64_t whole)
{
	buf_printf(line, "%8s %5.1f%%  ", human_duration(ns).text,
		   100.0 * (double)ns / (double)MAX(whole, 1));
}

static void put_runner(struct buf *line, const json_t *runner)
{
	const char *kind = json_member_text(runner, "kind");

	if (!strcmp(kind, "task"))
		put_task(line, runner);
	else if (!strcmp(kind, "idle"))
		buf_puts(line, "idle");
	else if (!strcmp(kind, "unknown"))
		buf_puts(line, "not in the trace");
	else
		buf_printf(line, "%s %s", *kind == 'i' ? "interrupt" : "softirq",
			   json_member_text(runner, "comm"));
}

static void put_wait(struct buf *out, struct buf *line, const json_t *card)
{
	const json_t *cpus = json_object_get(card, "waited_on");
	const json_t *runners = json_object_get(card, "ran_instead");
	size_t count = json_array_size(runners);
	size_t shown = count > SHOWN_RUNNERS ? SHOWN_RUNNERS - 1 : count;
	uint64_t left = json_amount(card, "ns");

	if (json_is_object(json_object_get(card, "waker")))
		put_waker(line, card);
	buf_printf(line, "what ran meanwhile on CPU%s", plural(json_array_size(cpus)));
	for (size_t i = 0; i < json_array_size(cpus); i++)
		buf_printf(line, "%s %d", i ? "," : "",
			   (int)json_integer_value(json_array_get(cpus, i)));
	buf_puts(line, json_array_size(cpus) > 1 ? " in turn:" : ":");
	put_line(out, CARD_INDENT, line);
	for (size_t i = 0; i < shown; i++) {
		const json_t *runner = json_array_get(runners, i);

		put_share(line, json_amount(runner, "ns"), json_amount(card, "ns"));
		put_runner(line, runner);
		put_line(out, CARD_INDENT, line);
		left -= json_amount(runner, "ns");
	}
	if (shown < count) {
		put_share(line, left, json_amount(card, "ns"));
		buf_printf(line, "%zu others", count - shown);
		put_line(out, CARD_INDENT, line);
	}
}

static void put_card(struct buf *out, const json_t *card, size_t rank)
{
	const json_t *wall = json_object_get(card, "wall_ns"),
		     *stack = json_object_get(card, "stack");
	struct buf line = {};

	buf_printf(&line, "%2zu. %s  ", rank, duration(card, "ns").text);
	put_task(&line, card);
	buf_printf(&line, " on %s%sCPU %u at %s", json_member_text(card, "host"),
		   *json_member_text(card, "host") ? " " : "", (unsigned)json_amount(card, "cpu"),
		   human_seconds(json_amount(card, "ts")).text);
	if (wall) {
		struct short_text time = human_wall_time(json_integer_value(wall));

		buf_printf(&line, " (%s)", time.text + strcspn(time.text, " ") + 1);
	}
	put_line(out, 0, &line);
	if (json_object_get(card, "ran_instead"))
		put_wait(out, &line, card);
	if (json_object_get(card, "ended")) {
		buf_printf(&line, "began in %s", json_member_text(card, "began"));
		put_line(out, CARD_INDENT, &line);
		buf_printf(&line, "ended in %s", json_member_text(card, "ended"));
	}
	buf_puts(&line, json_member_text(card, "detail"));
	for (size_t i = 0; i < json_array_size(stack); i++)
		buf_printf(&line, "%s %s", i ? " <" : ", wanted by",
			   json_string_value(json_array_get(stack, i)));
	put_line(out, CARD_INDENT, &line);
	buf_free(&line);
}

static void put_cards(struct buf *out, const json_t *cards)
{
	for (size_t i = 0; i < json_array_size(cards); i++)
		put_card(out, json_array_get(cards, i), i + 1);
}

static void put_histogram(struct buf *out, const json_t *buckets)
{
	uint64_t most = 1;

	for (size_t i = 0; i < json_array_size(buckets); i++)
		most = MAX(most, (uint64_t)json_amount(json_array_get(buckets, i), "count"));
	for (size_t i = 0; i < json_array_size(buckets); i++) {
		const json_t *bucket = json_array_get(buckets, i);
		uint64_t count = json_amount(bucket, "count");

		buf_printf(out, "%9s - %-8s %*s%s", duration(bucket, "from_ns").text,
			   duration(bucket, "to_ns").text, (int)strlen(human_count(most).text),
			   human_count(count).text, count ? "  " : "");
		buf_fill(out, '#',
			 MAX((size_t)((double)count / (double)most * BAR_WIDTH), count > 0));
		buf_putc(out, '\n');
	}
}

/* Kernel functions can have names that leave no room for the figures. */
static json_t *shorten_names(const struct latency_kind *kind, const json_t *rows)
{
	json_t *copy = json_deep_copy(rows);

	for (size_t i = 0; kind->name_keys[0] && i < json_array_size(copy); i++) {
		const char *name = json_member_text(json_array_get(copy, i), kind->name_keys[0]);
		int room = kind->name_keys[1] ? SHOWN_NAME - 10 : SHOWN_NAME;

		if (strlen(name) <= (size_t)room)
			continue;

		char *cut = mem_printf("%.*s..", room - 2, name);

		json_object_set_new(json_array_get(copy, i), kind->name_keys[0], json_text(cut));
		free(cut);
	}
	return copy;
}

/* Events give a disk as MAJOR:MINOR. The recorder has noted what it was called. */
static void name_devices(const struct source *source, json_t *rows)
{
	const json_t *names = json_object_get(source->traces.items[0]->meta, "block_devices");

	for (size_t i = 0; source->traces.len == 1 && i < json_array_size(rows); i++) {
		json_t *row = json_array_get(rows, i);
		const char *device = json_member_text(row, "device"),
			   *name = json_member_text(names, device);

		if (*name)
			json_object_set_new(row, "device", json_sprintf("%s %s", device, name));
	}
}

static void put_table(struct buf *out, const struct latency *latency, const json_t *result)
{
	struct table_column columns[LATENCY_MOST_COLUMNS];
	json_t *rows = shorten_names(latency->options.kind, json_object_get(result, "rows"));
	uint64_t hidden = json_amount(result, "row_count") - json_array_size(rows);

	name_devices(latency->source, rows);
	latency_columns(latency, columns);
	table_put(out, columns, rows, FORMAT_TEXT);
	if (hidden)
		buf_printf(out, "and %s more; --top shows them\n", human_count(hidden).text);
	json_decref(rows);
}

static void put_worst(struct buf *out, const struct latency *latency, const json_t *result)
{
	const json_t *worst = json_object_get(result, "worst");
	uint64_t above = latency->above_threshold;

	if (latency->options.threshold) {
		buf_printf(out, "\n%s of %s took %s or more", human_count(above).text,
			   human_count(latency->all.count).text,
			   duration(result, "threshold_ns").text);
		if (above > json_array_size(worst))
			buf_printf(out, "; the worst %s", human_count(json_array_size(worst)).text);
		buf_puts(out, above ? ":\n" : ".\n");
	} else {
		buf_puts(out, "\nThe worst:\n");
	}
	put_cards(out, worst);
	for (size_t i = 0; i < json_array_size(worst); i++) {
		if (strcmp(json_member_text(json_array_get(worst, i), "type"), "futex") != 0)
			continue;
		buf_puts(out, "\n'ktrace offcpu' shows the code that waits on a futex, and who "
			      "lets it go on.\n");
		break;
	}
}

/* Some task is nearly always in a queue when a trace ends. That is news only if it is the worst. */
static void put_still_waiting(struct buf *out, const struct latency *latency, const json_t *result)
{
	const json_t *cards = json_object_get(result, "still_waiting");
	uint64_t floor = latency->options.threshold ? 0 : latency->all.most;

	for (size_t i = 0; i < json_array_size(cards) &&
			   (uint64_t)json_amount(json_array_get(cards, i), "ns") > floor;
	     i++) {
		if (!i)
			buf_puts(out, "\nStill waiting when the trace ended, and so in none of the "
				      "figures:\n");
		put_card(out, json_array_get(cards, i), i + 1);
	}
}

static void put_figures(struct buf *out, const struct latency *latency, const json_t *result)
{
	uint64_t count = latency->all.count;

	buf_printf(out, "%s %s%s in %s", count ? human_count(count).text : "No",
		   latency->options.kind->noun, plural(count),
		   duration(result, "duration_ns").text);
	if (latency->errors)
		buf_printf(out, ", of which %s failed", human_count(latency->errors).text);
	buf_putc(out, '\n');
	if (count)
		buf_printf(out, "p50 %s   p90 %s   p99 %s   p99.9 %s   max %s\n",
			   duration(result, "p50_ns").text, duration(result, "p90_ns").text,
			   duration(result, "p99_ns").text, duration(result, "p999_ns").text,
			   duration(result, "max_ns").text);
}

void latency_put_text(struct buf *out, const struct latency *latency, const json_t *result,
		      const char *title, bool with_worst)
{
	const json_t *notes = json_object_get(result, "notes");
	struct buf line = {};

	buf_puts(&line, title);
	put_line(out, 0, &line);
	put_figures(out, latency, result);
	for (size_t i = 0; i < json_array_size(notes); i++) {
		buf_puts(&line, json_string_value(json_array_get(notes, i)));
		put_line(out, 0, &line);
	}
	buf_free(&line);
	if (latency->all.count) {
		buf_putc(out, '\n');
		put_histogram(out, json_object_get(result, "histogram"));
		buf_putc(out, '\n');
		put_table(out, latency, result);
	}
	if (latency->all.count && with_worst)
		put_worst(out, latency, result);
	put_still_waiting(out, latency, result);
}

void latency_put_interval(struct buf *out, const json_t *interval, bool with_heading)
{
	static const char *const keys[] = { "p50_ns", "p90_ns", "p99_ns", "max_ns" };
	uint64_t count = json_amount(interval, "count");
	struct buf line = {};

	if (with_heading)
		buf_printf(out, "%14s %10s %8s %8s %8s %8s  %s\n", "FROM", "COUNT", "P50", "P90",
			   "P99", "MAX", "WORST");
	buf_printf(&line, "%14s %10s", human_seconds(json_amount(interval, "ts")).text,
		   human_count(count).text);
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		buf_printf(&line, " %8s", count ? duration(interval, keys[i]).text : "-");
	if (count)
		buf_printf(&line, "  %s (%d)", json_member_text(interval, "comm"),
			   (int)json_amount(interval, "pid"));
	if (json_is_true(json_object_get(interval, "gap")))
		buf_puts(&line, "  [gap]");
	put_line(out, 0, &line);
	buf_free(&line);
}

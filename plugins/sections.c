#include "plugins/sections.h"

#include "lib/base/units.h"
#include "lib/capture/features.h"
#include "lib/capture/kernel.h"
#include "plugins/section_card.h"

#define USUAL_TOP 5
/* A threshold can be set so low that every section is above it. */
#define CARD_LIMIT 10000

struct ranked_card {
	uint64_t ns;
	unsigned cpu;
	struct section_card *card;
};

struct sections {
	struct section_options options;
	size_t limit;
	VEC(struct ranked_card) cards; /* the longest first */
	struct map gathering;	       /* by CPU, the card that its records belong to */
	uint64_t offered;
	bool has_strangers;

	uint64_t lost;
	uint64_t gaps;
	uint64_t first_gap, gaps_end;
	uint64_t longest_near_gap;
	bool missed_forks;
	bool was_disturbed;
};

void sections_plan(const struct section_options *options, bool has_fallback,
		   struct capture_spec *spec)
{
	if (kernel_has_tracer(options->tracer)) {
		spec->tracer = options->tracer;
		spec->sections = (struct section_spec){ options->top, options->threshold,
							options->functions, has_fallback };
	} else if (options->functions) {
		note("--functions needs the %s tracer, which this kernel lacks (%s)",
		     options->tracer, feature_option_for_tracer(options->tracer));
	}
}

struct sections *sections_new(const struct section_options *options)
{
	struct sections *sections = mem_new(struct sections);

	sections->options = *options;
	sections->limit = options->threshold ? MAX(CARD_LIMIT, options->top)
			  : options->top     ? options->top
					     : USUAL_TOP;
	return sections;
}

void sections_free(struct sections *sections)
{
	if (!sections)
		return;
	vec_for_each(ranked, &sections->cards)
		section_card_free(ranked->card);
	vec_free(&sections->cards);
	map_free(&sections->gathering);
	free(sections);
}

static const json_t *recorded_setting(const struct trace *trace, const char *key)
{
	return json_object_get(json_object_get(trace->meta, "sections"), key);
}

bool sections_were_traced(const struct sections *sections, const struct trace *trace)
{
	const char *tracer = json_string_value(recorded_setting(trace, "tracer"));

	return tracer && sections->options.tracer && !strcmp(tracer, sections->options.tracer);
}

static void drop_shortest(struct sections *sections)
{
	const struct ranked_card *last = &sections->cards.items[--sections->cards.len];

	if (map_get(&sections->gathering, last->cpu) == last->card)
		map_remove(&sections->gathering, last->cpu);
	section_card_free(last->card);
}

static void take_card(struct sections *sections, const struct event *event,
		      const struct family *family)
{
	struct ranked_card ranked = { section_field(event, "ns"), event->cpu, nullptr };
	size_t at = sections->cards.len;

	map_remove(&sections->gathering, event->cpu);
	if (!family_has(family, event->task->pid)) {
		sections->has_strangers = true;
		return;
	}
	if (ranked.ns <= sections->options.threshold)
		return;
	sections->offered++;
	while (at && sections->cards.items[at - 1].ns < ranked.ns)
		at--;
	if (at == sections->limit)
		return;
	ranked.card = section_card_new(event, sections->options.verbose);
	map_put(&sections->gathering, event->cpu, ranked.card);
	vec_push(&sections->cards, ranked);
	memmove(sections->cards.items + at + 1, sections->cards.items + at,
		(sections->cards.len - 1 - at) * sizeof(ranked));
	sections->cards.items[at] = ranked;
	if (sections->cards.len > sections->limit)
		drop_shortest(sections);
}

static void take_gap(struct sections *sections, const struct event *event)
{
	uint64_t lost = section_field(event, "lost");
	bool missed_forks = section_field(event, "missed_forks");

	sections->first_gap = sections->gaps++ ? MIN(sections->first_gap, event->ts) : event->ts;
	sections->gaps_end = MAX(sections->gaps_end, event->ts + section_field(event, "ns"));
	sections->lost += lost;
	sections->missed_forks |= missed_forks;
	sections->was_disturbed |= !lost && !missed_forks;
	sections->longest_near_gap =
		MAX(sections->longest_near_gap, section_field(event, "longest"));
}

void sections_take(struct sections *sections, const struct event *event,
		   const struct family *family)
{
	struct section_card *card = map_get(&sections->gathering, event->cpu);
	bool is_card = !strcmp(event->type->name, "section");

	if (!is_card && strcmp(event->type->name, "section_gap") != 0) {
		if (card)
			section_card_add(card, event);
	} else if (!sections_were_traced(sections, event->type->trace)) {
		map_remove(&sections->gathering, event->cpu);
	} else if (is_card) {
		take_card(sections, event, family);
	} else {
		take_gap(sections, event);
	}
}

json_t *sections_json(const struct sections *sections, const struct trace *trace)
{
	bool functions = json_is_true(recorded_setting(trace, "functions"));
	json_t *cards = json_array();

	vec_for_each(ranked, &sections->cards)
		json_array_append_new(cards, section_card_json(ranked->card, functions));
	return cards;
}

static void add_gap_caveats(json_t *caveats, const struct sections *sections)
{
	struct buf text = {};

	buf_printf(&text, "Sections can be missing in %s gap%s from %s to %s.",
		   human_count(sections->gaps).text, plural(sections->gaps),
		   human_seconds(sections->first_gap).text, human_seconds(sections->gaps_end).text);
	if (sections->lost)
		buf_printf(&text, " %s of the tracer's records were lost; try a larger -b.",
			   human_count(sections->lost).text);
	if (sections->missed_forks)
		buf_puts(&text, " The recorder fell behind the forks, and may have taken traced "
				"tasks for others; leave out -F and -P to keep every task's.");
	if (sections->was_disturbed)
		buf_puts(&text, " Someone changed the top level's tracing_on or tracing_thresh.");
	if (sections->longest_near_gap)
		buf_printf(&text, " The kernel's own maximum around them was %s.",
			   human_duration(sections->longest_near_gap).text);
	json_array_append_new(caveats, json_string(buf_string(&text)));
	buf_free(&text);
}

/* A file can be asked for more than its recording kept. */
static void add_recording_caveats(json_t *caveats, const struct sections *sections,
				  const struct trace *trace)
{
	const struct section_options *options = &sections->options;
	uint64_t threshold = json_integer_value(recorded_setting(trace, "threshold_ns"));
	json_int_t top = json_integer_value(recorded_setting(trace, "top"));
	bool wants_all = options->threshold || sections->cards.len < sections->limit;

	if (threshold > options->threshold && wants_all)
		json_array_append_new(caveats,
				      json_sprintf("The recording kept only sections above %s.",
						   human_duration(threshold).text));
	else if (!threshold && (sections->limit > (uint64_t)top ||
				(sections->has_strangers &&
				 !json_is_true(recorded_setting(trace, "of_each_task")))))
		json_array_append_new(
			caveats,
			json_sprintf("The recording kept the %s longest sections of each CPU; "
				     "shorter ones can be missing.",
				     human_count(top).text));
	if (options->functions && !json_is_true(recorded_setting(trace, "functions")))
		json_array_append_new(caveats,
				      json_string("The recording was made without --functions."));
}

json_t *sections_caveats(const struct sections *sections, const struct trace *trace)
{
	json_t *caveats = json_array();

	if (!sections_were_traced(sections, trace))
		return caveats;
	if (sections->gaps)
		add_gap_caveats(caveats, sections);
	add_recording_caveats(caveats, sections, trace);
	if (sections->options.threshold && sections->offered > sections->cards.len)
		json_array_append_new(
			caveats,
			json_sprintf("%s shorter sections above the threshold are not shown.",
				     human_count(sections->offered - sections->cards.len).text));
	if (tracer_family_of(sections->options.tracer) == FAMILY_WAKEUP)
		json_array_append_new(
			caveats,
			json_string("The tracer follows one task at a time, and only one "
				    "that outranks the task that runs where it is woken."));
	return caveats;
}

void sections_put_text(const struct sections *sections, const struct trace *trace, struct buf *out)
{
	const json_t *seen = json_object_get(trace->meta, "sections_seen");

	if (!sections_were_traced(sections, trace))
		return;

	json_t *cards = sections_json(sections, trace);
	json_t *caveats = sections_caveats(sections, trace);

	buf_printf(out, "%s from the %s tracer",
		   json_array_size(cards) ? "Worst sections" : "No section",
		   sections->options.tracer);
	if (sections->options.threshold)
		buf_printf(out, " above %s", human_duration(sections->options.threshold).text);
	if (seen)
		buf_printf(out, " (it saw %s in all)", human_count(json_integer_value(seen)).text);
	buf_putc(out, '\n');
	for (size_t i = 0; i < json_array_size(cards); i++) {
		buf_putc(out, '\n');
		section_card_put_text(out, json_array_get(cards, i), i + 1);
	}
	notes_put(out, caveats, FORMAT_TEXT);
	json_decref(cards);
	json_decref(caveats);
}

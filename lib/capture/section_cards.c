#include "lib/capture/section_cards.h"

#include "lib/base/json.h"

struct card_record {
	struct own_header header;
	uint64_t ns;
	uint64_t omitted;
};

struct step_record {
	struct own_header header;
	uint64_t ip;
	uint64_t parent_ip;
	uint32_t on_cpu;
	int32_t prio;
	int32_t next_pid;
	int32_t next_prio;
};

struct gap_record {
	struct own_header header;
	uint64_t ns;
	uint64_t lost;
	uint64_t longest;
	uint64_t missed_forks;
};

/* The longest durations, longest first. */
struct rank {
	VEC(uint64_t) durations;
};

static int declare_steps(struct trace *trace, struct error *err)
{
	static const struct own_field call[] = {
		OWN_FIELD("u64 ip", struct step_record, ip, false),
		OWN_FIELD("u64 parent_ip", struct step_record, parent_ip, false),
		OWN_FIELD("u32 on_cpu", struct step_record, on_cpu, false),
		{},
	};
	static const struct own_field handover[] = {
		OWN_FIELD("u32 on_cpu", struct step_record, on_cpu, false),
		OWN_FIELD("int prio", struct step_record, prio, true),
		OWN_FIELD("int next_pid", struct step_record, next_pid, true),
		OWN_FIELD("int next_prio", struct step_record, next_prio, true),
		{},
	};
	static const struct own_field frame[] = {
		OWN_FIELD("u64 ip", struct step_record, ip, false),
		{},
	};
	static const char handover_format[] =
		"\"on_cpu=%u prio=%d next_pid=%d next_prio=%d\", REC->on_cpu, REC->prio, "
		"REC->next_pid, REC->next_prio";

	return own_declare(trace, OWN_SECTION_CALL, "section_call", call,
			   "\"%pS <-%pS\", (void *)REC->ip, (void *)REC->parent_ip", err) ||
	       own_declare(trace, OWN_SECTION_WAKEUP, "section_wakeup", handover, handover_format,
			   err) ||
	       own_declare(trace, OWN_SECTION_SWITCH, "section_switch", handover, handover_format,
			   err) ||
	       own_declare(trace, OWN_SECTION_FRAME, "section_frame", frame,
			   "\"=> %pS\", (void *)REC->ip", err);
}

int section_cards_init(struct section_cards *cards, struct capture *capture, bool functions,
		       struct error *err)
{
	static const struct own_field card[] = {
		OWN_FIELD("u64 ns", struct card_record, ns, false),
		OWN_FIELD("u64 omitted", struct card_record, omitted, false),
		{},
	};
	static const struct own_field gap[] = {
		OWN_FIELD("u64 ns", struct gap_record, ns, false),
		OWN_FIELD("u64 lost", struct gap_record, lost, false),
		OWN_FIELD("u64 longest", struct gap_record, longest, false),
		OWN_FIELD("u64 missed_forks", struct gap_record, missed_forks, false),
		{},
	};
	const struct capture_spec *spec = capture->spec;
	char *card_format = mem_printf("\"%s for %%llu ns\", REC->ns", spec->tracer);
	bool failed =
		own_declare(capture->trace, OWN_SECTION, "section", card, card_format, err) ||
		own_declare(capture->trace, OWN_SECTION_GAP, "section_gap", gap,
			    "\"sections are missing for %llu ns; %llu records lost\", REC->ns, "
			    "REC->lost",
			    err) ||
		declare_steps(capture->trace, err);

	free(card_format);
	cards->capture = capture;
	cards->top = MAX(spec->sections.top, SECTIONS_KEPT_AT_LEAST);
	json_object_set_new(capture->trace->meta, "sections",
			    json_pack("{ss si so sb sb}", "tracer", spec->tracer, "top", cards->top,
				      "threshold_ns", json_count(spec->sections.threshold),
				      "functions", functions, "of_each_task",
				      spec->scope.only_watched && scope_names_tasks(&spec->scope)));
	return failed ? -1 : 0;
}

static void free_rank(void *value)
{
	struct rank *rank = value;

	vec_free(&rank->durations);
	free(rank);
}

void section_cards_free(struct section_cards *cards)
{
	map_free_values(&cards->ranks, free_rank);
	map_free(&cards->judged);
	own_records_free(&cards->records);
}

static void add(struct section_cards *cards, struct lane_id lane, uint64_t ts, const void *record,
		size_t size)
{
	if (!cards->failed)
		cards->failed = own_records_add(&cards->records, cards->capture->writer, lane, ts,
						record, size, &cards->failure);
}

/* All of a section is in one lane, so that a choice of CPUs keeps it whole. */
static void store(struct section_cards *cards, const struct section *section, int32_t pid)
{
	static const uint16_t types[] = {
		[SECTION_CALL] = OWN_SECTION_CALL,
		[SECTION_WAKEUP] = OWN_SECTION_WAKEUP,
		[SECTION_SWITCH] = OWN_SECTION_SWITCH,
		[SECTION_FRAME] = OWN_SECTION_FRAME,
	};
	struct lane_id lane = { section->last->cpu, TRACK_SECTIONS };
	struct card_record card = { { .type = OWN_SECTION, .pid = pid },
				    section->last->ts - section->first->ts,
				    section->omitted };

	add(cards, lane, section->first->ts, &card, sizeof(card));
	for (const struct section_step *step = section->first; step < section->limit; step++) {
		struct step_record record = {
			{ types[step->kind], step->flags, step->preempt_count, step->pid },
			step->ip,
			step->parent,
			step->cpu,
			step->prio,
			step->task,
			step->task_prio,
		};

		add(cards, lane, step->ts, &record, sizeof(record));
	}
}

static uint64_t rank_floor(const struct section_cards *cards, const struct rank *rank)
{
	return rank && rank->durations.len == cards->top ? rank->durations.items[cards->top - 1]
							 : 0;
}

static void rank_add(const struct section_cards *cards, struct rank *rank, uint64_t ns)
{
	if (rank->durations.len < cards->top)
		vec_push(&rank->durations, 0);

	size_t at = rank->durations.len - 1;

	for (; at && rank->durations.items[at - 1] < ns; at--)
		rank->durations.items[at] = rank->durations.items[at - 1];
	rank->durations.items[at] = ns;
}

/* Who belongs to the named tasks is for the view to say, so each task is ranked alone. */
static bool ranks_each_task(const struct section_cards *cards)
{
	const struct scope_spec *scope = &cards->capture->spec->scope;

	return scope->only_watched && scope_names_tasks(scope);
}

uint64_t section_cards_floor(const struct section_cards *cards)
{
	uint64_t threshold = cards->capture->spec->sections.threshold;
	uint64_t floor = UINT64_MAX;

	if (threshold || ranks_each_task(cards) || !cards->ranks.len)
		return threshold;
	map_for_each(entry, &cards->ranks)
		floor = MIN(floor, rank_floor(cards, entry->value));
	return floor;
}

/* A task whose fork was lost, and which has gone since, cannot be told from a stranger. */
static void look_at_scope(struct section_cards *cards, unsigned cpu)
{
	const struct capture *capture = cards->capture;

	cards->scope_known_until = trace_clock_now(&capture->clock);
	scope_note_traced(&capture->scope);

	struct missed_forks missed = tasks_take_missed_forks(capture->tasks);

	if (missed.records && !capture->spec->scope.no_children)
		section_cards_add_gap(cards,
				      &(struct section_gap){ .cpu = cpu,
							     .from = missed.since,
							     .until = cards->scope_known_until,
							     .missed_forks = true });
}

/* The tracers ignore pid lists. */
static bool is_in_scope(struct section_cards *cards, int32_t pid, const struct section_step *last)
{
	if (!scope_is_narrowed(&cards->capture->spec->scope))
		return true;
	if (last->ts >= cards->scope_known_until && !map_get(&cards->judged, pid))
		look_at_scope(cards, last->cpu);
	map_put(&cards->judged, pid, cards);
	return tasks_was_traced(cards->capture->tasks, pid);
}

void section_cards_offer(void *context, const struct section *section)
{
	struct section_cards *cards = context;
	const struct capture_spec *spec = cards->capture->spec;
	const struct section_step *last = section->last;
	int32_t pid = last->kind == SECTION_SWITCH ? last->task : last->pid;
	uint64_t ns = last->ts - section->first->ts, threshold = spec->sections.threshold;
	uint64_t key = (ranks_each_task(cards) ? (uint64_t)pid << 16 : 0) | last->cpu;

	if (section->first->ts < cards->since)
		return;
	cards->seen++;
	if (likely(ns <=
		   (threshold ? threshold : rank_floor(cards, map_get(&cards->ranks, key)))) ||
	    !is_in_scope(cards, pid, last) ||
	    (!cpus_has(&spec->cpus, last->cpu) && cpus_count(&spec->cpus)))
		return;
	if (!threshold)
		rank_add(cards, map_obtain(&cards->ranks, key, sizeof(struct rank)), ns);
	store(cards, section, pid);
}

void section_cards_add_gap(struct section_cards *cards, const struct section_gap *gap)
{
	uint64_t from = MAX(gap->from, cards->since);
	struct gap_record record = { { .type = OWN_SECTION_GAP },
				     gap->until - from,
				     gap->lost,
				     gap->longest,
				     gap->missed_forks };

	if (gap->until >= from)
		add(cards, (struct lane_id){ gap->cpu, TRACK_SECTION_GAPS }, from, &record,
		    sizeof(record));
}

int section_cards_flush(struct section_cards *cards, struct error *err)
{
	map_free(&cards->judged);
	if (!cards->failed)
		return own_records_flush(&cards->records, cards->capture->writer, err);
	*err = cards->failure;
	return -1;
}

#include "lib/trace/selection.h"

#include "lib/base/suggest.h"
#include "lib/trace/filter.h"
#include "lib/trace/merge.h"
#include "lib/trace/moment.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-*?[]:/., "

struct bound_rule {
	const struct selection_rule *rule;
	struct filter_program *program; /* NULL: every event matches */
};

/* What is remembered of one trace's events. */
struct history {
	struct map threads;    /* of the chosen processes, as far as they have been seen */
	struct cpus kept_last; /* a stack goes with the event before it */
};

/* The selection as it applies to one type. */
struct binding {
	struct history *history;
	bool bound;
	bool possible;
	bool is_unnamed; /* known without binding it */
	VEC(struct bound_rule) rules;
	const struct field *other_pid; /* the task that a switch or a wake-up is about */
};

struct selected {
	struct source source;
	struct source *inner;
	const struct selection *selection;
	uint64_t from, to;
	bool narrows_cpus, has_includes, knows_end;
	VEC(struct binding) bindings;
	struct map histories; /* by trace */
};

int selection_add(struct selection *selection, const char *text, struct error *err)
{
	struct selection_rule rule = { .excludes = selection->excluding };
	size_t names = strspn(text, NAME_CHARACTERS);
	const char *colon = memrchr(text, ':', names);

	if (text[names]) {
		names = colon ? colon - text : 0;
		rule.filter = filter_parse(colon ? colon + 1 + strspn(colon + 1, " ") : text, err);
		if (!rule.filter) {
			err->usage = true;
			return -1;
		}
	}

	char *list = mem_strndup(text, names);

	/* trace-cmd's names are regular expressions, in which people use only this. */
	for (char *any; (any = strstr(list, ".*"));)
		memmove(any, any + 1, strlen(any));
	strings_split(&rule.patterns, list, ", ");
	free(list);
	if (!rule.patterns.len && !rule.filter)
		return fail_usage(err, "the value is empty");
	vec_push(&selection->rules, rule);
	return 0;
}

void selection_free(struct selection *selection)
{
	vec_for_each(rule, &selection->rules) {
		strings_free(&rule->patterns);
		filter_free(rule->filter);
	}
	vec_free(&selection->rules);
	vec_free(&selection->pids);
}

static bool rule_names(const struct selection_rule *rule, const struct event_type *type)
{
	vec_for_each(pattern, &rule->patterns)
		if (event_name_matches(*pattern, type->system, type->name))
			return true;
	return !rule->patterns.len;
}

static void bind_type(struct selected *self, struct binding *binding, const struct event_type *type)
{
	bool included = !self->has_includes, barred = false;
	struct error unsuited;

	vec_for_each(rule, &self->selection->rules) {
		struct bound_rule bound = { rule, nullptr };

		if (!rule_names(rule, type))
			continue;
		if (rule->filter &&
		    !(bound.program = filter_compile(rule->filter, type, &unsuited))) {
			barred |= !rule->patterns.len && !rule->excludes;
			continue;
		}
		included |= rule->patterns.len && !rule->excludes;
		barred |= rule->excludes && !rule->filter;
		vec_push(&binding->rules, bound);
	}
	binding->bound = true;
	binding->history =
		map_obtain(&self->histories, (uintptr_t)type->trace, sizeof(struct history));
	binding->possible = included && !barred;
	if (!strcmp(type->full_name, "sched:sched_switch"))
		binding->other_pid = event_type_field_of(type, "next_pid", FIELD_NUMBER);
	else if (event_name_matches("sched:sched_wak[ei]*", type->system, type->name))
		binding->other_pid = event_type_field_of(type, "pid", FIELD_NUMBER);
}

static inline const struct binding *binding_of(struct selected *self, const struct event_type *type)
{
	struct binding *binding = vec_at(&self->bindings, type->serial);

	if (unlikely(!binding->bound))
		bind_type(self, binding, type);
	return binding;
}

static bool is_named(const struct selected *self, const struct event_type *type)
{
	vec_for_each(rule, &self->selection->rules)
		if (rule->patterns.len && !rule->excludes && rule_names(rule, type))
			return true;
	return false;
}

static bool wants(void *context, struct event_type *type)
{
	struct selected *self = context;
	struct binding *binding = vec_at(&self->bindings, type->serial);

	if (type->role == ROLE_GAP)
		return true;
	/* Parsing every format would be most of the time that it takes to find a rare event. */
	if (!binding->bound && !binding->is_unnamed)
		binding->is_unnamed = self->has_includes && !is_named(self, type);
	if (binding->is_unnamed)
		return false;
	event_type_parse(type);
	return binding_of(self, type)->possible;
}

static bool passes_rules(const struct selected *self, const struct binding *binding,
			 const struct event *event)
{
	bool included = !self->has_includes;

	if (!binding->possible)
		return false;
	vec_for_each(bound, &binding->rules) {
		bool matches = !bound->program || filter_matches(bound->program, event);

		if (bound->rule->excludes ? matches : !matches && !bound->rule->patterns.len)
			return false;
		included |= matches && bound->rule->patterns.len;
	}
	return included;
}

/* As the kernel's pid filter: a switch or a wake-up also counts for the task that it is about. */
static bool passes_pids(struct selected *self, const struct binding *binding,
			const struct event *event)
{
	const struct pids *pids = &self->selection->pids;
	const struct task *task = event->task;

	if (!pids->len || pids_contain(pids, task->pid))
		return true;
	if (task->tgid && pids_contain(pids, task->tgid)) {
		map_put(&binding->history->threads, task->pid, self);
		return true;
	}
	if (!binding->other_pid)
		return false;

	int other = (int)field_number(binding->other_pid, event);

	return pids_contain(pids, other) || map_get(&binding->history->threads, other);
}

static bool passes_stack(struct selected *self, const struct binding *binding,
			 const struct event *event)
{
	bool asked_for = false;

	vec_for_each(bound, &binding->rules) {
		if (bound->rule->excludes && !bound->program)
			return false;
		asked_for |= bound->rule->patterns.len && !bound->rule->excludes;
	}
	if (asked_for && passes_rules(self, binding, event) && passes_pids(self, binding, event))
		return true;
	return cpus_has(&binding->history->kept_last, event->cpu);
}

static bool passes(struct selected *self, const struct event *event)
{
	if (event->ts > self->to ||
	    (self->narrows_cpus && !cpus_has(&self->selection->cpus, event->cpu)))
		return false;
	if (event_is_gap(event))
		return gap_from_record(event->data).until >= self->from;

	const struct binding *binding = binding_of(self, event->type);

	if (event_type_is_stack(event->type))
		return event->ts >= self->from && passes_stack(self, binding, event);

	bool passed = event->ts >= self->from && passes_pids(self, binding, event) &&
		      passes_rules(self, binding, event);
	uint32_t *word = &binding->history->kept_last.words[event->cpu / 32],
		 bit = 1U << event->cpu % 32;

	*word = passed ? *word | bit : *word & ~bit;
	return passed;
}

static int check_pattern(const struct source *source, const char *pattern, struct error *err)
{
	struct suggest near = { .typed = pattern };

	vec_for_each(trace, &source->traces) {
		vec_for_each(type, &(*trace)->types)
			if (event_name_matches(pattern, (*type)->system, (*type)->name))
				return 0;
		/* An event that was traced but never happened is no mistake. */
		if (trace_had_enabled(*trace, pattern))
			return 0;
	}
	vec_for_each(trace, &source->traces)
		vec_for_each(type, &(*trace)->types)
			suggest_offer(&near,
				      strchr(pattern, ':') ? (*type)->full_name : (*type)->name,
				      (*type)->full_name);
	error_format(err, "the trace has no event '%s'", pattern);
	if (!suggest_append(&near, err))
		error_append(err, "; 'ktrace info' lists those that it has");
	return -1;
}

/* A filter must suit at least one of the types that it is for. */
static int check_filter(struct selected *self, const struct selection_rule *rule, struct error *err)
{
	bool failed = false;

	vec_for_each(trace, &self->inner->traces) {
		for (size_t i = 0; i < (*trace)->types.len; i++) {
			struct event_type *type = (*trace)->types.items[i];
			bool named =
				!self->has_includes || rule->patterns.len || is_named(self, type);

			if (type->role == ROLE_GAP || !named || !rule_names(rule, type))
				continue;
			event_type_parse(type);

			struct error later;
			struct filter_program *program =
				filter_compile(rule->filter, type, failed ? &later : err);
			bool suits = program;

			filter_program_free(program);
			if (suits)
				return 0;
			failed = true;
		}
	}
	return failed ? -1 : 0;
}

static int check_rules(struct selected *self, struct error *err)
{
	/* What is missing from a damaged file is not the user's mistake. */
	if (self->inner->damage_count)
		return 0;
	vec_for_each(rule, &self->selection->rules) {
		vec_for_each(pattern, &rule->patterns)
			if (!rule->excludes && check_pattern(self->inner, *pattern, err))
				return -1;
		if (rule->filter && check_filter(self, rule, err))
			return -1;
	}
	return 0;
}

/* The end of a trace.dat or of a pipe is known only when it has been read. */
static void compare_with_end(struct selected *self)
{
	const struct source *source = self->inner;

	if (self->knows_end || !source->end)
		return;
	self->knows_end = true;
	if (self->from > source->end)
		note("that time is after the trace, which ends at %s (trace time %s)",
		     moment_text(moment_wall_clock(source), (int64_t)source->end).text,
		     human_seconds(source->end).text);
}

static int read_selected(struct source *source, struct batch *batch, struct error *err)
{
	struct selected *self = container_of(source, struct selected, source);
	int more = source_read_through(source, self->inner, batch, err);
	size_t kept = 0;

	batch_for_each(event, batch)
		if (passes(self, event))
			batch->events[kept++] = *event;
	batch->len = kept;
	compare_with_end(self);
	if (!more && source->streaming)
		return check_rules(self, err);
	return more;
}

static void free_history(void *history)
{
	map_free(&((struct history *)history)->threads);
	free(history);
}

static void close_selected(struct source *source)
{
	struct selected *self = container_of(source, struct selected, source);

	vec_for_each(binding, &self->bindings) {
		vec_for_each(bound, &binding->rules)
			filter_program_free(bound->program);
		vec_free(&binding->rules);
	}
	vec_free(&self->bindings);
	map_free_values(&self->histories, free_history);
	source_close(self->inner);
	free(self);
}

/* A source that skipped types would hide which event a stack belongs to. */
static bool may_hold_stacks(const struct source *source)
{
	vec_for_each(trace, &source->traces)
		vec_for_each(type, &(*trace)->types)
			if (event_type_is_stack(*type))
				return true;
	return source->streaming;
}

static int find_window(struct selected *self, struct error *err)
{
	const struct selection *selection = self->selection;
	struct moment moment;
	uint64_t window;

	if (!selection->around)
		return fail_usage(err, "--window goes with --around");
	if (selection->from || selection->to)
		return fail_usage(err, "give either --around, or --from and --to");
	if (parse_duration(selection->window ? selection->window : DEFAULT_WINDOW, 0, &window,
			   err) ||
	    moment_parse(selection->around, self->inner, &moment, err))
		return -1;
	self->from = moment.first - MIN(moment.first, window);
	self->to = time_shifted(moment.last + moment.slack, (int64_t)window);
	return 0;
}

static int find_range(struct selected *self, struct error *err)
{
	const struct selection *selection = self->selection;
	const struct source *source = self->inner;
	const struct trace *clock = moment_wall_clock(source);
	struct moment from = {}, to = { .last = UINT64_MAX };

	if ((selection->from && moment_parse(selection->from, source, &from, err)) ||
	    (selection->to && moment_parse(selection->to, source, &to, err)))
		return -1;
	self->from = from.first;
	self->to = to.last;
	if ((selection->around || selection->window) && find_window(self, err))
		return -1;
	if (self->from > self->to)
		return fail_usage(err, "--from is later than --to");
	if (self->to < source->start)
		note("that time is before the trace, which begins at %s (trace time %s)",
		     moment_text(clock, (int64_t)source->start).text,
		     human_seconds(source->start).text);
	compare_with_end(self);
	return 0;
}

struct source *selection_apply(const struct selection *selection, struct source *inner,
			       struct error *err)
{
	bool narrows_cpus = cpus_count(&selection->cpus);

	if (!selection->rules.len && !selection->pids.len && !narrows_cpus && !selection->from &&
	    !selection->to && !selection->around && !selection->window)
		return inner;

	struct selected *self = mem_new(struct selected);

	*self = (struct selected){ .source = *inner,
				   .inner = inner,
				   .selection = selection,
				   .to = UINT64_MAX,
				   .narrows_cpus = narrows_cpus };
	self->source.read = read_selected;
	self->source.close = close_selected;
	vec_for_each(rule, &selection->rules)
		self->has_includes |= rule->patterns.len && !rule->excludes;
	if (find_range(self, err) || (!inner->streaming && check_rules(self, err))) {
		close_selected(&self->source);
		return nullptr;
	}
	/* A process's threads are learnt from events of every type. */
	inner->hints = (struct source_hints){
		self->from, self->to, narrows_cpus ? &selection->cpus : nullptr,
		selection->rules.len && !selection->pids.len && !may_hold_stacks(inner) ? wants
											: nullptr,
		.context = self
	};
	self->source.hints = inner->hints;
	return &self->source;
}

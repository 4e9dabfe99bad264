/* The part of a capture that enables trace events, with their filters and triggers. */
#include "lib/base/suggest.h"
#include "lib/capture/features.h"
#include "lib/capture/kernel.h"
#include "lib/capture/probes.h"

#define KERNEL_ENOTSUPP 524

struct choice {
	const char *name; /* system:event */
	char *system;
	bool is_dynamic;
	bool is_own_probe; /* tracefs knows it by another name */
	bool chosen;
	bool unfiltered; /* some request takes all of it */
	bool narrowed;	 /* but a filter that the user gave for it wins */
	struct buf filter;
};

struct events {
	struct strings available;
	VEC(struct choice) choices;
};

static const char *event_name(const struct choice *choice)
{
	return choice->name + strlen(choice->system) + 1;
}

/* Enabling someone's probe would keep them from removing it, so a glob leaves probes alone. */
static bool requests(const struct event_request *request, const struct choice *choice)
{
	const char *pattern = request->pattern;

	if (choice->is_own_probe)
		return !strcmp(pattern, choice->name);
	if (choice->is_dynamic && !request->excludes &&
	    (!strcasecmp(pattern, "all") || strpbrk(pattern, "*?[")))
		return false;
	return event_name_matches(pattern, choice->system, event_name(choice));
}

static int refuse_unknown(const struct events *events, const char *pattern, struct error *err)
{
	struct suggest near = { .typed = pattern };
	const char *colon = strpbrk(pattern, ":/");
	const char *option = feature_option_for_events(pattern);

	error_format(err, "this kernel has no event '%s'", pattern);
	if (option) {
		error_append(err, "; it needs %s", option);
		return -1;
	}
	vec_for_each(choice, &events->choices) {
		suggest_offer(&near, colon ? choice->name : event_name(choice), choice->name);
		if (!colon)
			suggest_offer(&near, choice->system, choice->system);
		else if (!strcmp(colon + 1, event_name(choice)))
			suggest_offer(&near, pattern, choice->name);
	}
	if (!suggest_append(&near, err))
		error_append(err, "; 'ktrace list' shows those that it has");
	return -1;
}

static bool takes_snapshots(const char *trigger)
{
	return !strncmp(trigger + strspn(trigger, " \t"), "snapshot", 8) ||
	       strstr(trigger, ".snapshot(");
}

static int choose(struct events *events, const struct event_request *request, struct error *err)
{
	bool any = false;

	if (request->trigger && takes_snapshots(request->trigger))
		return fail_usage(err,
				  "a snapshot would swap the events away from the recorder; to "
				  "save the last stretch at an event, use --trigger");
	vec_for_each(choice, &events->choices) {
		if (!requests(request, choice))
			continue;
		any = true;
		choice->chosen = !request->excludes;
		choice->unfiltered |= !request->filter && !request->excludes;
		choice->narrowed |= request->filter && !request->trigger;
	}
	if (!any && request->filter && !request->trigger &&
	    event_name_matches(request->pattern, "ftrace", "print"))
		return fail_usage(
			err, "markers cannot be filtered while recording; use 'ktrace report -F'");
	/* Markers are always recorded. */
	if (any || request->optional || event_name_matches(request->pattern, "ftrace", "print"))
		return 0;
	return refuse_unknown(events, request->pattern, err);
}

static void add_choice(struct events *events, const char *name, bool is_dynamic, bool is_own_probe)
{
	vec_push(&events->choices, (struct choice){ .name = name,
						    .system = mem_strndup(name, strcspn(name, ":")),
						    .is_dynamic = is_dynamic,
						    .is_own_probe = is_own_probe });
}

static int check(struct capture *capture, void *state, struct error *err)
{
	const struct capture_spec *spec = capture->spec;
	struct events *events = state;
	struct strings dynamic = {};
	bool any = false, any_asked = false;

	if (!spec->events.len)
		return 0;
	if (kernel_events(&events->available, err))
		return -1;
	kernel_dynamic_events(&dynamic);
	vec_for_each(name, &events->available)
		if (strchr(*name, ':') && !probe_spec_find(&spec->probes, *name))
			add_choice(events, *name, strings_contain(&dynamic, *name), false);
	vec_for_each(probe, &spec->probes.list)
		add_choice(events, probe->event, true, true);
	strings_free(&dynamic);
	vec_for_each(request, &spec->events) {
		if (choose(events, request, err))
			return -1;
		any_asked |= request->excludes;
	}
	vec_for_each(choice, &events->choices)
		any |= choice->chosen;
	if (!any && any_asked && !spec->tracer)
		return fail_usage(err,
				  "-v leaves no event to record; put the events to keep before it");
	capture->needs_symbols |= spec->kernel_stacks;
	return 0;
}

static void list_fields(const struct capture *capture, const char *name, struct error *err)
{
	const struct event_type *type = trace_type_named(capture->trace, name);

	for (unsigned i = type ? type->common_count : 0; type && i < type->field_count; i++)
		error_append(err, "%s %s", i == type->common_count ? "\nits fields are" : ",",
			     type->fields[i].name);
}

static struct event_file file_of(const struct capture *capture, const char *name, const char *file)
{
	char *kernel_name = capture_kernel_event(capture, name);
	struct event_file result = event_file(kernel_name, file);

	free(kernel_name);
	return result;
}

int capture_write_filter(const struct capture *capture, const char *name, const char *filter,
			 struct error *err)
{
	if (!instance_write(capture->instance, file_of(capture, name, "filter").path, filter, err))
		return 0;

	struct error refusal;

	error_format(&refusal, "the kernel rejects the filter for %s", name);
	if (instance_explain(capture->instance, &refusal))
		*err = refusal;
	list_fields(capture, name, err);
	return -1;
}

/* As with the kernel's filter for a system, an event that lacks the fields is not filtered. */
static int try_filter(struct capture *capture, struct events *events,
		      const struct event_request *request, struct error *err)
{
	size_t taken = 0, refused = 0;
	struct error later;

	vec_for_each(choice, &events->choices) {
		if (!choice->chosen || !requests(request, choice))
			continue;
		if (capture_write_filter(capture, choice->name, request->filter,
					 refused ? &later : err)) {
			choice->unfiltered = true;
			refused++;
		} else {
			buf_printf(&choice->filter, "%s(%s)", choice->filter.len ? " || " : "",
				   request->filter);
			taken++;
		}
	}
	if (taken && refused)
		note("the filter '%s' suits %zu of the %zu events of '%s'; the others are recorded "
		     "whole",
		     request->filter, taken, taken + refused, request->pattern);
	return refused && !taken ? -1 : 0;
}

/* The recorder's own system calls would feed it. Its scheduling and interrupts are real, and stay.
 */
static bool would_feed_recorder(const struct choice *choice)
{
	return choice->is_dynamic || !strcmp(choice->system, "syscalls") ||
	       !strcmp(choice->system, "raw_syscalls");
}

static int enable_one(struct capture *capture, const char *name, struct choice *choice,
		      const char *own_filter, struct error *err)
{
	const char *asked = choice->unfiltered && !(choice->narrowed && choice->filter.len)
				    ? nullptr
				    : buf_string(&choice->filter);
	const char *own = would_feed_recorder(choice) ? own_filter : nullptr;
	char *filter = asked && own ? mem_printf("(%s) && %s", asked, own)
				    : mem_strdup(asked ? asked
						 : own ? own
						       : "0");
	int result = 0;

	if (own || choice->filter.len)
		result = capture_write_filter(capture, name, filter, err);
	free(filter);
	if (result ||
	    !instance_write(capture->instance, file_of(capture, name, "enable").path, "1", err))
		return result;
	/* Only now does the kernel look at the instruction under a uprobe. */
	if (choice->is_own_probe)
		error_format(err, "the kernel cannot place %s: %s", name,
			     err->code == KERNEL_ENOTSUPP ? "it cannot step over that instruction"
							  : strerror(err->code));
	return -1;
}

/* One write serves a system whose events are all wanted alike. */
static bool is_whole_system(const struct events *events, const struct choice *first)
{
	vec_for_each(choice, &events->choices)
		if (!strcmp(choice->system, first->system) &&
		    (!choice->chosen || choice->filter.len || choice->is_dynamic))
			return false;
	return true;
}

static int enable_chosen(struct capture *capture, struct events *events, struct error *err)
{
	char *own_filter = capture_own_filter(capture);
	struct strings whole = {};
	int result = 0;

	for (size_t i = 0; i < events->choices.len && !result; i++) {
		struct choice *choice = &events->choices.items[i];

		if (!choice->chosen || strings_contain(&whole, choice->system))
			continue;
		if (is_whole_system(events, choice)) {
			strings_add(&whole, choice->system);
			result = enable_one(capture, choice->system, choice, own_filter, err);
		} else {
			result = enable_one(capture, choice->name, choice, own_filter, err);
		}
	}
	strings_free(&whole);
	free(own_filter);
	return result;
}

/* own_filter, unless it is NULL, joins the trigger's own condition. */
static int write_trigger(const struct capture *capture, const char *name, const char *trigger,
			 const char *own_filter, struct error *err)
{
	const char *condition = strstr(trigger, " if ");
	char *text = !own_filter ? mem_strdup(trigger)
		     : condition ? mem_printf("%.*s if (%s) && %s", (int)(condition - trigger),
					      trigger, condition + 4, own_filter)
				 : mem_printf("%s if %s", trigger, own_filter);
	int result = instance_append(capture->instance, file_of(capture, name, "trigger").path,
				     text, err);

	if (result)
		instance_explain(capture->instance, err);
	free(text);
	return result;
}

static int add_trigger(struct capture *capture, struct events *events,
		       const struct event_request *request, struct error *err)
{
	char *own_filter = capture_own_filter(capture);
	bool any = false;
	int result = 0;

	vec_for_each(choice, &events->choices) {
		if (result || !requests(request, choice))
			continue;
		any = true;
		result = write_trigger(capture, choice->name, request->trigger,
				       would_feed_recorder(choice) ? own_filter : nullptr, err);
	}
	/* Markers are not among the events that can be enabled. */
	if (!any && event_name_matches(request->pattern, "ftrace", "print"))
		result = write_trigger(capture, "ftrace:print", request->trigger, nullptr, err);
	free(own_filter);
	capture->needs_symbols |= strstr(request->trigger, "stacktrace") != nullptr;
	return result;
}

static int enable(struct capture *capture, void *state, struct error *err)
{
	json_t *enabled = json_object_get(capture->trace->meta, "events_enabled");
	struct events *events = state;

	/* Read now: a module can be unloaded before its events are written. */
	vec_for_each(choice, &events->choices) {
		if (choice->chosen && capture_declare_plain(capture, choice->name, err))
			return -1;
		if (choice->chosen)
			json_array_append_new(enabled, json_string(choice->name));
	}
	vec_for_each(request, &capture->spec->events)
		if ((request->filter && try_filter(capture, events, request, err)) ||
		    (request->trigger && add_trigger(capture, events, request, err)))
			return -1;
	return enable_chosen(capture, events, err);
}

static void release(struct capture *, void *state)
{
	struct events *events = state;

	vec_for_each(choice, &events->choices) {
		free(choice->system);
		buf_free(&choice->filter);
	}
	vec_free(&events->choices);
	strings_free(&events->available);
}

const struct capture_part events_part = {
	.state_size = sizeof(struct events),
	.check = check,
	.enable = enable,
	.release = release,
};

#include "cmd/capture_options.h"

#define IN_FLIGHT(field) offsetof(struct capture_options, spec.flight.field)

/* "EVENT" or "EVENT if FILTER". The events that fire it are recorded too. */
static int add_trigger(void *target, const char *text, struct error *err)
{
	struct capture_options *options = target;
	struct capture_spec *spec = &options->spec;
	const char *name = text + strspn(text, " \t");
	size_t len = strcspn(name, " \t");
	const char *rest = name + len + strspn(name + len, " \t");

	if (!len || strpbrk(text, "\r\n") ||
	    (*rest && (strncasecmp(rest, "if ", 3) != 0 || !rest[3])))
		return fail_usage(err, "write it as 'EVENT' or 'EVENT if FILTER'");

	options->last_events = spec->events.len;

	char *pattern = mem_strndup(name, len);
	struct event_request *request = spec_add_events(spec, pattern);

	request->filter = *rest ? mem_strdup(rest + 3) : nullptr;
	request->trigger = *rest ? mem_printf("traceoff if %s", rest + 3) : mem_strdup("traceoff");
	request->saves_flight = true;
	spec->flight.on = spec->flight.has_trigger = true;
	free(pattern);
	return 0;
}

const struct option_row flight_options[] = {
	{ 0, "flight", nullptr, "save only the last stretch: at SIGUSR1, a trigger or the end",
	  option_flag, IN_FLIGHT(on) },
	{ 0, "trigger", "'EVENT if FILTER'", "save it whenever this happens", add_trigger, 0 },
	{ 0, "keep", "N", "keep only the newest N of the numbered files", option_count,
	  IN_FLIGHT(keep) },
	{},
};

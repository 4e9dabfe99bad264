#include "lib/capture/spec.h"

struct event_request *spec_add_events(struct capture_spec *spec, const char *pattern)
{
	vec_push(&spec->events, (struct event_request){ .pattern = mem_strdup(pattern) });
	return &spec->events.items[spec->events.len - 1];
}

void spec_free(struct capture_spec *spec)
{
	vec_for_each(request, &spec->events) {
		free(request->pattern);
		free(request->filter);
		free(request->trigger);
	}
	vec_free(&spec->events);
	function_spec_free(&spec->functions);
	probe_spec_free(&spec->probes);
	vec_free(&spec->scope.pids);
	strings_free(&spec->scope.comms);
	strings_free(&spec->scope.cgroups);
	strings_free(&spec->trace_options);
}

#include "cmd/trace_cmd.h"

#include "cmd/output_options.h"

#define IN_FLAGS(field) offsetof(struct trace_cmd_flags, field)
#define IN_OUTPUT(field) offsetof(struct output_settings, field)

REFUSAL(no_keep, "always cleans up; 'ktrace start' leaves tracing on")
REFUSAL(no_ring_file, "keeps the latest events with --flight, or stops at --max-size")
REFUSAL(no_network, "sends a trace through a pipe: ssh HOST ktrace record -o - ... > host.ktr")
REFUSAL(no_guests, "records each machine by itself; 'ktrace report host.ktr guest.ktr' merges them")
REFUSAL(no_function_trace, "takes it as a trace option: -O nofunction-trace")
REFUSAL(no_unfiltered, "always leaves its own calls out; trace it from a second ktrace")
REFUSAL(no_module, "takes a module as a function pattern: -l ':mod:NAME'")
REFUSAL(no_process_maps, "saves the mappings that it needs with --user-stack")
REFUSAL(no_profile, "has 'ktrace profile', 'ktrace sched' and 'ktrace offcpu'")
REFUSAL(no_hooks, "pairs two events with 'ktrace latency span START END'")
REFUSAL(no_offset, "shifts a file's times when it reads them: report --offset")
REFUSAL(no_cycles,
	"does not convert cycles; record with the default clock, which counts nanoseconds")
REFUSAL(no_page_size, "uses the kernel's page size; -b sets the size of the whole buffer")
REFUSAL(no_daemon, "traces in the background with 'ktrace start' and 'ktrace extract'")
REFUSAL(no_log_level, "has no log levels; 'ktrace check' says what the kernel lacks")
REFUSAL(no_tables, "shows what a file holds with 'ktrace info'")
REFUSAL(no_some_raw, "shows raw fields for all events or none: -R, perhaps with -e EVENT")
REFUSAL(no_plugins, "loads no plugins; --format trace-cmd gives their scheduler lines")
REFUSAL(no_filter_test, "checks every filter before it prints, and names any mistake")
REFUSAL(no_comm, "filters by name with -F 'COMM == \"NAME\"'")
REFUSAL(no_raw_times, "applies a file's corrections; --time relative counts from its start")
REFUSAL(no_order_check, "shows the step to each line with --time delta, negative if time went back")

static int set_compression(void *target, const char *text, struct error *err)
{
	static const char *const names[] = { "none", "zstd", "any", nullptr };
	int chosen = option_choose(names, text, err);

	*(unsigned *)target = chosen ? 7 : 6;
	return MIN(chosen, 0);
}

const struct option_row trace_cmd_record_options[] = {
	{ 0, "file-version", "N", "write a trace.dat: 6 (as -o x.dat does), or 7 with zstd",
	  option_dat_version, IN_FLAGS(dat_version) },
	{ 0, "compression", "NAME", nullptr, set_compression, IN_FLAGS(dat_version) },
	/* A .ktr file always has the wall clock. */
	{ 0, "date", nullptr, nullptr, option_flag, IN_FLAGS(with_date) },
	{ 'i', nullptr, nullptr, nullptr, option_flag, IN_FLAGS(skips_missing_events) },

	/* What these ask for or work around is no concern of ktrace. */
	{ 'a', nullptr, nullptr, nullptr, option_ignored, 0 },
	{ 's', nullptr, "US", nullptr, option_ignored, 0 },
	{ 0, "cmdlines-size", "N", nullptr, option_ignored, 0 },
	{ 0, "poll", nullptr, nullptr, option_ignored, 0 },
	{ 0, "stderr", nullptr, nullptr, option_ignored, 0 },
	{ 0, "temp", "FOLDER", nullptr, option_ignored, 0 },

	{ 'k', nullptr, nullptr, nullptr, no_keep, 0 },
	{ 'K', nullptr, nullptr, nullptr, no_keep, 0 },
	{ 'm', nullptr, "SIZE", nullptr, no_ring_file, 0 },
	{ 'N', nullptr, "HOST", nullptr, no_network, 0 },
	{ 't', nullptr, nullptr, nullptr, no_network, 0 },
	{ 'A', nullptr, "GUEST", nullptr, no_guests, 0 },
	{ 'V', nullptr, "HOST", nullptr, no_guests, 0 },
	{ 0, "name", "NAME", nullptr, no_guests, 0 },
	{ 0, "proxy", "SOCKET", nullptr, no_guests, 0 },
	{ 0, "tsync-interval", "MS", nullptr, no_guests, 0 },
	{ 'd', nullptr, nullptr, nullptr, no_function_trace, 0 },
	{ 'D', nullptr, nullptr, nullptr, no_function_trace, 0 },
	{ 0, "no-filter", nullptr, nullptr, no_unfiltered, 0 },
	{ 0, "module", "NAME", nullptr, no_module, 0 },
	{ 0, "proc-map", nullptr, nullptr, no_process_maps, 0 },
	{ 0, "profile", nullptr, nullptr, no_profile, 0 },
	{ 'G', nullptr, nullptr, nullptr, no_profile, 0 },
	{ 'S', nullptr, nullptr, nullptr, no_profile, 0 },
	{ 'H', nullptr, "HOOK", nullptr, no_hooks, 0 },
	{ 0, "ts-offset", "NS", nullptr, no_offset, 0 },
	{ 0, "tsc2nsec", nullptr, nullptr, no_cycles, 0 },
	{ 0, "subbuf-size", "KB", nullptr, no_page_size, 0 },
	{ 0, "daemonize", nullptr, nullptr, no_daemon, 0 },
	{ 0, "verbose", nullptr, nullptr, no_log_level, 0 },
	{},
};

void trace_cmd_apply(const struct trace_cmd_flags *flags, struct capture_spec *spec)
{
	vec_for_each(request, &spec->events)
		request->optional |= flags->skips_missing_events;
}

static int exclude(struct selection *selection, const char *filter, struct error *err)
{
	bool was_excluding = selection->excluding;

	selection->excluding = true;

	int result = selection_add(selection, filter, err);

	selection->excluding = was_excluding;
	return result;
}

static int exclude_hard_interrupts(void *target, const char *, struct error *err)
{
	return exclude(target, "common_flags & 8", err);
}

static int exclude_soft_interrupts(void *target, const char *, struct error *err)
{
	return exclude(target, "common_flags & 16", err);
}

static int align_times(void *target, const char *, struct error *)
{
	*(enum time_style *)target = TIME_RELATIVE;
	return 0;
}

const struct option_row trace_cmd_report_options[] = {
	{ 0, "ts-diff", nullptr, nullptr, option_flag, IN_OUTPUT(options.time_differences) },
	{ 0, "align-ts", nullptr, nullptr, align_times, IN_OUTPUT(options.time) },
	{ 'I', nullptr, nullptr, nullptr, exclude_hard_interrupts, IN_OUTPUT(reading.selection) },
	{ 'S', nullptr, nullptr, nullptr, exclude_soft_interrupts, IN_OUTPUT(reading.selection) },

	/* ktrace loads no plugins in any case, and has no warnings to silence. */
	{ 'N', nullptr, nullptr, nullptr, option_ignored, 0 },
	{ 'L', nullptr, nullptr, nullptr, option_ignored, 0 },
	{ 'n', nullptr, "EVENT", nullptr, option_ignored, 0 },
	{ 'q', nullptr, nullptr, nullptr, option_ignored, 0 },

	{ 'E', nullptr, nullptr, nullptr, no_tables, 0 },
	{ 0, "events", nullptr, nullptr, no_tables, 0 },
	{ 'f', nullptr, nullptr, nullptr, no_tables, 0 },
	{ 'P', nullptr, nullptr, nullptr, no_tables, 0 },
	{ 0, "check-events", nullptr, nullptr, no_tables, 0 },
	{ 0, "cpus", nullptr, nullptr, no_tables, 0 },
	{ 0, "first-event", nullptr, nullptr, no_tables, 0 },
	{ 0, "last-event", nullptr, nullptr, no_tables, 0 },
	{ 0, "uname", nullptr, nullptr, no_tables, 0 },
	{ 0, "version", nullptr, nullptr, no_tables, 0 },
	{ 'r', nullptr, "EVENT", nullptr, no_some_raw, 0 },
	{ 'O', nullptr, "OPTION", nullptr, no_plugins, 0 },
	{ 'T', nullptr, nullptr, nullptr, no_filter_test, 0 },
	{ 'V', nullptr, nullptr, nullptr, no_log_level, 0 },
	{ 0, "verbose", nullptr, nullptr, no_log_level, 0 },
	{ 'G', nullptr, nullptr, nullptr, no_profile, 0 },
	{ 0, "profile", nullptr, nullptr, no_profile, 0 },
	{ 'H', nullptr, "HOOK", nullptr, no_hooks, 0 },
	{ 0, "comm", "NAME", nullptr, no_comm, 0 },
	{ 0, "ts-offset", "NS", nullptr, no_offset, 0 },
	{ 0, "ts2secs", "HZ", nullptr, no_cycles, 0 },
	{ 0, "ts-check", nullptr, nullptr, no_order_check, 0 },
	{ 0, "nodate", nullptr, nullptr, no_raw_times, 0 },
	{ 0, "raw-ts", nullptr, nullptr, no_raw_times, 0 },
	{},
};

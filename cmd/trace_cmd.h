/* trace-cmd's flags for which ktrace has no option of its own. docs/trace-cmd.md has the table. */
#pragma once

#include "cmd/capture_options.h"

/* Defines an option's setter that refuses it, and says what to do in its place. */
#define REFUSAL(name, advice)                                                        \
	static int name(void *, const char *, struct error *err)                     \
	{                                                                            \
		return fail_usage(err, "trace-cmd has this, but ktrace %s", advice); \
	}

struct trace_cmd_flags {
	unsigned dat_version; /* 0 unless one was asked for */
	bool with_date;
	bool skips_missing_events;
};

/* Those of record and start. They fill a struct trace_cmd_flags. */
extern const struct option_row trace_cmd_record_options[];
/* Those of report. They fill a struct output_settings. */
extern const struct option_row trace_cmd_report_options[];

/* Call it once all options have been read. */
void trace_cmd_apply(const struct trace_cmd_flags *flags, struct capture_spec *spec);

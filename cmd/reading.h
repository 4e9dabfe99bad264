/* What the commands that read traces share: naming the input and narrowing it. */
#pragma once

#include "cmd/subcommand.h"
#include "lib/trace/timeline.h"

struct reading_options {
	struct strings files;
	struct selection selection;
	struct timeline timeline;
};

/* Each fills a struct reading_options. */
extern const struct option_row input_options[], time_range_options[], selection_options[];

/* The files of -i and of operands, which may be NULL, or else trace.ktr; merged and narrowed as
 * asked. */
struct source *reading_open(struct reading_options *options, const struct strings *operands,
			    const struct source_options *how, struct error *err);
/* Closes the source. result is that of reading it; damage makes a success a failure. */
int reading_finish(struct source *source, int result, struct error *err);
/* Whether the first bytes of the file pass that test. */
bool reading_starts_as(const char *path, bool (*has_magic)(struct bytes start));
void reading_free(struct reading_options *options);
/* For a source that reading_open did not open: sets the process up to read it quickly. */
void reading_prepare(const struct source *source);

/* The options that report and convert share. */
#pragma once

#include "cmd/reading.h"
#include "plugins/output.h"

struct output_settings {
	struct reading_options reading;
	struct output_options options;
	const struct output *output; /* NULL unless --format chose one */
	const char *path;	     /* NULL unless -o named one */
	bool redact;
};

extern const struct option_row output_option_rows[];

int option_dat_version(void *target, const char *text, struct error *err); /* unsigned */

/* Refuses an option that the form would ignore: an output's name, or an option such as --stat. */
int output_check_options(const struct output_options *options, const char *form, struct error *err);
/* The traces, narrowed and redacted as asked. reading_finish closes the result. */
struct source *output_open(struct output_settings *settings, const struct arguments *arguments,
			   struct error *err);
/* Reads the traces and writes them to settings->path in the form of settings->output. */
int output_run(struct output_settings *settings, const struct arguments *arguments,
	       struct error *err);
void output_settings_release(const struct subcommand *self, void *settings);

/* --format and --json, for the commands that print a result rather than events. */
#pragma once

#include "lib/base/options.h"
#include "plugins/result.h"

/* Fills an enum result_format. */
extern const struct option_row format_options[];
int option_format(void *target, const char *text, struct error *err);

/* Refuses svg and folded, unless extra_formats has their bit. */
int format_check(enum result_format format, unsigned extra_formats, struct error *err);
/* Prints the rows, which it releases. As JSON they are the one member of an object, called key. */
int format_print_rows(enum result_format format, const char *key,
		      const struct table_column *columns, json_t *rows, struct error *err);

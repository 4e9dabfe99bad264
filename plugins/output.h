/* The forms in which report and convert write events. */
#pragma once

#include "lib/trace/source.h"

enum time_style {
	TIME_TRACE,
	TIME_WALL,
	TIME_RELATIVE,
	TIME_DELTA,
};

struct output_options {
	int fd;
	const char *path; /* NULL for standard output */
	bool with_host;	  /* rows also get the host and the wall time */
	bool raw_fields;
	bool nanoseconds;
	bool latency_flags;
	bool time_differences; /* text shows the time since the line before, too */
	unsigned dat_version;  /* 0: the default */
	enum time_style time;
	struct strings columns; /* fields that get CSV columns of their own */
};

struct output {
	const char *name;
	const char *extension;
	bool is_binary;
	/* Reads the source to its end. */
	int (*write)(struct source *source, const struct output_options *options,
		     struct error *err);
};

const struct output *output_named(const char *name, struct error *err);
/* The output that a file's extension names, or else the one called fallback. */
const struct output *output_for_path(const char *path, const char *fallback);
/* Refuses a name whose extension is no output's. One without any passes. */
int output_check_extension(const char *path, struct error *err);

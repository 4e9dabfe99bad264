/* What a kernel may or may not be able to do, and the config option behind each. */
#pragma once

enum feature_test {
	HAS_FILE,
	HAS_TRACER,
	HAS_EVENTS, /* a folder under events */
	README_TELLS,
};

struct feature {
	const char *name;
	const char *purpose;
	enum feature_test test;
	const char *subject;
	const char *option;
};

/* Ends with one that has no name. */
extern const struct feature features[];

bool feature_is_present(const struct feature *feature);
/* The option that this kernel lacks for a tracer, or for the events that a pattern names; or NULL.
 */
const char *feature_option_for_tracer(const char *tracer);
const char *feature_option_for_events(const char *pattern);

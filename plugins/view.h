/* A view answers one question, from any source: a file with -i, or else a live capture. */
#pragma once

#include "lib/capture/spec.h"
#include "lib/trace/source.h"
#include "plugins/result.h"

/* What the options that all views share have asked for. */
struct view_request {
	struct strings operands;
	const struct scope_spec *scope;
	enum result_format format;
	unsigned top;		 /* 0: the view's default */
	const struct cpus *cpus; /* for a view that applies them itself; none means all */
	bool live;
	bool format_named; /* --format or --json was given */
};

struct view {
	const char *name;
	const char *usage; /* what follows the name */
	const char *summary;
	const char *examples;
	const struct option_row
		*options; /* fill the settings, which start as zeroes; may be NULL */
	size_t settings_size;
	size_t most_operands;	/* the next word starts the command */
	unsigned extra_formats; /* 1 << FORMAT_SVG, 1 << FORMAT_FOLDED */

	/* It pairs events across CPUs, so it gets all CPUs' events and applies --cpu to the pairs.
	 */
	bool applies_cpus;

	/* Refuses usage mistakes, before any file or tracefs is touched. May be NULL. */
	int (*check)(void *settings, const struct view_request *request, struct error *err);
	/*
	 * Live only: adds what it needs to the spec. The kernel may be asked what it has. A view
	 * that needs other tasks' events sets scope.only_watched.
	 */
	int (*plan)(void *settings, const struct view_request *request, struct capture_spec *spec,
		    struct error *err);
	/*
	 * Reads the source and writes the result. --from, --to and --cpu have been applied; -p has
	 * not (see lib/trace/family.h). On a live source, types appear as their first events do.
	 */
	int (*run)(void *settings, const struct view_request *request, struct source *source,
		   struct error *err);
	void (*release)(void *settings); /* may be NULL */
};

/* Ends with NULL. */
extern const struct view *const views[];

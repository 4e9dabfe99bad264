/* The settings that every function_graph tracer on the machine obeys, in whichever instance. */
#pragma once

#include "lib/capture/instance.h"

enum graph_setting {
	GRAPH_ROOTS,
	GRAPH_NEVER,
	GRAPH_DEPTH,
	GRAPH_THRESHOLD,
	GRAPH_SETTINGS,
};

/* Set wanted; the rest starts as zeroes. It owns the strings. */
struct graph_settings {
	char *wanted[GRAPH_SETTINGS]; /* NULL: no limit */
	char *held[GRAPH_SETTINGS];   /* as the kernel gave them back */
};

/* Fails with the reason, and changes nothing, if one is someone else's or someone depends on it. */
int graph_settings_take(struct graph_settings *settings, struct undo *undo, struct error *err);
/*
 * Fails if someone has changed one since, whose value then stays, or has begun to trace graphs
 * outside own and would get our limits.
 */
int graph_settings_watch(struct graph_settings *settings, const struct instance *own,
			 struct error *err);
void graph_settings_free(struct graph_settings *settings);

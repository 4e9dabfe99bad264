/* A tracing instance and its control files. NULL stands for the top level. */
#pragma once

#include "lib/capture/undo.h"

/* The paths of the files that keep the top level's tracer from being changed while they are open.
 */
#define TOP_LEVEL_PIPES "!(*/instances/*)/trace_pipe*"

struct instance {
	struct tracefs_instance *handle;
	char *name;
	struct borrowed *borrowed; /* set if this is the top level, in an instance's place */
};

/* Makes a new instance with tracing off and every option that matters set. The log removes it. */
struct instance *instance_create(struct undo *undo, const char *name, struct error *err);
/*
 * The top level, as if it were a new instance. Lock it and check that it is idle first. Each write
 * through the result is logged, so that the log puts everything back.
 */
struct instance *instance_borrow(struct undo *undo, struct error *err);
/* An instance that exists already, or NULL. */
struct instance *instance_find(const char *name);
/* It is no failure if there is none. The code is EBUSY while one of its files is open. */
int instance_remove(const char *name, struct error *err);
void instance_free(struct instance *instance);

/* Replaces a file's content. This empties a list, so lists that others share need append. */
int instance_write(const struct instance *instance, const char *file, const char *text,
		   struct error *err);
int instance_append(const struct instance *instance, const char *file, const char *text,
		    struct error *err);
int instance_write_number(const struct instance *instance, const char *file, long long number,
			  struct error *err);
/* To free; "" for an empty file, and NULL with errno set if it cannot be read. */
char *instance_read(const struct instance *instance, const char *file);
bool instance_has(const struct instance *instance, const char *file);
/* Close-on-exec, and never truncating. */
int instance_open(const struct instance *instance, const char *file, int flags, struct error *err);
char *instance_path(const struct instance *instance, const char *file);

/* Appends the newest entry of error_log: the kernel's reason, the command and a caret. */
bool instance_explain(const struct instance *instance, struct error *err);

/* Whether a tracer's options, though shown in each instance, are one set for the whole machine. */
bool instance_shares_tracer_options(void);
/*
 * Options that must never be written. A change of record-cmd in any instance acts on the enabled
 * events of all, and takes the task names from other users' traces until the next boot.
 */
bool option_acts_on_everyone(const char *name);
/* "options/NAME" for "NAME" or "noNAME", to free. */
char *option_file(const char *option);

struct event_file {
	char path[320];
};

/* "events/SYSTEM/EVENT/FILE" for "system:event", or "events/SYSTEM/FILE" for "system". */
struct event_file event_file(const char *full_name, const char *file);

/* The running kernel's tracefs as a whole: where it is, whether we may use it, what it offers. */
#pragma once

#include "lib/base/mem.h"

/* Finds tracefs, mounts it if need be, and checks access. Call it before anything else here. */
int kernel_open(struct error *err);
/* In its place, for a command that only looks. */
int kernel_open_to_read(struct error *err);
const char *kernel_tracefs_path(void);
/* Fails if nothing that hooks a function's start would fire: tracers, and most kernel probes. */
int kernel_check_function_hooks(struct error *err);

/* Each adds names in the kernel's order. Events are "system:event". */
int kernel_events(struct strings *names, struct error *err);
int kernel_tracers(struct strings *names, struct error *err);
/* With repeats. */
int kernel_systems(struct strings *names, struct error *err);
int kernel_clocks(struct strings *names, struct error *err);
/* As the top level has them: "overwrite" if it is set, and "nooverwrite" if not. */
int kernel_trace_options(struct strings *names, struct error *err);
int kernel_instances(struct strings *names, struct error *err);
/* A module's function is "name [module]". */
int kernel_functions(struct strings *names, struct error *err);
/* The events that someone has made at run time: probes and synthetic events. */
void kernel_dynamic_events(struct strings *names);

bool kernel_has_tracer(const char *name);
/* tracefs's README lists the syntax that this kernel takes. */
bool kernel_readme_tells(const char *text);
/* The text of an event's format file, to free, or NULL. */
char *kernel_event_format(const char *full_name);
/* Reads an event's format into the trace. */
struct trace;
int kernel_declare(struct trace *trace, const char *full_name, struct error *err);

/* The word size and the ring buffer's page size, which need not be this program's. */
struct instance;
int kernel_page_layout(const struct instance *instance, unsigned *long_size, size_t *page_size,
		       struct error *err);
/* Whether the release is at least major.minor. */
bool kernel_is_at_least(int major, int minor);
/* Whether it is major.minor.N, with N at least patch. Debian gives N in the version, not the
 * release. */
bool kernel_is_stable_from(int major, int minor, int patch);

/* What the other parts of a capture need to know about its probes. */
#pragma once

#include "lib/capture/session.h"

/*
 * "system:event" as tracefs knows it, to free: a probe's private name for its plain one, and any
 * other name as it is. From the prepare step on.
 */
char *capture_kernel_event(const struct capture *capture, const char *event);
/* kernel_declare for any event, by its plain name. */
int capture_declare_plain(struct capture *capture, const char *event, struct error *err);
/* The group of a run's probes in the kernel; to free. */
char *probes_group(const char *run);

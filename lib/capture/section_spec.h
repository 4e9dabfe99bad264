/* What to keep of the sections that a latency tracer sees. */
#pragma once

#include <stdint.h>

#include "lib/base/mem.h"

/* So that a later look at the file can ask for more than the default. */
#define SECTIONS_KEPT_AT_LEAST 20

/* All zeroes is the defaults. The tracer is named by capture_spec.tracer. */
struct section_spec {
	unsigned top;
	uint64_t threshold; /* keep every section above it; 0: keep the top ones */
	bool functions;
	bool optional; /* a tracer that is in use is a note rather than a failure */
};

/* The kernel lets each family have one user at a time. */
enum tracer_family {
	FAMILY_NONE,
	FAMILY_WAKEUP,
	FAMILY_IRQSOFF,
};

enum tracer_family tracer_family_of(const char *tracer);

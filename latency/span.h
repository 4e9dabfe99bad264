/* How the two ends of a span are named. */
#pragma once

#include <string.h>

#define SPAN_MARKER_PREFIX "marker:"

/* What a marker must start with, for "marker:TEXT"; NULL if the operand names an event. */
static inline const char *span_marker_text(const char *operand)
{
	return strncmp(operand, SPAN_MARKER_PREFIX, strlen(SPAN_MARKER_PREFIX))
		       ? nullptr
		       : operand + strlen(SPAN_MARKER_PREFIX);
}

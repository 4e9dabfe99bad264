/* libtraceevent's parser leaks, or frees twice, on fields that it does not expect. */
#pragma once

#include "lib/base/buf.h"

#define FIELD_COUNT_LIMIT 512

/*
 * Appends a format with the fields of text and no more, in the few forms that are safe to parse.
 * False if a line is no field, or there are too many.
 */
bool format_lines_clean(const char *text, struct buf *out);

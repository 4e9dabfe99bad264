/* Breaks prose into lines. */
#pragma once

#include "lib/base/buf.h"

/* The width that results in text keep to. */
#define PAGE_WIDTH 100

struct margins {
	size_t width;
	size_t first, rest; /* indents */
};

/* Escapes the text for a terminal and breaks it at spaces, but not inside 'a quoted command'. */
void wrap_put(struct buf *out, struct bytes text, struct margins margins);

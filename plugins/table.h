/* Rows of a result, held as JSON objects and written as aligned text, CSV or JSON lines. */
#pragma once

#include "lib/base/json.h"

enum result_format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_JSONL,
	FORMAT_CSV,
	FORMAT_SVG,
	FORMAT_FOLDED,
};

/* How text shows a value. The other formats give it as it is. */
enum cell_kind {
	CELL_TEXT,
	CELL_NUMBER,
	CELL_COUNT,    /* 1,234 */
	CELL_DURATION, /* nanoseconds */
	CELL_TIME,     /* trace time */
	CELL_SIZE,     /* bytes */
	CELL_PERCENT,  /* from a real number; 100 is all */
};

/* A list of these ends with one that has no key. */
struct table_column {
	const char *key;
	const char *heading; /* NULL keeps the column out of text */
	enum cell_kind kind;
};

/* rows: an array of objects. Text and CSV show the columns; JSON lines show whole objects. */
void table_put(struct buf *out, const struct table_column *columns, const json_t *rows,
	       enum result_format format);

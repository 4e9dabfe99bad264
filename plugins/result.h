/* What every view does with its result: limit its rows, say what is missing, and write it. */
#pragma once

#include "lib/trace/loss.h"
#include "plugins/table.h"

/* What --top asked for; else the usual number of rows in text, and all in the other formats. */
static inline size_t row_limit(unsigned top, enum result_format format, size_t usual)
{
	return top ? top : format == FORMAT_TEXT ? usual : SIZE_MAX;
}

/* Sets lost and gaps, and uncounted_gaps if there are any. */
void result_set_loss(json_t *result, const struct loss *loss);
/* Adds a sentence to the notes if events were lost, ending with what that does to the result. */
void notes_add_loss(json_t *notes, const struct loss *loss, const char *effect);
/* The same sentence, on standard error. */
void note_loss(const struct loss *loss, const char *effect);
/* After text; with any other format but JSON, which holds them, they go to standard error. */
void notes_put(struct buf *out, const json_t *notes, enum result_format format);
/* A table under a heading, if it has rows. In a merge, a column of hosts comes first. */
void section_put(struct buf *out, const char *heading, const struct table_column *columns,
		 const json_t *rows, enum result_format format);

/* Writes the text to standard output and empties it. */
int result_flush(struct buf *out, struct error *err);

/* For whoever has to share the terminal with the results. It fails as io_write does. */
typedef int result_writer_fn(const void *data, size_t len);
void result_set_writer(result_writer_fn *writer);

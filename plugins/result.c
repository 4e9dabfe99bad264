#include "plugins/result.h"

#include <unistd.h>

#include "lib/base/io.h"
#include "lib/base/wrap.h"

#define MOST_COLUMNS 24

void result_set_loss(json_t *result, const struct loss *loss)
{
	json_object_set_new(result, "lost", json_count(loss->lost));
	json_object_set_new(result, "gaps", json_count(loss->gaps));
	if (loss->uncounted_gaps)
		json_object_set_new(result, "uncounted_gaps", json_count(loss->uncounted_gaps));
}

void notes_add_loss(json_t *notes, const struct loss *loss, const char *effect)
{
	struct buf text = {};

	if (!loss->gaps)
		return;
	loss_put(&text, loss);
	json_array_append_new(notes, json_sprintf("%s; %s.", buf_string(&text), effect));
	buf_free(&text);
}

void note_loss(const struct loss *loss, const char *effect)
{
	json_t *notes = json_array();

	notes_add_loss(notes, loss, effect);
	if (json_array_size(notes))
		note("%s", json_string_value(json_array_get(notes, 0)));
	json_decref(notes);
}

void notes_put(struct buf *out, const json_t *notes, enum result_format format)
{
	for (size_t i = 0; format != FORMAT_JSON && i < json_array_size(notes); i++) {
		const char *text = json_string_value(json_array_get(notes, i));

		if (format != FORMAT_TEXT) {
			note("%s", text);
			continue;
		}
		buf_puts(out, i ? "" : "\n");
		wrap_put(out, bytes_of(text), (struct margins){ .width = PAGE_WIDTH });
	}
}

void section_put(struct buf *out, const char *heading, const struct table_column *columns,
		 const json_t *rows, enum result_format format)
{
	struct table_column with_host[MOST_COLUMNS] = { { "host", "HOST", CELL_TEXT } };

	if (format == FORMAT_TEXT && !json_array_size(rows))
		return;
	if (format == FORMAT_TEXT && heading)
		buf_printf(out, "\n%s\n", heading);
	for (size_t i = 0; columns[i].key && i + 2 < MOST_COLUMNS; i++)
		with_host[i + 1] = columns[i];
	table_put(out, json_object_get(json_array_get(rows, 0), "host") ? with_host : columns, rows,
		  format);
}

static int write_plainly(const void *data, size_t len)
{
	return io_write(STDOUT_FILENO, data, len);
}

static result_writer_fn *writer = write_plainly;

void result_set_writer(result_writer_fn *chosen)
{
	writer = chosen;
}

int result_flush(struct buf *out, struct error *err)
{
	int result = writer(out->data, out->len) ? fail_errno(err, "cannot write the output") : 0;

	out->len = 0;
	return result;
}

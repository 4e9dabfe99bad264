#include "cmd/format_options.h"

static const char *const names[] = { "text", "json", "jsonl", "csv", "svg", "folded", nullptr };

int option_format(void *target, const char *text, struct error *err)
{
	int format = option_choose(names, text ? text : "json", err);

	*(enum result_format *)target = MAX(format, 0);
	return MIN(format, 0);
}

const struct option_row format_options[] = {
	{ 0, "format", "FORMAT", "text, json, jsonl or csv", option_format, 0 },
	{ 0, "json", nullptr, "short for --format json", option_format, 0 },
	{},
};

int format_check(enum result_format format, unsigned extra_formats, struct error *err)
{
	if (format > FORMAT_CSV && !(extra_formats & 1U << format))
		return fail_usage(err,
				  "this command cannot write %s; choose text, json, jsonl or csv",
				  names[format]);
	return 0;
}

int format_print_rows(enum result_format format, const char *key,
		      const struct table_column *columns, json_t *rows, struct error *err)
{
	struct buf out = {};

	if (format == FORMAT_JSON)
		json_put_line(&out, json_pack("{sO}", key, rows));
	else
		table_put(&out, columns, rows, format);
	json_decref(rows);

	int result = result_flush(&out, err);

	buf_free(&out);
	return result;
}

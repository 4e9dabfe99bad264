#include "lib/base/json.h"

#include "lib/base/escape.h"

json_t *json_traced(struct bytes text)
{
	struct buf valid = {};

	escape_utf8(&valid, text);

	json_t *string = mem_check(json_stringn(valid.data, valid.len));

	buf_free(&valid);
	return string;
}

static int append(const char *text, size_t len, void *out)
{
	buf_put(out, text, len);
	return 0;
}

void json_put_line(struct buf *out, json_t *value)
{
	json_dump_callback(value, append, out,
			   JSON_COMPACT | JSON_ENSURE_ASCII | JSON_ENCODE_ANY |
				   JSON_REAL_PRECISION(10));
	buf_putc(out, '\n');
	json_decref(value);
}

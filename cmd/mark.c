#include "cmd/subcommand.h"
#include "lib/base/buf.h"
#include "lib/capture/marker.h"

/* The shortest limit among kernels; they would cut a longer text in two. */
#define MARKER_LIMIT 1023

static int run(const struct subcommand *, void *, const struct arguments *arguments,
	       struct error *err)
{
	struct buf text = {};
	int count;

	vec_for_each(word, &arguments->operands)
		buf_printf(&text, "%s%s", text.len ? " " : "", *word);
	if (!text.len || text.len > MARKER_LIMIT)
		count = fail_usage(err, "give a text of 1 to %d bytes", MARKER_LIMIT);
	else
		count = marker_write(buf_string(&text), err);
	buf_free(&text);
	return count ? MIN(count, 0)
		     : fail(err, "no ktrace is tracing, so the marker went nowhere");
}

const struct subcommand mark_command = {
	.name = "mark",
	.usage = "TEXT...",
	.summary = "put a marker in every running trace",
	.examples = "ktrace mark deploy started\n"
		    "echo 'phase 2' >\"$KTRACE_MARKER\"     # the same, inside a recorded command",
	.most_operands = ANY_NUMBER,
	.run = run,
};

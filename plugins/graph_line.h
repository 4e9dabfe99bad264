/* A line of a call graph, as the kernel prints it with funcgraph-tail and funcgraph-retval. */
#pragma once

#include "lib/base/buf.h"
#include "lib/trace/graph_record.h"

enum graph_shape {
	GRAPH_OPEN,
	GRAPH_LEAF,
	GRAPH_CLOSE,
};

/* With no newline. The name is an interned one. The duration is blank if result is NULL. */
void graph_line_put(struct buf *out, enum graph_shape shape, struct bytes name, unsigned depth,
		    const struct graph_result *result);

/* A flame tree as a list of its stacks, the heaviest first. */
#pragma once

#include "lib/base/json.h"
#include "plugins/flame_tree.h"
#include "plugins/table.h"

/* A line for each, "outermost;...;innermost WEIGHT", to standard output. */
int flame_write_folded(const struct flame_tree *tree, size_t limit, struct error *err);
/* A table. As FORMAT_JSON it is result, with the rows added as "stacks". */
void flame_put_stacks(struct buf *out, const struct flame_tree *tree, size_t limit,
		      enum result_format format, json_t *result);

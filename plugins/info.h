/* What a trace holds, where it came from, what it lost and whether it is whole. */
#pragma once

#include "lib/trace/source.h"
#include "plugins/result.h"

int info_write(struct source *source, enum result_format format, struct error *err);

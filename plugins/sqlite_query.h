/* SQL on a trace, through a temporary database that holds only the tables that it names. */
#pragma once

#include "lib/trace/source.h"
#include "plugins/result.h"

/* Runs each statement, and writes the rows of the last to standard output. */
int sql_query(struct source *source, const char *query, enum result_format format,
	      struct error *err);

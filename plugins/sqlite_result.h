/* The rows of a query, written to standard output as they come. */
#pragma once

#include <sqlite3.h>

#include "plugins/result.h"

int sql_result_write(sqlite3_stmt *statement, enum result_format format, struct error *err);

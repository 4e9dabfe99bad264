/* Standard error: notes, errors and the progress line. Any thread may call these. */
#pragma once

#include <stddef.h>

/* Writes "ktrace: TEXT". On a terminal, lines that are not indented are broken to fit. */
void message_print(const char *text);
/* A line that stays below all other output until the next replaces it; NULL removes it. */
void message_progress(const char *text);
/* Writes to standard output as io_write does, and keeps the progress line out of its way. */
int message_write_result(const void *data, size_t len);

/* An event's text as the kernel prints it, from a print format that is compiled once. */
#pragma once

#include "lib/trace/event.h"

/* Never NULL. Also sets is_symbol and is_kernel_string on the type's fields. */
struct print_program *print_compile(struct event_type *type);
void print_program_free(struct print_program *program);

/* One thread's caches. It may print events of any number of traces. */
struct printer *printer_new(void);
void printer_free(struct printer *printer);

/*
 * Appends what follows the event's name in a report, with no newline at the end. Traced text is
 * escaped for a terminal. Only a stack, or a format with a newline of its own, takes more lines.
 */
void printer_event(struct printer *printer, const struct event *event, struct buf *out);
/* Appends " name=value" for each of the event's own fields, as report -R shows them. */
void printer_fields(struct printer *printer, const struct event *event, struct buf *out);

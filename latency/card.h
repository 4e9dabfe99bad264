/* Members of a card: the JSON object that tells of one case. */
#pragma once

#include "lib/base/json.h"
#include "lib/trace/source.h"

#define PRIO_UNKNOWN INT16_MIN
#define FIRST_NORMAL_PRIO 100 /* below it are real-time tasks, and below 0 deadline tasks */

void card_set_task(json_t *card, const struct task *task);
/* The kernel's number as prio, and "nice 0", "rt 50" or "deadline" as priority. */
void card_set_priority(json_t *card, int prio);
/* The line that text shows under the card's heading. */
PRINTF_LIKE(2) void card_set_detail(json_t *card, const char *format, ...);
/* Sets error to the name of a negative errno, such as "ENOENT", and returns that. */
const char *card_set_error(json_t *card, int64_t value);
/* Sets host, if the source has several traces. */
void card_set_host(json_t *card, const struct source *source, const struct trace *trace);
/* The name of a kernel address, or the address. */
json_t *symbol_json(const struct trace *trace, uint64_t address, uint64_t ts);

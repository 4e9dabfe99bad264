/* The running kernel's symbols. */
#pragma once

#include "lib/trace/symbols.h"

#define KALLSYMS_REMEDY "run as root with 'sysctl kernel.kptr_restrict=1'"

/* Reads /proc/kallsyms into an empty table. Fails with the remedy if the addresses are hidden. */
int kallsyms_load(struct symbols *symbols, struct error *err);
/* The same, for the modules alone. */
void kallsyms_load_modules(struct symbols *symbols);
bool kallsyms_are_visible(void);
/* The address of _stext, or 0 if it is hidden. */
uint64_t kallsyms_text_start(void);

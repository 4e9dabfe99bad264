/* Reads the chunks that hold a trace's tables: provenance, formats, symbols, strings and names. */
#pragma once

#include "lib/trace/ktr/catalog.h"

bool ktr_is_table(uint8_t kind);
/* For a chunk of such a kind. Symbols are left unsorted. Damage is reported to the source. */
void ktr_read_table(struct catalog *catalog, const struct chunk *chunk);

/* Turns the body of an events chunk into records. */
#pragma once

#include "lib/trace/ktr/container.h"
#include "lib/trace/ktr/decoded.h"
#include "lib/trace/source.h"

struct decoder *decoder_new(void);
void decoder_free(struct decoder *decoder);

/* Copies what decoder_run needs, and returns how many of the records are wanted. */
size_t decoder_load(struct decoder *decoder, struct trace *trace,
		    const struct events_summary *summary, struct bytes body,
		    const struct source_hints *hints);
/* On any thread. False if the chunk makes no sense, or has no record that is wanted. */
bool decoder_run(struct decoder *decoder, struct decoded_chunk *out);

size_t decoder_memory(const struct decoder *decoder);

/* Turns the body of an events chunk into records. */
#pragma once

#include "lib/trace/ktr/container.h"
#include "lib/trace/ktr/decoded.h"
#include "lib/trace/source.h"

struct decoder *decoder_new(void);
void decoder_free(struct decoder *decoder);

/* Copies what the rest needs, which may run on any thread. Returns how many records are wanted. */
size_t decoder_load(struct decoder *decoder, struct trace *trace,
		    const struct events_summary *summary, struct bytes body,
		    const struct source_hints *hints);
/* These two are false if the chunk makes no sense. */
bool decoder_start(struct decoder *decoder, struct ZSTD_DCtx_s *zstd);
/* Replaces what out holds with the next wanted records: enough of them or more, or all the rest. */
bool decoder_run(struct decoder *decoder, struct decoded_chunk *out, size_t enough);
bool decoder_has_more(const struct decoder *decoder);

size_t decoder_memory(const struct decoder *decoder);

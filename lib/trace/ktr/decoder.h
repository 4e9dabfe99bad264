/* Reads an events chunk a few records at a time, so that many CPUs merge in little memory. */
#pragma once

#include "lib/trace/ktr/container.h"
#include "lib/trace/source.h"

struct decoder *decoder_new(void);
void decoder_free(struct decoder *decoder);

/* False if the chunk makes no sense. Keeps no pointer to the summary or the body. */
bool decoder_open(struct decoder *decoder, struct ZSTD_DCtx_s *zstd, struct trace *trace,
		  const struct events_summary *summary, struct bytes body,
		  const struct source_hints *hints);
/* Adds the wanted records with times up to limit, until the batch is full. False at the end. */
bool decoder_run(struct decoder *decoder, struct batch *batch, uint64_t limit);
/* After either of those has returned true. */
uint64_t decoder_next_ts(const struct decoder *decoder);

/* Whether it stopped early at something that makes no sense. */
bool decoder_failed(const struct decoder *decoder);
size_t decoder_memory(const struct decoder *decoder);

/* Decodes a reader's chunks. The large ones of a file are begun ahead of time, on other threads. */
#pragma once

#include "lib/trace/ktr/catalog.h"
#include "lib/trace/ktr/decoded.h"

struct unpacker *unpacker_new(struct catalog *catalog);
void unpacker_free(struct unpacker *unpacker);

/* Whether the source's hints leave anything of a chunk. */
bool unpacker_wants(const struct unpacker *unpacker, const struct events_summary *summary);
/* Tells of a chunk of a seekable file, before the first take. The ref must outlive the takes. */
void unpacker_expect(struct unpacker *unpacker, const struct chunk_ref *ref);

/* NULL if it is damaged; else it has a row. Give it back with unpacker_retire. */
struct decoded_chunk *unpacker_take(struct unpacker *unpacker, const struct chunk_ref *ref);
/* For a piece that has a rest: the next, likewise. */
struct decoded_chunk *unpacker_take_next(struct unpacker *unpacker, struct decoded_chunk *before);
/* It may be NULL. Batches may still hold it. */
void unpacker_retire(struct unpacker *unpacker, struct decoded_chunk *chunk);
/* Takes back the retired chunks that no batch holds any more. */
void unpacker_reclaim(struct unpacker *unpacker);

/* Ends the work ahead, and frees what it keeps for more. */
void unpacker_shrink(struct unpacker *unpacker);

/* Fails if the chunks taken so far are past the format's limits. */
int unpacker_check(const struct unpacker *unpacker, struct error *err);

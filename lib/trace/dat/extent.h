/* Reads the bytes of one extent in order, unpacking its chunks. */
#pragma once

#include "lib/trace/dat/container.h"

/* Unpacking ends after so much that held no event. */
#define BARREN_LIMIT (64 << 20)

/* All zeroes, with the first five set, is the start. */
struct extent_reader {
	const struct dat_file *file;
	const struct dat_buffer *buffer;
	const struct dat_extent *extent;
	size_t chunk_limit;
	uint64_t *barren; /* bytes that all readers have unpacked since the caller last zeroed it */
	uint64_t consumed;
	uint32_t chunks_left;
	struct buf piece;
	uint64_t piece_offset; /* in the file */
	size_t at;
	bool ended;
};

enum extent_result {
	EXTENT_END,
	EXTENT_BYTES,
	EXTENT_DAMAGE, /* a part was skipped; there may be more */
};

/* Gives up to most bytes, valid until the next call. Pages come whole unless the file is cut. */
enum extent_result extent_read(struct extent_reader *reader, size_t most, struct bytes *out);

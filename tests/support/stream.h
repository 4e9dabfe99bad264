/* A made-up stream of events, the same for the same seed, with every kind of field and gap. */
#pragma once

#include "lib/trace/source.h"

struct stream_shape {
	uint64_t seed;
	size_t events;
	unsigned cpus;
	unsigned long_size;
	bool big_endian;
	bool is_skewed; /* gaps, and all types but the first, are rare */
};

struct source *stream_open(struct stream_shape shape);
/* Writes the source, which it closes, as a .ktr file in memory, and returns its descriptor. */
int stream_save(struct source *source);
/* A line for each event, with every field, appended to lines. The source stays open. */
void stream_describe(struct source *source, struct buf *lines);

/* Finds the sound chunks of a .ktr file or pipe, stepping over damage. */
#pragma once

#include "lib/trace/ktr/container.h"

struct ktr_input {
	int fd;
	bool seekable;
	uint64_t size;	   /* if seekable */
	uint64_t position; /* of the next chunk in order */
	struct buf window; /* the bytes from window_at on */
	uint64_t window_at;
	uint64_t checked; /* bytes that checksums have been asked for */
	int read_error;	  /* errno */
};

/* Its bytes are valid until the next call. */
struct chunk {
	uint8_t kind; /* a chunk_kind, or any other byte that the file has */
	uint64_t offset;
	struct bytes summary;
	struct bytes body;
	bool body_is_sound;
};

/* Takes a copy of fd, whose head has been read. */
int ktr_input_open(struct ktr_input *input, int fd, struct error *err);
void ktr_input_close(struct ktr_input *input);

/* The chunk at an offset of a seekable file. False if none with a sound head is whole there. */
bool ktr_input_at(struct ktr_input *input, uint64_t offset, struct chunk *chunk);
/* The next chunk with a sound head, which may lie after damage. */
bool ktr_input_next(struct ktr_input *input, struct chunk *chunk);
/* Whether chunks overlap so much that reading has given up. No accident does that. */
bool ktr_input_is_tangled(const struct ktr_input *input);

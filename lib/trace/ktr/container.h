/* The outer layer of a .ktr file: its head, and chunks with checksums. See docs/file-format.md. */
#pragma once

#include "lib/base/wire.h"

#define KTR_VERSION 1
#define KTR_HEAD_SIZE 16
#define CHUNK_HEAD_SIZE 20
#define CHUNK_MAGIC "\xc7KT"
#define CHUNK_MAGIC_SIZE 3
#define TAIL_SUMMARY_SIZE 16

#define CHUNK_SUMMARY_LIMIT (1 << 20)
#define CHUNK_BODY_LIMIT (16 << 20) /* before and after decompression */
#define CHUNK_EVENT_LIMIT (1 << 18)
#define CHUNK_RECORDS_LIMIT (16 << 20) /* bytes, once they are decoded */

enum chunk_kind {
	CHUNK_META = 'M',
	CHUNK_FORMATS = 'F',
	CHUNK_SYMBOLS = 'S',
	CHUNK_STRINGS = 'P',
	CHUNK_USER_NAMES = 'U',
	CHUNK_EVENTS = 'E',
	CHUNK_RARE = 'R',
	CHUNK_MARK = 'W',
	CHUNK_INDEX = 'I',
	CHUNK_TAIL = 'T',
};

struct ktr_head {
	unsigned long_size;
	bool big_endian;
};

struct chunk_head {
	uint8_t kind;
	uint32_t summary_len;
	uint32_t body_len;
	uint32_t body_sum;
	uint32_t head_sum;
};

/* A CPU's events are in track 0; records that ktrace adds later are in other tracks. */
struct lane_id {
	uint16_t cpu;
	uint16_t track;
};

/* The summary of an events chunk: what can be known without decoding it. */
struct events_summary {
	struct lane_id lane;
	uint64_t first_ts;
	uint64_t last_ts;
	uint64_t before; /* events kept or lost in the lane's earlier chunks */
	uint64_t kept;
	uint64_t lost;
	struct bytes types; /* pairs of varints: a type's id and its number of records */
};

bool ktr_has_magic(struct bytes start);
void ktr_put_head(struct buf *out, const struct ktr_head *head);
/* True if the head was a byte or two from a sound one, which it now is. */
bool ktr_mend_head(uint8_t head[KTR_HEAD_SIZE]);
int ktr_parse_head(struct bytes start, struct ktr_head *head, struct error *err);

void chunk_put(struct buf *out, enum chunk_kind kind, struct bytes summary, struct bytes body);
/* False if these CHUNK_HEAD_SIZE bytes cannot begin a chunk. */
bool chunk_parse_head(const uint8_t *at, struct chunk_head *head);
/* at: the head and the summary after it. */
bool chunk_summary_is_sound(const uint8_t *at, const struct chunk_head *head);
bool chunk_body_is_sound(const uint8_t *body, const struct chunk_head *head);

static inline size_t chunk_size(const struct chunk_head *head)
{
	return (size_t)CHUNK_HEAD_SIZE + head->summary_len + head->body_len;
}

void events_summary_put(struct buf *out, const struct events_summary *summary);
bool events_summary_parse(struct bytes bytes, struct events_summary *summary);

/* Bodies begin with a varint length and a zstd frame that holds that many bytes. */
struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;
/* Ends a zstd block after each part, so that each gets entropy tables of its own. */
void chunk_compress(struct ZSTD_CCtx_s *zstd, const struct bytes *parts, size_t count,
		    struct buf *out);
/* Replaces out with the frame's content and moves body past the frame. */
bool chunk_decompress(struct ZSTD_DCtx_s *zstd, struct wire *body, struct buf *out);

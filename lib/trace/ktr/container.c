#include "lib/trace/ktr/container.h"

#include <xxhash.h>
#include <zstd.h>

#include "lib/base/cpus.h"

#define FILE_MAGIC "\x89KTR\r\n"
#define FILE_MAGIC_SIZE 6
/* Smaller parts share a block: tables of their own would cost more than they save. */
#define OWN_BLOCK_FROM 600

static uint32_t checksum(const void *data, size_t len, uint64_t seed)
{
	return XXH3_64bits_withSeed(data, len, seed);
}

bool ktr_has_magic(struct bytes start)
{
	return start.len && !memcmp(start.data, FILE_MAGIC, MIN(start.len, FILE_MAGIC_SIZE));
}

void ktr_put_head(struct buf *out, const struct ktr_head *head)
{
	size_t start = out->len;

	buf_put(out, FILE_MAGIC, FILE_MAGIC_SIZE);
	wire_put_le(out, 2, KTR_VERSION);
	wire_put_le(out, 1, head->long_size);
	wire_put_le(out, 1, head->big_endian);
	wire_put_le(out, 2, 0);
	wire_put_le(out, 4, checksum(out->data + start, 12, 0));
}

/* There are four heads, and their checksums keep them far apart, and from those of other versions.
 */
bool ktr_mend_head(uint8_t head[KTR_HEAD_SIZE])
{
	struct buf sound = {};
	bool mended = false;

	for (unsigned kind = 0; kind < 4 && !mended; kind++) {
		unsigned wrong = 0;

		sound.len = 0;
		ktr_put_head(&sound, &(struct ktr_head){ kind & 1 ? 4 : 8, kind & 2 });
		for (size_t i = 0; i < KTR_HEAD_SIZE; i++)
			wrong += head[i] != (uint8_t)sound.data[i];
		mended = wrong == 1 || wrong == 2;
	}
	if (mended)
		memcpy(head, sound.data, KTR_HEAD_SIZE);
	buf_free(&sound);
	return mended;
}

int ktr_parse_head(struct bytes start, struct ktr_head *head, struct error *err)
{
	const uint8_t *at = start.data;

	if (start.len < KTR_HEAD_SIZE)
		return fail(err, "is cut short in its first %d bytes and holds no events",
			    KTR_HEAD_SIZE);
	if (load_le(at + 12, 4) != checksum(at, 12, 0))
		return fail(err, "is damaged in its first %d bytes", KTR_HEAD_SIZE);
	if (load_le(at + 6, 2) != KTR_VERSION)
		return fail(err,
			    "is in format %u, from a newer ktrace; this one reads format %d, so "
			    "upgrade it",
			    (unsigned)load_le(at + 6, 2), KTR_VERSION);
	*head = (struct ktr_head){ at[8], at[9] };
	if (head->long_size != 4 && head->long_size != 8)
		return fail(err, "claims a word size of %u bytes", head->long_size);
	return 0;
}

static uint32_t head_checksum(const uint8_t *at, size_t summary_len)
{
	return checksum(at + CHUNK_HEAD_SIZE, summary_len, checksum(at, 16, 0));
}

void chunk_put(struct buf *out, enum chunk_kind kind, struct bytes summary, struct bytes body)
{
	size_t start = out->len;

	buf_put(out, CHUNK_MAGIC, CHUNK_MAGIC_SIZE);
	buf_putc(out, (char)kind);
	wire_put_le(out, 4, summary.len);
	wire_put_le(out, 4, body.len);
	wire_put_le(out, 4, checksum(body.data, body.len, 0));
	wire_put_le(out, 4, 0);
	buf_put(out, summary.data, summary.len);
	store_le(out->data + start + 16, 4,
		 head_checksum((uint8_t *)out->data + start, summary.len));
	buf_put(out, body.data, body.len);
}

bool chunk_parse_head(const uint8_t *at, struct chunk_head *head)
{
	*head = (struct chunk_head){ at[3], load_le(at + 4, 4), load_le(at + 8, 4),
				     load_le(at + 12, 4), load_le(at + 16, 4) };
	return !memcmp(at, CHUNK_MAGIC, CHUNK_MAGIC_SIZE) &&
	       head->summary_len <= CHUNK_SUMMARY_LIMIT && head->body_len <= CHUNK_BODY_LIMIT;
}

bool chunk_summary_is_sound(const uint8_t *at, const struct chunk_head *head)
{
	return head_checksum(at, head->summary_len) == head->head_sum;
}

bool chunk_body_is_sound(const uint8_t *body, const struct chunk_head *head)
{
	return checksum(body, head->body_len, 0) == head->body_sum;
}

void events_summary_put(struct buf *out, const struct events_summary *summary)
{
	wire_put_varint(out, summary->lane.cpu);
	wire_put_varint(out, summary->lane.track);
	wire_put_varint(out, summary->first_ts);
	wire_put_varint(out, summary->last_ts - summary->first_ts);
	wire_put_varint(out, summary->before);
	wire_put_varint(out, summary->kept);
	wire_put_varint(out, summary->lost);
	buf_put(out, summary->types.data, summary->types.len);
}

bool events_summary_parse(struct bytes bytes, struct events_summary *summary)
{
	struct wire in = wire_over(bytes);

	summary->lane.cpu = wire_bounded(&in, CPU_LIMIT - 1);
	summary->lane.track = wire_bounded(&in, UINT8_MAX);
	summary->first_ts = wire_varint(&in);
	summary->last_ts = summary->first_ts + wire_bounded(&in, UINT64_MAX - summary->first_ts);
	summary->before = wire_varint(&in);
	summary->kept = wire_bounded(&in, CHUNK_EVENT_LIMIT);
	summary->lost = wire_varint(&in);
	summary->types = wire_take(&in, wire_left(&in));
	return !in.bad;
}

static void compress_part(ZSTD_CCtx *zstd, struct bytes part, ZSTD_EndDirective how,
			  struct buf *out)
{
	ZSTD_inBuffer input = { part.data, part.len, 0 };
	size_t pending;

	do {
		size_t room = ZSTD_compressBound(part.len) + 4096;
		ZSTD_outBuffer output = { buf_reserve(out, room), room, 0 };

		pending = ZSTD_compressStream2(zstd, &output, &input, how);
		/* With room to write in, only an allocation can fail. */
		if (ZSTD_isError(pending))
			mem_check(nullptr);
		out->len += output.pos;
	} while (input.pos < input.size || (how != ZSTD_e_continue && pending));
}

void chunk_compress(ZSTD_CCtx *zstd, const struct bytes *parts, size_t count, struct buf *out)
{
	size_t total = 0;

	for (size_t i = 0; i < count; i++)
		total += parts[i].len;
	wire_put_varint(out, total);
	ZSTD_CCtx_setPledgedSrcSize(zstd, total);
	for (size_t i = 0; i + 1 < count; i++) {
		bool cut = parts[i].len >= OWN_BLOCK_FROM || parts[i + 1].len >= OWN_BLOCK_FROM;

		compress_part(zstd, parts[i], cut ? ZSTD_e_flush : ZSTD_e_continue, out);
	}
	compress_part(zstd, parts[count - 1], ZSTD_e_end, out);
}

bool chunk_decompress(ZSTD_DCtx *zstd, struct wire *body, struct buf *out)
{
	size_t len = wire_bounded(body, CHUNK_BODY_LIMIT);
	size_t frame_len = ZSTD_findFrameCompressedSize(body->at, wire_left(body));

	out->len = 0;
	if (body->bad || ZSTD_isError(frame_len))
		return false;

	struct bytes frame = wire_take(body, frame_len);

	/* The spare bytes let decoders copy in whole words. */
	if (ZSTD_decompressDCtx(zstd, buf_reserve(out, len + 64), len, frame.data, frame.len) !=
	    len)
		return false;
	out->len = len;
	return true;
}

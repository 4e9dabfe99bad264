/* A .ktr file, through any command that reads one. See ktr_input.h. */
#include <xxhash.h>
#include <zstd.h>

#include "lib/trace/ktr/container.h"
#include "tests/fuzz/commands.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/ktr_input.h"
#include "tests/fuzz/scramble.h"

static void put_chunk(struct buf *file, uint8_t kind, struct bytes summary, struct bytes content,
		      struct bytes bits)
{
	static ZSTD_CCtx *zstd;
	struct buf body = {};

	if (!zstd) {
		zstd = ZSTD_createCCtx();
		ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, -10);
	}
	if (content.len)
		chunk_compress(zstd, &content, 1, &body);
	buf_put(&body, bits.data, bits.len);
	chunk_put(file, kind, summary, buf_bytes(&body));
	buf_free(&body);
}

static void add_chunk(struct buf *file, struct buf *index, struct wire in)
{
	uint8_t kind = wire_byte(&in);
	struct bytes summary = take_until(&in, PART_END), content = take_until(&in, PART_END);

	if (kind == CHUNK_INDEX) {
		buf_put(index, content.data, content.len);
	} else if (kind) {
		buf_putc(index, (char)kind);
		wire_put_varint(index, file->len);
		wire_put_bytes(index, summary);
	}
	/* Kind 0 stands for bytes between chunks. */
	if (kind)
		put_chunk(file, kind, summary, content, wire_take(&in, wire_left(&in)));
	else
		buf_put(file, summary.data, summary.len);
}

static void add_index(struct buf *file, struct bytes index)
{
	uint8_t tail[TAIL_SUMMARY_SIZE];

	store_le(tail, 8, file->len);
	put_chunk(file, CHUNK_INDEX, (struct bytes){ (const uint8_t *)"", 1 }, index,
		  (struct bytes){});
	store_le(tail + 8, 8, file->len);
	chunk_put(file, CHUNK_TAIL, (struct bytes){ tail, sizeof(tail) }, (struct bytes){});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct wire in = wire_over((struct bytes){ data, size });
	uint8_t choice = wire_byte(&in), flags = wire_byte(&in);
	struct buf file = {}, index = {};

	ktr_put_head(&file,
		     &(struct ktr_head){ flags & INPUT_32_BIT ? 4 : 8, flags & INPUT_BIG_ENDIAN });
	while (wire_left(&in))
		add_chunk(&file, &index, wire_over(take_until(&in, CHUNK_END)));
	if (flags & INPUT_INDEXED)
		add_index(&file, buf_bytes(&index));
	scramble_with(flags & INPUT_SCRAMBLED ? XXH3_64bits(data, size) : 0);
	run_command_on(choice, buf_bytes(&file));
	buf_free(&file);
	buf_free(&index);
	return 0;
}

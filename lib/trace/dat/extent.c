#include "lib/trace/dat/extent.h"

#include "lib/base/io.h"

#define READ_AHEAD (64 << 10)

static size_t read_more(struct extent_reader *reader, struct buf *into, size_t size)
{
	uint64_t offset = reader->extent->offset + reader->consumed;
	ssize_t got =
		offset < reader->file->whole.len
			? io_read(reader->file->fd, buf_reserve(into, size), size, (off_t)offset)
			: 0;

	into->len = MAX(got, 0);
	reader->consumed += into->len;
	return into->len;
}

static enum extent_result next_plain(struct extent_reader *reader)
{
	uint64_t left = reader->extent->size - reader->consumed;

	if (left && read_more(reader, &reader->piece,
			      MIN(left, MAX(READ_AHEAD, reader->buffer->page_size))))
		return EXTENT_BYTES;
	reader->ended = true;
	return left ? EXTENT_DAMAGE : EXTENT_END;
}

static uint32_t read_word(struct extent_reader *reader, struct buf *room)
{
	room->len = 0;
	reader->ended |= read_more(reader, room, 4) != 4;
	return reader->ended ? 0 : load_number(room->data, 4, dat_swaps(reader->file));
}

static enum extent_result next_chunk(struct extent_reader *reader, struct buf *packed)
{
	if (!reader->consumed)
		reader->chunks_left = read_word(reader, packed);
	if (!reader->chunks_left--) {
		/* trace-cmd leaves the count of chunks out of the size. */
		bool is_whole = !reader->ended && reader->consumed >= reader->extent->size;

		reader->ended = true;
		return is_whole ? EXTENT_END : EXTENT_DAMAGE;
	}

	uint32_t packed_size = read_word(reader, packed), size = read_word(reader, packed);

	packed->len = 0;
	reader->ended |= !packed_size || packed_size > reader->chunk_limit ||
			 size > reader->chunk_limit || (*reader->barren += size) > BARREN_LIMIT ||
			 reader->consumed + packed_size - 4 > reader->extent->size ||
			 read_more(reader, packed, packed_size) != packed_size;
	return !reader->ended && dat_decompress(reader->file->compression, buf_bytes(packed), size,
						&reader->piece)
		       ? EXTENT_BYTES
		       : EXTENT_DAMAGE;
}

enum extent_result extent_read(struct extent_reader *reader, size_t most, struct bytes *out)
{
	while (reader->at == reader->piece.len) {
		struct buf packed = {};

		if (reader->ended)
			return EXTENT_END;
		reader->at = reader->piece.len = 0;
		reader->piece_offset = reader->extent->offset + reader->consumed;

		enum extent_result result = reader->buffer->is_compressed
						    ? next_chunk(reader, &packed)
						    : next_plain(reader);

		buf_free(&packed);
		if (result != EXTENT_BYTES)
			return result;
	}
	*out = (struct bytes){ (uint8_t *)reader->piece.data + reader->at,
			       MIN(most, reader->piece.len - reader->at) };
	reader->at += out->len;
	return EXTENT_BYTES;
}

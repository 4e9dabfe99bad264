/*
 * The input of the ktr target is a file with no lengths, checksums or compression, so that changes
 * reach the parsers behind them: a byte that picks the command, a byte of flags, then chunks. A
 * chunk is its kind, its summary, its content and the bits after that.
 */
#pragma once

#define CHUNK_END "\xc7\xc7\xc7K"
#define PART_END "\xc7\xc7\xc7P"

enum ktr_input_flag {
	INPUT_32_BIT = 1,
	INPUT_BIG_ENDIAN = 2,
	INPUT_INDEXED = 4,   /* an index and a tail are added */
	INPUT_SCRAMBLED = 8, /* see scramble.h */
};

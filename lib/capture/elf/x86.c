#include "lib/capture/elf/x86.h"

enum {
	EVEX = 0x62,
	LONG_VEX = 0xc4,
	SHORT_VEX = 0xc5
};
enum {
	MAP_0F = 1,
	MAP_0F38 = 2
};

#define BOTH_ARE_REGISTERS 0xc0
#define STEP_LIMIT 8

/* vmovd and vpxor, and the forms of vpbroadcast: how the C library's string functions begin. */
static bool only_fills_vector(unsigned map, uint8_t opcode)
{
	if (map == MAP_0F)
		return opcode == 0x6e || opcode == 0xef;
	return map == MAP_0F38 &&
	       (opcode == 0x58 || opcode == 0x59 || (opcode >= 0x78 && opcode <= 0x7c));
}

bool x86_step_past_vector_code(const struct binary *binary, uint64_t *address)
{
	if (binary->machine != EM_X86_64 && binary->machine != EM_386)
		return true;
	for (int steps = 0; steps < STEP_LIMIT; steps++) {
		uint8_t code[6] = {};

		binary_read(binary, *address, code, sizeof(code));
		if (code[0] != EVEX && code[0] != LONG_VEX && code[0] != SHORT_VEX)
			return true;

		unsigned prefix = code[0] == EVEX ? 4 : code[0] == LONG_VEX ? 3 : 2;
		unsigned map = code[0] == SHORT_VEX ? MAP_0F : code[1] & 7;

		if (!only_fills_vector(map, code[prefix]) || code[prefix + 1] < BOTH_ARE_REGISTERS)
			return false;
		*address += prefix + 2;
	}
	return false;
}

/*
 * Most changes to a chunk make it undecodable, so few would reach the views. This puts extreme
 * values into the fields and times of decoded events, as a file could have.
 */
#pragma once

#include <stdint.h>

/* For the files that are opened from now on; 0 leaves them alone. */
void scramble_with(uint64_t seed);

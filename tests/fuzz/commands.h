/* Runs one of ktrace's reading commands on a file, in this process. */
#pragma once

#include "lib/base/buf.h"

#define COMMAND_COUNT 40

/* choice picks the command; from 128, it reads the file as it would a pipe. */
void run_command_on(uint8_t choice, struct bytes file);

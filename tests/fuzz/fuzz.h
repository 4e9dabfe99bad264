/* What the libFuzzer targets share. */
#pragma once

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/base/wire.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) \
	((condition) ? (void)0 : (fprintf(stderr, "not true: %s\n", #condition), abort()))

/* The bytes before the next separator, or all that are left. */
static inline struct bytes take_until(struct wire *in, const char *separator)
{
	const uint8_t *end = wire_left(in)
				     ? memmem(in->at, wire_left(in), separator, strlen(separator))
				     : nullptr;
	struct bytes part = wire_take(in, end ? (size_t)(end - in->at) : wire_left(in));

	wire_take(in, end ? strlen(separator) : 0);
	return part;
}

/* The same as a string to free, with no spare room to hide an overrun. */
static inline char *take_text(struct wire *in, const char *separator)
{
	struct bytes part = take_until(in, separator);

	return mem_strndup(part.len ? (const char *)part.data : "", part.len);
}

static inline int memory_file(struct bytes content)
{
	int fd = memfd_create("input", 0);

	REQUIRE(fd >= 0 && !io_write(fd, content.data, content.len) && !lseek(fd, 0, SEEK_SET));
	return fd;
}

/* No control character but newlines and tabs, so that a terminal takes none of it for a command. */
static inline bool is_inert(struct bytes text)
{
	for (size_t i = 0; i < text.len; i++)
		if ((text.data[i] < ' ' && text.data[i] != '\n' && text.data[i] != '\t') ||
		    text.data[i] == 0x7f)
			return false;
	return true;
}

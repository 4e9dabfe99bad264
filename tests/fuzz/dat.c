/*
 * A byte that picks the command, then a trace.dat. The functions of child.h are replaced by ones
 * that work in this process, where the fuzzer sees what they reach and any crash.
 */
#include <sanitizer/lsan_interface.h>
#include <sys/mman.h>

#include "lib/base/io.h"
#include "lib/trace/dat/child.h"
#include "tests/fuzz/commands.h"
#include "tests/fuzz/fuzz.h"

static uint8_t block[CHILD_BLOCK_SIZE];
static struct buf *sent;

void child_send(struct child_output *output)
{
	wire_put_le(sent, 8, output->at - block);
	buf_put(sent, block, output->at - block);
	output->at = block;
}

void child_renew_time(void)
{
}

/* libtracecmd leaves pages mapped, and a process can have only 65,530 mappings. */
static void unmap_leftovers(void)
{
	char *maps = io_read_text("/proc/self/maps");

	for (char *rest = maps, *line; (line = strsep(&rest, "\n"));) {
		uintptr_t start = strtoul(line, &line, 16);

		if (strstr(line, "/memfd:trace.dat"))
			munmap((void *)start, strtoul(line + 1, nullptr, 16) - start);
	}
	free(maps);
}

int child_start(struct child *child, void (*run)(void *context, struct child_output *output),
		void *context, struct error *)
{
	struct child_output output = { .at = block, .end = block + sizeof(block) };
	struct buf all = {};

	sent = &all;
	/* libtracecmd leaks a little, which in a child is no matter. */
	__lsan_disable();
	run(context, &output);
	__lsan_enable();
	unmap_leftovers();
	child_send(&output);
	wire_put_le(&all, 8, 0);
	sent = nullptr;
	*child = (struct child){ .blocks = (uint8_t *)all.data };
	return 0;
}

bool child_receive(struct child *child, struct bytes *next)
{
	const uint8_t *at = child->blocks + child->received;

	*next = (struct bytes){ at + 8, load_le(at, 8) };
	child->received += next->len ? 8 + next->len : 0;
	return next->len;
}

void child_stop(struct child *child)
{
	free(child->blocks);
	*child = (struct child){};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* The views have the ktr target; these are the outputs, and info. */
	if (size)
		run_command_on(*data % 15 | (*data & 128), (struct bytes){ data + 1, size - 1 });
	return 0;
}

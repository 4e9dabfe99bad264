#include "lib/base/heap.h"

#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

/* Only what is touched of it takes memory. */
#define HUGE_PART (32 << 20)
/* Larger blocks are mapped by themselves, and so grow without a copy. */
#define LARGEST_BLOCK (6 << 20)

void heap_use_huge_pages(void)
{
	uintptr_t page = getpagesize();
	char *start = sbrk(0);

	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_THRESHOLD, LARGEST_BLOCK);
	mallopt(M_TOP_PAD, HUGE_PART);

	void *volatile grows_the_heap = malloc(LARGEST_BLOCK / 2);

	start -= (uintptr_t)start % page;
	madvise(start, (char *)sbrk(0) - start, MADV_HUGEPAGE);
	free(grows_the_heap);
}

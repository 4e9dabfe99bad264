#include "lib/trace/ktr/decoded.h"

static void release(struct loan *loan)
{
	struct decoded_chunk *chunk = container_of(loan, struct decoded_chunk, loan);

	vec_free(&chunk->rows);
	vec_free(&chunk->forms);
	vec_free(&chunk->names);
	buf_free(&chunk->records);
	free(chunk);
}

struct decoded_chunk *decoded_new(void)
{
	struct decoded_chunk *chunk = mem_new(struct decoded_chunk);

	chunk->loan.holders = 1;
	chunk->loan.release = release;
	return chunk;
}

size_t decoded_memory(const struct decoded_chunk *chunk)
{
	return sizeof(*chunk) + chunk->rows.cap * sizeof(struct decoded_row) +
	       chunk->forms.cap * sizeof(struct record_form) +
	       chunk->names.cap * sizeof(struct task_name) + chunk->records.cap;
}

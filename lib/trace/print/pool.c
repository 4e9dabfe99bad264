#include "lib/base/escape.h"
#include "lib/trace/print/expr.h"

#define TEXT_PADDING 32
#define BLOCK_COST 32

void *pool_zalloc(struct pool *pool, size_t size)
{
	pool->cost += BLOCK_COST + size;
	vec_push(&pool->blocks, mem_zalloc(1, size));
	return pool->blocks.items[pool->blocks.len - 1];
}

void escape_keeping_layout(struct buf *out, struct bytes text)
{
	size_t start = 0;

	for (size_t i = 0; i <= text.len && text.len; i++) {
		if (i < text.len && text.data[i] != '\n' && text.data[i] != '\t')
			continue;
		escape_terminal(out, (struct bytes){ text.data + start, i - start });
		if (i < text.len)
			buf_putc(out, text.data[i]);
		start = i + 1;
	}
}

const char *pool_text(struct pool *pool, struct bytes text)
{
	pool->scratch.len = 0;
	escape_keeping_layout(&pool->scratch, text);

	char *copy = pool_zalloc(pool, pool->scratch.len + TEXT_PADDING);

	return memcpy(copy, buf_string(&pool->scratch), pool->scratch.len);
}

const struct expr *pool_expr(struct pool *pool, const struct expr *expr)
{
	return expr ? memcpy(pool_zalloc(pool, sizeof(*expr)), expr, sizeof(*expr)) : nullptr;
}

void pool_free(struct pool *pool)
{
	vec_for_each(block, &pool->blocks)
		free(*block);
	vec_free(&pool->blocks);
	buf_free(&pool->scratch);
}

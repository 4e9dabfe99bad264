/* seeds FOLDER TRACE...: writes small inputs for the ktr, dat and print targets, under FOLDER. */
#include <fcntl.h>
#include <zstd.h>

#include "lib/trace/ktr/input.h"
#include "plugins/output.h"
#include "tests/fuzz/commands.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/ktr_input.h"

/* Enough for a wake-up or a call to begin and end, and few enough to run quickly. */
#define EXCERPT_EVENTS 150

static const char *folder;

struct excerpt {
	struct source source;
	struct source *inner;
	size_t left;
};

static void save(const char *target, struct bytes seed)
{
	static unsigned count;
	char *path = mem_printf("%s/%s/made-%u", folder, target, count++);
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);

	REQUIRE(fd >= 0 && !io_write(fd, seed.data, seed.len) && !close(fd));
	free(path);
}

static void save_format(const struct event *event)
{
	static struct strings saved;
	struct buf seed = {};

	if (strings_contain(&saved, event->type->full_name))
		return;
	strings_add(&saved, event->type->full_name);
	buf_printf(&seed, "%d%s", !strcmp(event->type->system, "ftrace"), event->type->text);
	buf_fill(&seed, 0, 2);
	buf_put(&seed, event->data, event->size);
	save("print", buf_bytes(&seed));
	buf_free(&seed);
}

static int read_excerpt(struct source *source, struct batch *batch, struct error *err)
{
	struct excerpt *self = container_of(source, struct excerpt, source);
	int more = self->left ? source_read_through(source, self->inner, batch, err) : 0;

	batch_for_each(event, batch)
		save_format(event);
	batch->len = MIN(batch->len, self->left);
	self->left -= batch->len;
	return more;
}

/* The first events of a trace, as a file in memory. */
static int write_excerpt(const char *path, const char *format, size_t events)
{
	struct error err;
	struct source *inner = mem_check(source_open(path, &(struct source_options){}, &err));
	struct excerpt excerpt = { *inner, inner, events };
	struct output_options options = { .fd = memory_file((struct bytes){}) };

	excerpt.source.read = read_excerpt;
	REQUIRE(!output_named(format, &err)->write(&excerpt.source, &options, &err));
	source_close(inner);
	return options.fd;
}

static void unpack(int fd, struct buf *seed)
{
	ZSTD_DCtx *zstd = ZSTD_createDCtx();
	struct buf content = {};
	struct ktr_input input;
	struct error err;

	REQUIRE(lseek(fd, KTR_HEAD_SIZE, SEEK_SET) > 0 && !ktr_input_open(&input, fd, &err));
	for (struct chunk chunk; ktr_input_next(&input, &chunk) && chunk.kind != CHUNK_INDEX;) {
		struct wire body = wire_over(chunk.body);

		content.len = 0;
		REQUIRE(!chunk.body.len || chunk_decompress(zstd, &body, &content));
		buf_putc(seed, (char)chunk.kind);
		buf_put(seed, chunk.summary.data, chunk.summary.len);
		buf_puts(seed, PART_END);
		buf_put(seed, content.data, content.len);
		buf_puts(seed, PART_END);
		buf_put(seed, body.at, wire_left(&body));
		buf_puts(seed, CHUNK_END);
	}
	ktr_input_close(&input);
	buf_free(&content);
	ZSTD_freeDCtx(zstd);
}

static void save_excerpts(const char *path)
{
	int ktr = write_excerpt(path, "ktr", EXCERPT_EVENTS), dat = write_excerpt(path, "dat", 20);
	struct buf seed = {};

	buf_fill(&seed, 0, 2);
	unpack(ktr, &seed);
	for (unsigned choice = 0; choice < COMMAND_COUNT; choice++) {
		seed.data[0] = (char)(choice + ((seed.len + choice) % 4 ? 0 : 128));
		seed.data[1] =
			(char)(INPUT_INDEXED | ((seed.len + choice) % 3 ? INPUT_SCRAMBLED : 0));
		save("ktr", buf_bytes(&seed));
	}
	seed.len = 1;
	seed.data[0] = (char)strlen(path);
	REQUIRE(!lseek(dat, 0, SEEK_SET) && !io_slurp(dat, &seed));
	save("dat", buf_bytes(&seed));
	buf_free(&seed);
	close(ktr);
	close(dat);
}

int main(int argc, char **argv)
{
	folder = argv[1];
	for (int i = 2; i < argc; i++)
		save_excerpts(argv[i]);
	return 0;
}

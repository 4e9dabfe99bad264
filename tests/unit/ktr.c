/* Any stream survives the file, and a cut or damaged file never passes for a whole one. */
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/trace/ktr/container.h"
#include "tests/support/stream.h"

#include "tests/support/unit.h"

struct feed {
	struct bytes file;
	int fd;
};

static void *write_all(void *context)
{
	struct feed *feed = context;

	io_write(feed->fd, feed->file.data, feed->file.len);
	close(feed->fd);
	return nullptr;
}

static bool (*wanted)(void *context, struct event_type *type);

/* Returns whether it was read as whole. */
static bool read_back(struct bytes file, bool piped, bool verify, struct buf *lines)
{
	int ends[2] = { -1, -1 };
	struct error err;
	pthread_t feeder;

	if (piped)
		assert_int_equal(pipe(ends), 0);
	else
		ends[1] = dup(ends[0] = memfd_create("copy", 0));

	struct feed feed = { file, ends[1] };

	pthread_create(&feeder, nullptr, write_all, &feed);
	if (!piped) {
		pthread_join(feeder, nullptr);
		lseek(ends[0], 0, SEEK_SET);
	}

	struct source *source =
		source_open_fd(ends[0], "it", &(struct source_options){ .verify = verify }, &err);

	lines->len = 0;
	if (source) {
		source->hints.wants = wanted;
		stream_describe(source, lines);
	}

	bool whole = source && !source_check(source, &err);

	source_close(source);
	close(ends[0]);
	if (piped)
		pthread_join(feeder, nullptr);
	buf_string(lines);
	return whole;
}

static void make(struct stream_shape shape, struct buf *file, struct buf *lines)
{
	struct source *source = stream_open(shape);
	int fd = stream_save(stream_open(shape));

	stream_describe(source, lines);
	source_close(source);
	assert_int_equal(io_slurp(fd, file), 0);
	close(fd);
}

static void any_stream_comes_back(void **)
{
	static const size_t sizes[] = { 0, 1, 2, 30, 500, 5000, 5000, 80000 };

	for (uint64_t seed = 0; seed < 3 * COUNT_OF(sizes); seed++) {
		struct stream_shape shape = { seed, sizes[seed % COUNT_OF(sizes)],
					      1 + seed * seed % 70, seed % 2 ? 4 : 8,
					      .big_endian = seed % 3 == 1 };
		struct buf file = {}, expected = {}, got = {};

		make(shape, &file, &expected);
		for (int piped = 0; piped < 2; piped++) {
			assert_true(read_back(buf_bytes(&file), piped, false, &got));
			assert_int_equal(got.len, expected.len);
			assert_true(!strcmp(got.data, expected.data));
		}
		buf_free(&file);
		buf_free(&expected);
		buf_free(&got);
	}
}

/* Every line of part is in whole, in the same order. */
static void assert_drawn_from(const char *part, const char *whole)
{
	for (size_t len; (len = strcspn(part, "\n")); part += len + 1) {
		while (*whole && strncmp(whole, part, len + 1) != 0)
			whole = strchr(whole, '\n') + 1;
		assert_true(*whole);
	}
}

static void a_cut_file_says_so_and_gives_only_true_events(void **)
{
	struct buf file = {}, expected = {}, got = {};
	uint64_t random = 1;

	make((struct stream_shape){ 7, 600, 8, .long_size = 8 }, &file, &expected);
	for (int round = 0; round < 1000; round++) {
		struct bytes cut = { (uint8_t *)file.data, random_next(&random) % file.len };

		assert_false(read_back(cut, round % 2, false, &got));
		assert_drawn_from(got.data, expected.data);
	}
	/* Only the index is missing. */
	assert_false(read_back((struct bytes){ (uint8_t *)file.data, file.len - 1 }, false, false,
			       &got));
	assert_string_equal(got.data, expected.data);
	buf_free(&file);
	buf_free(&expected);
	buf_free(&got);
}

static void a_flipped_byte_is_found_and_the_rest_is_read(void **)
{
	struct buf file = {}, expected = {}, got = {};
	uint64_t random = 2;

	make((struct stream_shape){ 8, 600, 8, .long_size = 8 }, &file, &expected);
	for (int round = 0; round < 1000; round++) {
		size_t at = random_next(&random) % file.len;
		char flip = (char)(1 + random_next(&random) % 255);
		bool piped = round % 3 == 1, verify = round % 3 == 2;

		file.data[at] ^= flip;
		if (read_back(buf_bytes(&file), piped, verify, &got)) {
			assert_false(piped || verify);
			assert_string_equal(got.data, expected.data);
		} else if (at >= KTR_HEAD_SIZE && !strstr(got.data, "unknown:")) {
			assert_drawn_from(got.data, expected.data);
			/* One of the eight CPUs is gone at most. */
			assert_true(got.len > expected.len * 3 / 4);
		}
		file.data[at] ^= flip;
	}
	buf_free(&file);
	buf_free(&expected);
	buf_free(&got);
}

/* Chunks this large are decoded ahead on other threads, or from a pipe in pieces. */
static const struct stream_shape long_stream = { 9, 200000, 2, .long_size = 8 };

static void damage_to_a_large_chunk_costs_only_that_chunk(void **)
{
	struct buf file = {}, expected = {}, got = {};

	make(long_stream, &file, &expected);
	for (int piped = 0; piped < 2; piped++) {
		assert_true(read_back(buf_bytes(&file), piped, false, &got));
		assert_true(!strcmp(got.data, expected.data));
	}
	for (size_t fifth = 1; fifth < 5; fifth++) {
		file.data[file.len * fifth / 5] ^= 1;
		assert_false(read_back(buf_bytes(&file), false, true, &got));
		assert_drawn_from(got.data, expected.data);
		assert_true(got.len > expected.len / 2);
		file.data[file.len * fifth / 5] ^= 1;
	}
	buf_free(&file);
	buf_free(&expected);
	buf_free(&got);
}

static void a_batch_outlives_later_reads_and_its_source(void **)
{
	int fd = stream_save(stream_open(long_stream));
	struct error err;
	struct source *source = source_open_fd(fd, "it", &(struct source_options){}, &err);
	struct batch *first = batch_new(), *later = batch_new();
	struct buf before = {}, after = {};

	assert_int_equal(source_read(source, first, &err), 1);
	assert_true(first->len > 0);
	batch_for_each(event, first)
		buf_put(&before, event->data, event->size);
	for (size_t count = 0; count < long_stream.events * 3 / 4; count += later->len)
		assert_int_equal(source_read(source, later, &err), 1);
	source_close(source);
	batch_for_each(event, first)
		buf_put(&after, event->data, event->size);
	assert_memory_equal(before.data, after.data, before.len);
	batch_free(first);
	batch_free(later);
	buf_free(&before);
	buf_free(&after);
	close(fd);
}

static bool is_rare(void *, struct event_type *type)
{
	return strcmp(type->name, "kind0") != 0;
}

/* Returns how many there are. */
static size_t flip_bodies(struct buf *file, enum chunk_kind kind)
{
	struct chunk_head head;
	size_t count = 0;

	for (size_t at = KTR_HEAD_SIZE; at < file->len; at += chunk_size(&head)) {
		assert_true(chunk_parse_head((uint8_t *)file->data + at, &head));
		file->data[at + chunk_size(&head) - 1] ^= (char)(head.kind == kind);
		count += head.kind == kind;
	}
	return count;
}

static void rare_types_come_from_their_copy_or_else_from_the_chunk(void **)
{
	struct buf file = {}, all = {}, expected = {}, got = {};
	struct strings lines = {};

	make((struct stream_shape){ 10, 200000, 2, 8, .is_skewed = true }, &file, &all);
	assert_true(read_back(buf_bytes(&file), true, false, &got));
	assert_true(!strcmp(got.data, all.data));
	strings_split(&lines, all.data, "\n");
	vec_for_each(line, &lines)
		if (!strstr(*line, "test:kind0"))
			buf_printf(&expected, "%s\n", *line);
	assert_non_null(strstr(buf_string(&expected), "test:kind3"));
	for (const char *kind = "ER"; *kind; kind++) {
		assert_int_equal(flip_bodies(&file, *kind), 4);
		wanted = is_rare;
		assert_true(read_back(buf_bytes(&file), false, false, &got));
		assert_string_equal(got.data, expected.data);
		wanted = nullptr;
		assert_false(read_back(buf_bytes(&file), false, true, &got));
		flip_bodies(&file, *kind);
	}
	strings_free(&lines);
	buf_free(&file);
	buf_free(&all);
	buf_free(&expected);
	buf_free(&got);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_stream_comes_back),
		cmocka_unit_test(a_cut_file_says_so_and_gives_only_true_events),
		cmocka_unit_test(a_flipped_byte_is_found_and_the_rest_is_read),
		cmocka_unit_test(damage_to_a_large_chunk_costs_only_that_chunk),
		cmocka_unit_test(a_batch_outlives_later_reads_and_its_source),
		cmocka_unit_test(rare_types_come_from_their_copy_or_else_from_the_chunk),
	};

	signal(SIGPIPE, SIG_IGN);
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

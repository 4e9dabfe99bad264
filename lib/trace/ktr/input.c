#include "lib/trace/ktr/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/io.h"

#define READ_AHEAD 4096
/* A sound file is read twice at most. */
#define CHECKS_PER_BYTE 4
#define CHECKED_IN_ANY_FILE (64 << 20)

int ktr_input_open(struct ktr_input *input, int fd, struct error *err)
{
	struct stat status;

	*input = (struct ktr_input){ .position = KTR_HEAD_SIZE, .window_at = KTR_HEAD_SIZE };
	input->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (input->fd < 0 || fstat(fd, &status))
		return fail_errno(err, "cannot be read");
	input->seekable = S_ISREG(status.st_mode) && lseek(fd, 0, SEEK_CUR) == KTR_HEAD_SIZE;
	input->size = status.st_size;
	return 0;
}

void ktr_input_close(struct ktr_input *input)
{
	io_close(&input->fd);
	buf_free(&input->window);
}

/* The len bytes at offset, or NULL past the end. A pipe's offsets never go back. */
static const uint8_t *peek(struct ktr_input *input, uint64_t offset, size_t len)
{
	struct buf *window = &input->window;

	if (input->seekable && (offset > input->size || len > input->size - offset))
		return nullptr;
	if (offset < input->window_at || offset - input->window_at > window->len) {
		input->window_at = offset;
		window->len = 0;
	}

	size_t skip = offset - input->window_at;

	if (len > window->len - skip) {
		/* A pipe is not read ahead: the writer may have nothing more for a while. */
		size_t more = len - (window->len - skip) + (input->seekable ? READ_AHEAD : 0);

		if (skip)
			memmove(window->data, window->data + skip, window->len - skip);
		window->len -= skip;
		input->window_at = offset;
		skip = 0;

		ssize_t got = io_read(input->fd, buf_reserve(window, more), more,
				      input->seekable ? (off_t)(offset + window->len) : -1);

		if (got < 0)
			input->read_error = errno;
		window->len += MAX(got, 0);
		if (window->len < len)
			return nullptr;
	}
	return (const uint8_t *)window->data + skip;
}

bool ktr_input_is_tangled(const struct ktr_input *input)
{
	return input->checked >
	       CHECKED_IN_ANY_FILE + CHECKS_PER_BYTE * MAX(input->size, input->position);
}

enum found {
	FOUND_CHUNK,
	FOUND_JUNK,
	FOUND_END,
};

static enum found look(struct ktr_input *input, uint64_t offset, struct chunk *chunk)
{
	const uint8_t *at = peek(input, offset, CHUNK_HEAD_SIZE);
	struct chunk_head head;

	if (!at || ktr_input_is_tangled(input))
		return FOUND_END;
	if (!chunk_parse_head(at, &head))
		return FOUND_JUNK;
	input->checked += head.summary_len;
	at = peek(input, offset, CHUNK_HEAD_SIZE + head.summary_len);
	if (!at || !chunk_summary_is_sound(at, &head))
		return FOUND_JUNK;
	at = peek(input, offset, chunk_size(&head));
	if (!at)
		return FOUND_END;
	*chunk = (struct chunk){
		.kind = head.kind,
		.offset = offset,
		.summary = { at + CHUNK_HEAD_SIZE, head.summary_len },
		.body = { at + CHUNK_HEAD_SIZE + head.summary_len, head.body_len },
	};
	input->checked += head.body_len;
	chunk->body_is_sound = chunk_body_is_sound(chunk->body.data, &head);
	return FOUND_CHUNK;
}

bool ktr_input_at(struct ktr_input *input, uint64_t offset, struct chunk *chunk)
{
	return look(input, offset, chunk) == FOUND_CHUNK;
}

bool ktr_input_next(struct ktr_input *input, struct chunk *chunk)
{
	enum found found;

	while ((found = look(input, input->position, chunk)) == FOUND_JUNK)
		input->position++;
	if (input->read_error || found == FOUND_END)
		return false;
	input->position += CHUNK_HEAD_SIZE + chunk->summary.len + chunk->body.len;
	return true;
}

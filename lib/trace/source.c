#include "lib/trace/source.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/trace/dat/reader.h"
#include "lib/trace/instances.h"
#include "lib/trace/ktr/container.h"
#include "lib/trace/ktr/reader.h"

#define DAMAGE_SHOWN 5

void source_init(struct source *source)
{
	source->hints.to = UINT64_MAX;
}

static int check_budget(const struct source *source, const char *subject, struct error *err)
{
	vec_for_each(trace, &source->traces)
		if (!trace_spend(*trace, 0))
			return fail(
				err,
				"%sis past the limits: its formats, symbols and names need more "
				"than %d MB, or its parts overlap; no real trace is like that",
				subject, TRACE_BUDGET >> 20);
	return 0;
}

static int open_input(const char *path, struct error *err)
{
	bool is_stdin = !strcmp(path, "-");

	if (is_stdin && isatty(STDIN_FILENO))
		return fail(err, "standard input is a terminal; pipe a trace in, or name a file");

	int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
			  : open(path, O_RDONLY | O_CLOEXEC);

	if (fd >= 0)
		return fd;
	error_format_errno(err, "cannot open %s", path);
	if (err->code == ENOENT)
		error_append(err, "; name the trace with -i, or make one with 'ktrace record'");
	else if (err->code == EACCES)
		error_append(err, "; a trace is readable only by the user who recorded it");
	return -1;
}

struct source *source_open_fd(int fd, const char *name, const struct source_options *options,
			      struct error *err)
{
	uint8_t head[KTR_HEAD_SIZE];
	ssize_t len = io_read(fd, head, sizeof(head), -1);
	struct bytes start = { head, MAX(len, 0) };
	bool mended = len == sizeof(head) && ktr_mend_head(head);
	struct source *source = nullptr;

	if (len < 0)
		error_format_errno(err, "cannot be read");
	else if (len == 0)
		error_format(err, "is empty; the recording did not start");
	else if (ktr_has_magic(start))
		source = ktr_source_open(fd, start, options, err);
	else if (dat_has_magic(start))
		source = dat_source_open(fd, start, options, err);
	else
		error_format(err,
			     "is not a trace; ktrace reads .ktr files and trace-cmd's trace.dat");
	if (source && mended)
		source_damage(source, "its first %d bytes are damaged", KTR_HEAD_SIZE);
	if (source)
		source = instances_split(source);
	if (source && !check_budget(source, "", err))
		return source;
	source_close(source);
	error_prefix(err, "%s ", name);
	return nullptr;
}

struct source *source_open(const char *path, const struct source_options *options,
			   struct error *err)
{
	int fd = open_input(path, err);
	const char *name = strcmp(path, "-") ? path : "standard input";
	struct source *source = fd < 0 ? nullptr : source_open_fd(fd, name, options, err);

	io_close(&fd);
	return source;
}

void source_close(struct source *source)
{
	if (source)
		source->close(source);
}

int source_read(struct source *source, struct batch *batch, struct error *err)
{
	batch_clear(batch);

	int more = source->read(source, batch, err);

	return more > 0 && check_budget(source, "the trace ", err) ? -1 : more;
}

int source_each(struct source *source, take_batch_fn *take, void *context, struct error *err)
{
	struct batch *batch = batch_new();
	int more;

	while ((more = source_read(source, batch, err)) > 0 && !(more = take(context, batch, err)))
		continue;
	batch_free(batch);
	return more;
}

int source_read_through(struct source *outer, struct source *inner, struct batch *batch,
			struct error *err)
{
	int more = inner->read(inner, batch, err);

	outer->settled = inner->settled;
	outer->end = inner->end;
	outer->bytes = inner->bytes;
	if (outer->damage_count != inner->damage_count) {
		outer->damage_count = inner->damage_count;
		outer->damage = inner->damage;
	}
	return more;
}

void source_damage(struct source *source, const char *format, ...)
{
	char text[300];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (source->damage_count++ < DAMAGE_SHOWN)
		error_append(&source->damage, "\n  %s", text);
}

int source_check(const struct source *source, struct error *err)
{
	if (check_budget(source, "the trace ", err))
		return -1;
	if (!source->damage_count)
		return 0;
	error_format(err, "the trace is not whole; all that is sound was read:%s",
		     source->damage.text);
	if (source->damage_count > DAMAGE_SHOWN)
		error_append(err, "\n  and %u more places", source->damage_count - DAMAGE_SHOWN);
	return -1;
}

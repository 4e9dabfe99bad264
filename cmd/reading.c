#include "cmd/reading.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "lib/base/heap.h"
#include "lib/base/io.h"
#include "lib/trace/moment.h"

/* Bytes. It needs less memory than one huge page. */
#define SMALL_TRACE (32 << 10)
#define IN_SELECTION(field) offsetof(struct reading_options, selection.field)

static int add_rule(void *target, const char *text, struct error *err)
{
	return selection_add(target, text, err);
}

static int set_moment(void *target, const char *text, struct error *err)
{
	struct moment moment;

	return moment_parse(text, nullptr, &moment, err) ? -1 : option_text(target, text, err);
}

static int set_window(void *target, const char *text, struct error *err)
{
	uint64_t ns;

	return option_duration(&ns, text, err) ? -1 : option_text(target, text, err);
}

/* As in trace-cmd, an offset after -i is for that file. */
static int add_offset(void *target, const char *text, struct error *err)
{
	struct reading_options *options = target;
	const struct strings *files = &options->files;

	return timeline_add_offset(&options->timeline, text,
				   files->len ? files->items[files->len - 1] : nullptr, err);
}

const struct option_row input_options[] = {
	{ 'i', "input", "FILE", "the trace to read; - is standard input", option_strings,
	  offsetof(struct reading_options, files) },
	{},
};

const struct option_row time_range_options[] = {
	{ 0, "from", "TIME", "from this trace time (8123.45), offset (+2s) or wall time (15:04:05)",
	  set_moment, IN_SELECTION(from) },
	{ 0, "to", "TIME", "up to this one", set_moment, IN_SELECTION(to) },
	{ 0, "around", "TIME", "only near this one, such as a log line's", set_moment,
	  IN_SELECTION(around) },
	{ 0, "window", "LENGTH", "how far before and after it (" DEFAULT_WINDOW ")", set_window,
	  IN_SELECTION(window) },
	{ 0, "offset", "FILE=TIME", "add this to the times of a file, log or host: b.ktr=-1.5ms",
	  add_offset, 0 },
	{},
};

const struct option_row selection_options[] = {
	{ 'e', "event", "EVENT", "system:event, an event, a system or a glob", add_rule,
	  offsetof(struct reading_options, selection) },
	{ 'F', "filter", "FILTER", "'EVENT: FILTER' or 'FILTER', in the kernel's language",
	  add_rule, offsetof(struct reading_options, selection) },
	{ 'v', "exclude", nullptr, "leave out what the -e and -F that follow match", option_flag,
	  IN_SELECTION(excluding) },
	{ 'p', "pid", "PID,...", "only these processes or threads", option_pids,
	  IN_SELECTION(pids) },
	{ 0, "cpu", "LIST", "only these CPUs, such as 0,2-3", option_cpu_list, IN_SELECTION(cpus) },
	{ 0, "log", "FILE", "put this log's lines between the events, by their timestamps",
	  option_strings, offsetof(struct reading_options, timeline.logs) },
	{},
};

static const char *default_trace(void)
{
	return access(DEFAULT_TRACE, F_OK) && !access("trace.dat", F_OK) ? "trace.dat"
									 : DEFAULT_TRACE;
}

static void read_on(int)
{
}

void reading_prepare(const struct source *source)
{
	if (!source->streaming && source->bytes > SMALL_TRACE)
		heap_use_huge_pages();
}

struct source *reading_open(struct reading_options *options, const struct strings *operands,
			    const struct source_options *how, struct error *err)
{
	for (size_t i = 0; operands && i < operands->len; i++)
		strings_add(&options->files, operands->items[i]);
	if (!options->files.len)
		strings_add(&options->files, default_trace());

	struct source *source =
		timeline_open(&options->timeline, &options->files, &options->selection, how, err);

	if (source)
		reading_prepare(source);
	/* Ctrl-C reaches the recorder before the pipe too, which then sends the rest. A second one
	 * kills. */
	if (source && source->streaming)
		sigaction(SIGINT,
			  &(struct sigaction){ .sa_handler = read_on,
					       .sa_flags = SA_RESTART | SA_RESETHAND },
			  nullptr);
	return source;
}

int reading_finish(struct source *source, int result, struct error *err)
{
	if (!result)
		result = source_check(source, err);
	source_close(source);
	return result;
}

bool reading_starts_as(const char *path, bool (*has_magic)(struct bytes start))
{
	uint8_t head[32];
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	ssize_t len = io_read(fd, head, sizeof(head), 0);

	io_close(&fd);
	return len > 0 && has_magic((struct bytes){ head, len });
}

void reading_free(struct reading_options *options)
{
	strings_free(&options->files);
	selection_free(&options->selection);
	timeline_free(&options->timeline);
}

#include "cmd/messages.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "lib/base/escape.h"
#include "lib/base/io.h"
#include "lib/base/wrap.h"

#define CLEAR_LINE "\r\033[K"
#define PREFIX "ktrace: "
#define USUAL_COLUMNS 80

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
	char text[256];
	bool shown;
	bool held_back; /* a result has the terminal's last line, or may have */
} progress;

/* 0 if standard error is no terminal. */
static size_t terminal_columns(void)
{
	struct winsize window;

	if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window))
		return 0;
	return window.ws_col ? window.ws_col : USUAL_COLUMNS;
}

static void hide_progress(void)
{
	if (progress.shown)
		io_write(STDERR_FILENO, CLEAR_LINE, strlen(CLEAR_LINE));
	progress.shown = false;
}

static void show_progress(void)
{
	size_t columns = *progress.text && !progress.held_back ? terminal_columns() : 0;

	progress.shown = columns;
	/* A line that wraps cannot be taken back. */
	if (columns)
		io_write(STDERR_FILENO, progress.text, strnlen(progress.text, columns - 1));
}

void message_print(const char *text)
{
	struct margins margins = { MIN(terminal_columns(), PAGE_WIDTH), 0, strlen(PREFIX) };
	char *whole = mem_printf(PREFIX "%s", text);
	struct buf out = {};

	for (char *rest = whole, *line; (line = strsep(&rest, "\n"));) {
		if (margins.width && *line && *line != ' ') {
			wrap_put(&out, bytes_of(line), margins);
		} else {
			escape_terminal(&out, bytes_of(line));
			buf_putc(&out, '\n');
		}
	}
	pthread_mutex_lock(&lock);
	hide_progress();
	io_write(STDERR_FILENO, out.data, out.len);
	show_progress();
	pthread_mutex_unlock(&lock);
	buf_free(&out);
	free(whole);
}

void message_progress(const char *text)
{
	pthread_mutex_lock(&lock);
	hide_progress();
	snprintf(progress.text, sizeof(progress.text), "%s", text ? text : "");
	show_progress();
	pthread_mutex_unlock(&lock);
}

static void hold_progress_back(bool held_back)
{
	pthread_mutex_lock(&lock);
	hide_progress();
	progress.held_back = held_back;
	show_progress();
	pthread_mutex_unlock(&lock);
}

int message_write_result(const void *data, size_t len)
{
	if (!len)
		return 0;
	hold_progress_back(true);
	if (io_write(STDOUT_FILENO, data, len))
		return -1;
	/* The reader of a pipe can write to the terminal at any time. */
	if (isatty(STDOUT_FILENO) ? ((const char *)data)[len - 1] == '\n'
				  : lseek(STDOUT_FILENO, 0, SEEK_CUR) >= 0)
		hold_progress_back(false);
	return 0;
}

/* Failures travel up as values; notes go to whoever cmd/ chose. Nothing here prints. */
#pragma once

#define PRINTF_LIKE(at) [[gnu::format(printf, (at), (at) + 1)]]

struct error {
	bool usage; /* the command line is at fault, not the machine or the file */
	int code;   /* errno, if a system call failed */
	char text[2048];
};

PRINTF_LIKE(2) void error_format(struct error *err, const char *format, ...);
PRINTF_LIKE(2) void error_format_errno(struct error *err, const char *format, ...);
PRINTF_LIKE(2) void error_append(struct error *err, const char *format, ...);
PRINTF_LIKE(2) void error_prefix(struct error *err, const char *format, ...);

/* Each sets the error and is -1, for "return fail(err, ...)". fail_errno adds strerror(errno). */
#define fail(err, ...) (error_format((err), __VA_ARGS__), -1)
#define fail_errno(err, ...) (error_format_errno((err), __VA_ARGS__), -1)
#define fail_usage(err, ...) (error_format((err), __VA_ARGS__), (err)->usage = true, -1)

/* Something the user should know that does not stop the run. */
PRINTF_LIKE(1) void note(const char *format, ...);
void note_set_handler(void (*handler)(const char *text));

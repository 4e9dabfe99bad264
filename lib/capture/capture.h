/* One recording, from set-up to tear-down. */
#pragma once

#include "lib/capture/spec.h"

struct capture_progress {
	uint64_t elapsed; /* nanoseconds */
	uint64_t kept;
	uint64_t lost;
	uint64_t bytes;
};

struct capture_result {
	bool started;
	struct capture_progress totals;
	uint64_t buffer_bytes; /* per CPU */
	int command_status;
	bool moved_old_file;
	bool lost_uncounted;	/* besides totals.lost */
	struct strings remarks; /* lines for the closing summary */
};

struct capture_calls {
	void (*started)(void *context);
	/* Several times a second, from another thread; and with NULL when tracing has stopped. */
	void (*progress)(void *context, const struct capture_progress *progress);
	void *context;
};

/*
 * Checks the spec, sets the kernel up, creates the file and starts tracing. Call it before there
 * are threads. It takes over SIGINT, SIGTERM and SIGHUP until capture_close.
 */
struct capture *capture_start(const struct capture_spec *spec, const struct capture_calls *calls,
			      struct error *err);
/* With spec->live: a pipe that gives the recording as a .ktr stream. It stays the capture's. */
int capture_live_fd(const struct capture *capture);
/* Ends the recording early. Any thread may call it. */
void capture_request_stop(struct capture *capture);
/* Waits for the end, puts the kernel back as it was and frees the capture. Free result->remarks. */
int capture_close(struct capture *capture, struct capture_result *result, struct error *err);

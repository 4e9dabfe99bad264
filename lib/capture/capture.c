#include "lib/capture/session.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/base/units.h"

#define LIVE_PIPE_SIZE (1 << 20)

/* They are blocked from the start, so that none can end the run with the kernel half changed. */
int capture_take_over_signals(struct capture *capture, struct error *err)
{
	struct sigaction hang_up;
	sigset_t handled;

	sigemptyset(&handled);
	sigaddset(&handled, SIGINT);
	sigaddset(&handled, SIGTERM);
	sigaddset(&handled, SIGCHLD);
	if (capture->spec->flight.on)
		sigaddset(&handled, SIGUSR1);
	if (sigaction(SIGHUP, nullptr, &hang_up) || hang_up.sa_handler != SIG_IGN)
		sigaddset(&handled, SIGHUP);
	signal(SIGCHLD, SIG_DFL);
	capture->signal_fd = signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK);
	capture->notify_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	/* A closed pipe or a size limit is then an error of the write. */
	sigaddset(&handled, SIGPIPE);
	sigaddset(&handled, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &handled, &capture->old_signal_mask);
	return capture->signal_fd < 0 || capture->notify_fd < 0
		       ? fail_errno(err, "cannot watch for signals")
		       : 0;
}

/* Each CPU takes four descriptors. */
static void raise_file_limit(struct capture *capture)
{
	getrlimit(RLIMIT_NOFILE, &capture->old_file_limit);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ capture->old_file_limit.rlim_max,
						   capture->old_file_limit.rlim_max });
}

static int start_streaming(struct capture *capture, struct error *err)
{
	if (capture->spec->live) {
		if (pipe2(capture->live_pipe, O_CLOEXEC))
			return fail_errno(err, "cannot make a pipe");
		fcntl(capture->live_pipe[1], F_SETPIPE_SZ, LIVE_PIPE_SIZE);
	}
	if (capture_begin_file(capture, err))
		return -1;
	drain_start(capture->drain, capture->writer, capture->start.ts, capture->notify_fd);
	return 0;
}

static int switch_on(struct capture *capture, struct error *err)
{
	const struct capture_spec *spec = capture->spec;

	if (capture->failed) {
		*err = capture->failure;
		capture->failed = false;
		return -1;
	}
	if (!spec->flight.stays && tasks_tether(capture->tasks, err))
		return -1;
	capture_describe(capture);
	capture->enabled_size = emptied_measure(capture);
	capture->start = trace_clock_pair(&capture->clock);
	if (!spec->flight.on && start_streaming(capture, err))
		return -1;
	capture->started_at = clock_ns(CLOCK_MONOTONIC);
	if (!spec->scope.command && io_write(capture->switch_fd, "1", 1))
		return fail_errno(err, "cannot start tracing");
	if (capture->calls.started)
		capture->calls.started(capture->calls.context);
	if (spec->command && command_release(&capture->command, err))
		return -1;
	outfile_keep(&capture->output);
	capture->result.started = true;
	capture->result.moved_old_file = capture->output.moved_old;
	return 0;
}

struct capture *capture_new(const struct capture_spec *spec)
{
	struct capture *capture = mem_new(struct capture);

	capture->spec = spec;
	capture->closing_meta = mem_check(json_object());
	capture->switch_fd = capture->tether_fd = capture->output.fd = capture->command.channel =
		-1;
	capture->live_pipe[0] = capture->live_pipe[1] = -1;
	sem_init(&capture->watcher_ready, 0, 0);
	sem_init(&capture->watcher_go, 0, 0);
	capture->signal_fd = capture->notify_fd = capture->wall_step_fd = -1;
	capture->ending.done_fd = capture->ending.give_up_fd = -1;
	raise_file_limit(capture);
	return capture;
}

struct capture *capture_start(const struct capture_spec *spec, const struct capture_calls *calls,
			      struct error *err)
{
	struct capture *capture = capture_new(spec);
	struct capture_result result;
	struct error left_behind;

	capture->calls = *calls;

	bool failed = capture_take_over_signals(capture, err) || capture_set_up(capture, err) ||
		      switch_on(capture, err);

	sem_post(&capture->watcher_go);
	if (!failed)
		return capture;
	if (capture_close(capture, &result, &left_behind))
		error_append(err, "\nalso, %s", left_behind.text);
	strings_free(&result.remarks);
	return nullptr;
}

int capture_live_fd(const struct capture *capture)
{
	return capture->live_pipe[0];
}

void capture_request_stop(struct capture *capture)
{
	ending_now(capture, "request");
}

uint64_t capture_elapsed(const struct capture *capture)
{
	return clock_ns(CLOCK_MONOTONIC) - capture->started_at;
}

/* The recorder must be able to finish its file even if the view has stopped reading. */
static void empty_live_pipe(struct capture *capture)
{
	char unread[16384];

	while (capture->result.started && capture->live_pipe[0] >= 0 &&
	       read(capture->live_pipe[0], unread, sizeof(unread)) > 0)
		continue;
}

/* Signals that came too late to end the capture are dropped, so that its summary is printed. */
static void give_back_signals(struct capture *capture)
{
	sigset_t pending;

	sigfillset(&pending);
	while (sigtimedwait(&pending, nullptr, &(struct timespec){}) > 0)
		continue;
	sigprocmask(SIG_SETMASK, &capture->old_signal_mask, nullptr);
	io_close(&capture->signal_fd);
	io_close(&capture->notify_fd);
}

void capture_keep_failure(struct capture *capture, int result, const struct error *err)
{
	if (result && !capture->failed)
		capture->failure = *err;
	capture->failed |= result;
}

int capture_close(struct capture *capture, struct capture_result *result, struct error *err)
{
	empty_live_pipe(capture);
	if (capture->watcher_tid)
		pthread_join(capture->watcher, nullptr);
	ending_close(&capture->ending);
	io_close(&capture->wall_step_fd);
	if (capture->spec->flight.stays && capture->result.started && !capture->failed)
		capture_keep_failure(capture, kept_leave(capture, err), err);
	if (capture->switch_fd >= 0)
		io_write(capture->switch_fd, "0", 1);
	drain_close(capture->drain);
	command_end(&capture->command);
	parts_release(capture);
	tasks_close(capture->tasks);
	io_close(&capture->switch_fd);
	io_close(&capture->tether_fd);
	instance_free(capture->instance);
	if (capture->result.started)
		capture_keep_failure(capture, outfile_close(&capture->output, err), err);
	else
		outfile_discard(&capture->output);
	capture_keep_failure(capture, undo_close(capture->undo, err), err);
	give_back_signals(capture);

	bool failed = capture->failed;

	*err = capture->failure;
	*result = capture->result;
	result->command_status = capture->command.status;
	io_close(&capture->live_pipe[0]);
	io_close(&capture->live_pipe[1]);
	ktr_writer_free(capture->writer);
	trace_free(capture->trace);
	json_decref(capture->closing_meta);
	scope_free(&capture->scope);
	vec_free(&capture->own_pids);
	vec_free(&capture->wall_steps);
	strings_free(&capture->saved_files);
	free(capture);
	return failed ? -1 : 0;
}

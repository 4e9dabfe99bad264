#include "lib/capture/ending.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/base/units.h"
#include "lib/capture/session.h"

/* From a signal: when a stalled reader is told of, and when it is given up on. */
#define STALL_NOTICE_NS (2 * NS_PER_S)
#define STALL_LIMIT_NS (30 * NS_PER_S)
#define STALL_CHECK_NS (NS_PER_S / 2)
#define NEVER UINT64_MAX

/* Times count from the start of tracing. */
struct vigil {
	struct capture *capture;
	uint64_t signalled_at;
	bool stall_noticed;
};

void ending_now(struct capture *capture, const char *reason)
{
	struct ending *ending = &capture->ending;

	pthread_mutex_lock(&ending->lock);
	if (!ending->reason) {
		if (!capture->spec->flight.on && io_write(capture->switch_fd, "0", 1))
			ending->switch_errno = errno;
		ending->ts = trace_clock_now(&capture->clock);
		ending->elapsed = capture_elapsed(capture);
		ending->reason = reason;
	}
	pthread_mutex_unlock(&ending->lock);
	eventfd_write(capture->notify_fd, 1);
}

static void take_signals(struct vigil *vigil)
{
	struct capture *capture = vigil->capture;
	struct signalfd_siginfo signal;

	while (read(capture->signal_fd, &signal, sizeof(signal)) == sizeof(signal)) {
		if (signal.ssi_signo == SIGUSR1) {
			capture->ending.save_asked = true;
			eventfd_write(capture->notify_fd, 1);
		} else if (signal.ssi_signo != SIGCHLD) {
			ending_now(capture, "signal");
			vigil->signalled_at = MIN(vigil->signalled_at, capture_elapsed(capture));
			if (vigil->stall_noticed)
				eventfd_write(capture->ending.give_up_fd, 1);
		}
	}
	/* Ctrl-C reaches the command too, and its death by that is no failure to report. */
	if (!capture->ending.reason && capture->spec->command &&
	    command_has_exited(&capture->command))
		ending_now(capture, "command exited");
}

static bool takes_output(int fd)
{
	return io_poll(&(struct pollfd){ fd, POLLOUT, 0 }, 1, 0) != 0;
}

/* Whoever sent a signal wants an end, even if the pipe's reader has stalled. */
static void follow_stall(struct vigil *vigil, uint64_t waited)
{
	const struct capture *capture = vigil->capture;

	if (waited >= STALL_LIMIT_NS)
		eventfd_write(capture->ending.give_up_fd, 1);
	if (waited < STALL_NOTICE_NS || vigil->stall_noticed || capture->spec->flight.on ||
	    capture->output.fd < 0 || takes_output(capture->output.fd))
		return;
	vigil->stall_noticed = true;
	if (takes_output(STDERR_FILENO))
		note("tracing has stopped, and the output's reader has %s to take the rest; "
		     "another signal gives up now",
		     human_duration(STALL_LIMIT_NS).text);
}

/* Does what is due, and returns how long it is until more can be. */
static uint64_t follow_time(struct vigil *vigil)
{
	struct capture *capture = vigil->capture;
	uint64_t elapsed = capture_elapsed(capture), duration = capture->spec->duration;

	if (vigil->signalled_at != NEVER) {
		follow_stall(vigil, elapsed - vigil->signalled_at);
		return STALL_CHECK_NS;
	}
	if (duration && elapsed >= duration)
		ending_now(capture, "duration");
	return duration > elapsed ? duration - elapsed : NEVER;
}

static void *run(void *context)
{
	struct vigil vigil = { .capture = context, .signalled_at = NEVER };
	struct ending *ending = &vigil.capture->ending;
	struct pollfd polls[] = { { ending->done_fd, POLLIN, 0 },
				  { vigil.capture->signal_fd, POLLIN, 0 } };

	ending->tid = gettid();
	tasks_introduce_self(vigil.capture->tasks);
	sem_post(&ending->ready);
	thread_wait(&ending->go);
	while (vigil.capture->result.started && !polls[0].revents) {
		take_signals(&vigil);
		io_poll(polls, COUNT_OF(polls), follow_time(&vigil));
	}
	return nullptr;
}

int ending_open(struct capture *capture, struct error *err)
{
	struct ending *ending = &capture->ending;

	pthread_mutex_init(&ending->lock, nullptr);
	sem_init(&ending->ready, 0, 0);
	sem_init(&ending->go, 0, 0);
	ending->done_fd = eventfd(0, EFD_CLOEXEC);
	ending->give_up_fd = eventfd(0, EFD_CLOEXEC);
	if (ending->done_fd < 0 || ending->give_up_fd < 0)
		return fail_errno(err, "cannot make an eventfd");
	errno = pthread_create(&ending->thread, nullptr, run, capture);
	if (errno)
		return fail_errno(err, "cannot start a thread");
	thread_wait(&ending->ready);
	return 0;
}

void ending_start(struct ending *ending)
{
	sem_post(&ending->go);
}

void ending_close(struct ending *ending)
{
	if (ending->tid) {
		eventfd_write(ending->done_fd, 1);
		sem_post(&ending->go);
		pthread_join(ending->thread, nullptr);
	}
	io_close(&ending->done_fd);
	io_close(&ending->give_up_fd);
}

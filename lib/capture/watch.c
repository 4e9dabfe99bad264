/* Keeps up a running capture's file and settings until it ends, and then finishes the file. */
#include <errno.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/base/units.h"
#include "lib/capture/session.h"

#define TICK_NS (100 * NS_PER_MS)
#define TRIGGER_CHECK_NS (10 * NS_PER_MS)
#define FLIGHT_NAME_LIMIT 100000
#define WALL_STEP_LIMIT 1024
#define TICKS_PER_REFRESH 5
/* An exited task still switches out, so its name is kept for some marks more. */
#define MARKS_REMEMBERED 8

struct watch {
	struct capture *capture;
	uint64_t next_tick, next_mark;
	unsigned ticks;
	uint64_t marks[MARKS_REMEMBERED]; /* the newest first */
};

static int update_totals(struct capture *capture, uint64_t *settled, struct error *err)
{
	struct drain_totals drained;
	int result = drain_totals(capture->drain, &drained, err);

	capture->result.totals.kept = drained.kept;
	capture->result.totals.lost = drained.lost;
	capture->result.totals.bytes = ktr_writer_size(capture->writer);
	*settled = drained.settled;
	return result;
}

static int follow_drain(struct watch *watch, struct error *err)
{
	struct capture *capture = watch->capture;
	uint64_t settled;

	if (update_totals(capture, &settled, err))
		return -1;
	/* With many threads the settled time moves in many small steps. */
	if (settled <= watch->marks[0] || capture->result.totals.elapsed < watch->next_mark)
		return 0;
	watch->next_mark = capture->result.totals.elapsed + drain_period(capture->spec->live) / 2;
	memmove(watch->marks + 1, watch->marks, sizeof(watch->marks) - sizeof(watch->marks[0]));
	watch->marks[0] = settled;
	tasks_forget_before(capture->tasks, watch->marks[MARKS_REMEMBERED - 1]);
	if (emptied_check(capture, trace_clock_now(&capture->clock), err) < 0)
		return -1;
	/* One flush behind: an interrupted writer can still add an event from before this one. */
	return capture_mark(capture, watch->marks[1], err);
}

/* One quiet CPU can hold an event for ever, so past a limit the oldest names go regardless. */
static void forget_old_names(struct capture *capture)
{
	uint64_t before = drain_oldest(capture->drain), now = trace_clock_now(&capture->clock);

	while (tasks_forget_before(capture->tasks, before) > FLIGHT_NAME_LIMIT && before + 1 < now)
		before += (now - before) / 2;
}

static int refresh(struct capture *capture, struct error *err)
{
	if (capture->spec->flight.on)
		forget_old_names(capture);
	if (outfile_disk_is_low(&capture->output))
		return fail(err, "stopped early, as the disk is nearly full; free some space or "
				 "choose another place with -o");
	return scope_refresh(&capture->scope, err);
}

static int tick(struct watch *watch, struct error *err)
{
	struct capture *capture = watch->capture;
	const struct capture_spec *spec = capture->spec;

	/* Names that are read now would be missing from a later extract. */
	if (spec->flight.stays)
		return 0;
	capture_follow_modules(capture);
	if (parts_run(capture, STEP_TICK, err) ||
	    (++watch->ticks % TICKS_PER_REFRESH == 0 && refresh(capture, err)))
		return -1;
	if (spec->max_size && capture->result.totals.bytes >= spec->max_size)
		ending_now(capture, "size limit");
	if (!spec->command && scope_is_over(&capture->scope))
		ending_now(capture, "processes exited");
	if (capture->calls.progress && !spec->flight.on)
		capture->calls.progress(capture->calls.context, &capture->result.totals);
	return 0;
}

/* A timer that never expires, but becomes readable when the wall clock is set. */
static int open_wall_steps(void)
{
	int fd = timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK);

	timerfd_settime(fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &(struct itimerspec){},
			nullptr);
	return fd;
}

static void note_wall_step(struct capture *capture)
{
	uint64_t expiries;

	if (read(capture->wall_step_fd, &expiries, sizeof(expiries)) < 0 && errno == ECANCELED &&
	    capture->wall_steps.len < WALL_STEP_LIMIT)
		vec_push(&capture->wall_steps, trace_clock_pair(&capture->clock));
}

static int watch_once(struct watch *watch, struct error *err)
{
	struct capture *capture = watch->capture;
	struct pollfd polls[] = { { capture->notify_fd, POLLIN, 0 },
				  { capture->wall_step_fd, POLLIN, 0 } };
	uint64_t wait = watch->next_tick - MIN(capture_elapsed(capture), watch->next_tick);
	eventfd_t count;

	io_poll(polls, COUNT_OF(polls),
		capture->spec->flight.has_trigger ? MIN(wait, TRIGGER_CHECK_NS) : wait);
	if (polls[0].revents)
		eventfd_read(capture->notify_fd, &count);
	if (polls[1].revents)
		note_wall_step(capture);
	if (capture->ending.reason)
		return 0;

	uint64_t elapsed = capture->result.totals.elapsed = capture_elapsed(capture);

	if (capture->spec->flight.on
		    ? flight_follow(capture, atomic_exchange(&capture->ending.save_asked, false),
				    err)
		    : follow_drain(watch, err))
		return -1;
	if (elapsed < watch->next_tick)
		return 0;
	watch->next_tick = elapsed + TICK_NS;
	return tick(watch, err);
}

/* Each step is taken even after a failure, so that the file ends whole wherever it can. */
static void finish(struct capture *capture)
{
	const struct ending *ending = &capture->ending;
	struct error err;
	uint64_t settled;

	capture->result.totals.elapsed = ending->elapsed;
	errno = ending->switch_errno;
	if (errno)
		capture_keep_failure(capture, fail_errno(&err, "cannot stop tracing"), &err);
	if (capture->calls.progress)
		capture->calls.progress(capture->calls.context, nullptr);
	drain_stop(capture->drain);
	ktr_writer_begin_closing(capture->writer);
	if (update_totals(capture, &settled, &err)) {
		capture_keep_failure(capture, -1, &err);
		drain_write_off(capture->drain, ending->ts);
	}
	capture_keep_failure(capture, emptied_check(capture, ending->ts, &err) < 0, &err);
	capture_describe_end(capture, capture->failed ? "failure" : ending->reason);
	capture_keep_failure(capture, parts_run(capture, STEP_FINISH, &err), &err);
	capture_keep_failure(capture, capture_finish_file(capture, ending->ts, &err), &err);
	update_totals(capture, &settled, &err);
}

static void watch_until_the_end(struct capture *capture)
{
	struct watch watch = { .capture = capture, .next_tick = TICK_NS };

	while (!capture->ending.reason && !capture->failed)
		capture->failed = watch_once(&watch, &capture->failure);
	ending_now(capture, "failure");
}

void *capture_watch(void *context)
{
	struct capture *capture = context;
	const struct capture_spec *spec = capture->spec;
	struct error err;

	capture->watcher_tid = gettid();
	capture->wall_step_fd = open_wall_steps();
	tasks_introduce_self(capture->tasks);
	/* The thread that sets up is waiting, and goes on to leave own_pids out of the trace. */
	capture_keep_failure(capture, ending_open(capture, &err), &err);
	if (capture->ending.tid)
		vec_push(&capture->own_pids, capture->ending.tid);
	sem_post(&capture->watcher_ready);
	thread_wait(&capture->watcher_go);
	if (!capture->result.started || (spec->flight.stays && !spec->command))
		return nullptr;
	ending_start(&capture->ending);
	watch_until_the_end(capture);
	if (!spec->flight.on)
		finish(capture);
	else if (!spec->flight.stays)
		capture_keep_failure(
			capture, flight_finish(capture, capture->ending.save_asked, &err), &err);
	io_close(&capture->live_pipe[1]);
	return nullptr;
}

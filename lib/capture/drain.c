#include "lib/capture/drain.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/base/units.h"
#include "lib/capture/thread.h"

#define CPUS_PER_THREAD 8
#define THREAD_LIMIT 16
#define OFFLINE_CHECK_NS (100 * NS_PER_MS)
#define NAP_US 2000
#define FINISH_TRIES 200
/* Ahead of the workload that it watches, as it needs little time but cannot wait for it. */
#define DRAIN_NICE (-10)

struct drainer {
	struct drain *drain;
	pthread_t thread;
	int tid;
	VEC(struct ring) rings;
	struct pollfd *polls;
	uint64_t next_offline_check;
	struct encoder *encoder;
	struct drain_totals totals; /* under drain->lock */
};

struct drain {
	const struct capture_spec *spec;
	const struct trace_clock *clock;
	const struct tasks *tasks;
	struct cpus cpus;
	unsigned ring_count;
	atomic_bool was_reset;
	atomic_uint busy_count; /* the most that have been online: far fewer, in many guests */
	bool discards; /* the rings refuse new events when full, rather than drop old ones */
	struct drainer drainers[THREAD_LIMIT];
	unsigned drainer_count, running;
	sem_t ready, go;
	int stop_fd, notify_fd;
	struct ktr_writer *writer;

	pthread_mutex_t lock;
	bool failed;
	struct error failure;
};

uint64_t drain_period(bool live)
{
	return (live ? 200 : 800) * NS_PER_MS;
}

static int flush(struct drainer *self, struct ring *ring, struct error *err)
{
	if (ktr_writer_flush(self->drain->writer, self->encoder, &ring->lane, err))
		return -1;
	ring->filed_until = ring->complete_until;
	return 0;
}

static int notice_reset(struct drain *drain, struct ring *ring, struct error *err)
{
	int reset = ring_notice_reset(ring, err);

	if (reset > 0)
		drain->was_reset = true;
	return reset < 0 ? -1 : 0;
}

static int catch_up(struct drainer *self, struct ring *ring, uint64_t until, struct error *err)
{
	bool paused = true;

	for (int more = 1; more;) {
		more = ring_take(ring, until, paused, err);
		paused = lane_is_full(&ring->lane, self->drain->busy_count);
		if (more < 0 || (paused && flush(self, ring, err)))
			return -1;
	}
	return self->drain->discards ? ring_count_refused(ring, err) : 0;
}

/* Returns how many events have been read in all. */
static uint64_t publish(struct drainer *self, uint64_t settled)
{
	struct drain_totals totals = { .settled = MAX(settled, self->totals.settled) };

	vec_for_each(ring, &self->rings) {
		totals.kept += ring->kept;
		totals.lost += ring->lost;
	}
	pthread_mutex_lock(&self->drain->lock);
	self->totals = totals;
	pthread_mutex_unlock(&self->drain->lock);
	return totals.kept;
}

static void count_busy_rings(struct drain *drain)
{
	if (drain->busy_count < drain->ring_count)
		drain->busy_count = CLAMP(sysconf(_SC_NPROCESSORS_ONLN),
					  (long)MAX(drain->busy_count, 1), (long)drain->ring_count);
}

static int flush_all(struct drainer *self, struct error *err)
{
	uint64_t now = trace_clock_now(self->drain->clock);

	count_busy_rings(self->drain);
	vec_for_each(ring, &self->rings) {
		/* No gap may begin before a time that a mark has given as settled. */
		ring->complete_until = MAX(ring->complete_until, self->totals.settled);
		if (catch_up(self, ring, now, err) || notice_reset(self->drain, ring, err) ||
		    flush(self, ring, err))
			return -1;
	}
	publish(self, now);
	eventfd_write(self->drain->notify_fd, 1);
	return 0;
}

/* A CPU without a buffer polls as an error, at once, so it is only looked at now and then. */
static int wait_for_rings(struct drainer *self, uint64_t now, uint64_t timeout)
{
	bool checks_offline = now >= self->next_offline_check;
	size_t count = self->rings.len;

	if (checks_offline)
		self->next_offline_check = now + OFFLINE_CHECK_NS;
	for (size_t i = 0; i < count; i++) {
		const struct ring *ring = &self->rings.items[i];

		self->polls[i] = (struct pollfd){ ring->offline && !checks_offline ? -1 : ring->fd,
						  POLLIN, 0 };
		if (ring->offline)
			timeout = MIN(timeout, self->next_offline_check - now);
	}
	self->polls[count] = (struct pollfd){ self->drain->stop_fd, POLLIN, 0 };
	return io_poll(self->polls, count + 1, timeout);
}

static int read_ready_rings(struct drainer *self, struct error *err)
{
	uint64_t now = trace_clock_now(self->drain->clock), before = self->totals.kept;
	bool any = false;

	for (size_t i = 0; i < self->rings.len; i++) {
		struct ring *ring = &self->rings.items[i];

		if (self->polls[i].fd >= 0)
			ring->offline = self->polls[i].revents & POLLERR;
		any |= self->polls[i].revents & POLLIN;
		if (self->polls[i].revents & POLLIN && catch_up(self, ring, now, err))
			return -1;
	}
	/* Old kernels wake a reader for one event, and its waking is an event. */
	if (publish(self, 0) - before < 32 && any)
		usleep(NAP_US);
	return 0;
}

static int finish(struct drainer *self, struct error *err)
{
	vec_for_each(ring, &self->rings) {
		int more = 1;

		for (int tries = 1; more > 0; tries++) {
			if (tries > 1)
				usleep(NAP_US);
			more = catch_up(self, ring, UINT64_MAX, err) ||
					       notice_reset(self->drain, ring, err)
				       ? -1
				       : ring_finish(ring, tries == FINISH_TRIES, err);
		}
		if (more || flush(self, ring, err))
			return -1;
	}
	return 0;
}

static int drain_rings(struct drainer *self, struct error *err)
{
	uint64_t period = drain_period(self->drain->spec->live);
	uint64_t due = clock_ns(CLOCK_MONOTONIC) + period;

	while (!self->polls[self->rings.len].revents) {
		uint64_t now = clock_ns(CLOCK_MONOTONIC);

		if (now >= due) {
			due = now + period;
			if (flush_all(self, err))
				return -1;
			now = MIN(clock_ns(CLOCK_MONOTONIC), due);
		}
		if (wait_for_rings(self, now, due - now) < 0)
			return fail_errno(err, "cannot wait for events");
		if (read_ready_rings(self, err))
			return -1;
	}
	return finish(self, err);
}

static void raise_priority(const struct capture_spec *spec)
{
	struct sched_param priority = { (int)spec->realtime_priority };

	if (spec->realtime_priority && sched_setscheduler(0, SCHED_FIFO, &priority))
		note("cannot drain at real-time priority %u: %s", spec->realtime_priority,
		     strerror(errno));
	/* A user who niced ktrace meant it. */
	if (getpriority(PRIO_PROCESS, 0) == 0)
		setpriority(PRIO_PROCESS, 0, DRAIN_NICE);
}

static void *run(void *context)
{
	struct drainer *self = context;
	struct drain *drain = self->drain;
	struct error err;

	self->tid = gettid();
	tasks_introduce_self(drain->tasks);
	raise_priority(drain->spec);
	sem_post(&drain->ready);
	thread_wait(&drain->go);
	if (drain->writer && drain_rings(self, &err)) {
		pthread_mutex_lock(&drain->lock);
		drain->failed = true;
		drain->failure = err;
		pthread_mutex_unlock(&drain->lock);
		eventfd_write(drain->notify_fd, 1);
	}
	publish(self, 0);
	return nullptr;
}

static int open_rings(struct drain *drain, const struct instance *instance, struct error *err)
{
	struct ring_layout layout;

	if (ring_survey(instance, &drain->cpus, &layout, err))
		return -1;
	if (cpus_count(&drain->spec->cpus))
		drain->cpus = drain->spec->cpus;
	drain->ring_count = cpus_count(&drain->cpus);
	count_busy_rings(drain);

	unsigned wanted = (drain->busy_count + CPUS_PER_THREAD - 1) / CPUS_PER_THREAD, opened = 0;

	drain->drainer_count = drain->spec->flight.on ? 1 : CLAMP(wanted, 1, THREAD_LIMIT);
	cpus_for_each(cpu, &drain->cpus) {
		struct drainer *drainer = &drain->drainers[opened++ % drain->drainer_count];

		vec_push(&drainer->rings, (struct ring){});
		if (ring_open(&drainer->rings.items[drainer->rings.len - 1], instance, cpu, layout,
			      err))
			return -1;
	}
	return 0;
}

static int start_threads(struct drain *drain, struct error *err)
{
	for (unsigned i = 0; i < drain->drainer_count; i++) {
		struct drainer *drainer = &drain->drainers[i];

		drainer->drain = drain;
		drainer->polls = mem_zalloc(drainer->rings.len + 1, sizeof(*drainer->polls));
		drainer->encoder = encoder_new_quick();
		if (drain->spec->flight.on)
			continue;
		errno = pthread_create(&drainer->thread, nullptr, run, drainer);
		if (errno)
			return fail_errno(err, "cannot start a thread");
		drain->running++;
		thread_wait(&drain->ready);
	}
	return 0;
}

struct drain *drain_open(const struct instance *instance, const struct capture_spec *spec,
			 struct trace_clock *clock, const struct tasks *tasks, struct error *err)
{
	struct drain *drain = mem_new(struct drain);

	drain->spec = spec;
	drain->clock = clock;
	drain->tasks = tasks;
	drain->discards = strings_contain(&spec->trace_options, "nooverwrite");
	drain->stop_fd = eventfd(0, EFD_CLOEXEC);
	pthread_mutex_init(&drain->lock, nullptr);
	sem_init(&drain->ready, 0, 0);
	sem_init(&drain->go, 0, 0);
	if ((drain->stop_fd < 0 && fail_errno(err, "cannot make an eventfd")) ||
	    open_rings(drain, instance, err) || start_threads(drain, err)) {
		drain_close(drain);
		return nullptr;
	}
	clock->ring = drain->drainers[0].rings.items;
	return drain;
}

void drain_add_thread_ids(const struct drain *drain, struct pids *ids)
{
	for (unsigned i = 0; i < drain->running; i++)
		vec_push(ids, drain->drainers[i].tid);
}

void drain_start(struct drain *drain, struct ktr_writer *writer, uint64_t start, int notify_fd)
{
	drain->writer = writer;
	drain->notify_fd = notify_fd;
	for (unsigned i = 0; i < drain->running; i++)
		vec_for_each(ring, &drain->drainers[i].rings)
			ring->complete_until = ring->filed_until = start;
	for (unsigned i = 0; i < drain->running; i++)
		sem_post(&drain->go);
}

int drain_totals(struct drain *drain, struct drain_totals *totals, struct error *err)
{
	*totals = (struct drain_totals){ .settled = UINT64_MAX };
	pthread_mutex_lock(&drain->lock);
	for (unsigned i = 0; i < drain->drainer_count; i++) {
		totals->kept += drain->drainers[i].totals.kept;
		totals->lost += drain->drainers[i].totals.lost;
		totals->settled = MIN(totals->settled, drain->drainers[i].totals.settled);
	}

	bool failed = drain->failed;

	if (failed)
		*err = drain->failure;
	pthread_mutex_unlock(&drain->lock);
	return failed ? -1 : 0;
}

bool drain_take_reset(struct drain *drain)
{
	return atomic_exchange(&drain->was_reset, false);
}

const struct cpus *drain_cpus(const struct drain *drain)
{
	return &drain->cpus;
}

void drain_stop(struct drain *drain)
{
	eventfd_write(drain->stop_fd, 1);
	for (unsigned i = 0; i < drain->running; i++)
		sem_post(&drain->go);
	while (drain->running)
		pthread_join(drain->drainers[--drain->running].thread, nullptr);
}

void drain_write_off(struct drain *drain, uint64_t end)
{
	struct error reported;

	for (struct drainer *self = drain->drainers; self < drain->drainers + drain->drainer_count;
	     self++) {
		vec_for_each(ring, &self->rings)
			if (!ring_write_off(ring, end, &reported))
				flush(self, ring, &reported);
		publish(self, 0);
	}
}

int drain_once(struct drain *drain, struct ktr_writer *writer, uint64_t start,
	       struct drain_totals *totals, struct error *err)
{
	struct drainer *self = drain->drainers;

	*totals = (struct drain_totals){ .settled = trace_clock_now(drain->clock) };
	drain->writer = writer;
	vec_for_each(ring, &self->rings) {
		ring->complete_until = start;
		ring->kept = ring->lost = ring->last_gap_end = ring->lane.kept = ring->lane.lost =
			0;
		if (notice_reset(drain, ring, err) || ring_resume(ring, totals->settled, err) ||
		    catch_up(self, ring, totals->settled, err) || ring_count_refused(ring, err) ||
		    flush(self, ring, err))
			return -1;
		totals->kept += ring->kept;
		totals->lost += ring->lost;
		totals->last_gap_end = MAX(totals->last_gap_end, ring->last_gap_end);
	}
	return 0;
}

uint64_t drain_oldest(struct drain *drain)
{
	uint64_t oldest = trace_clock_now(drain->clock);
	struct ring_stats stats;
	struct error ignored;

	vec_for_each(ring, &drain->drainers[0].rings) {
		if (ring_stats(ring, &stats, &ignored) || !stats.entries)
			continue;
		oldest = MIN(oldest, stats.oldest);
		/* The kernel's time overlooks what was added to the page that was read last. */
		if (stats.read && stats.overrun == ring->overwritten)
			oldest = MIN(oldest, ring->filed_until);
	}
	return oldest;
}

json_t *drain_save_counts(const struct drain *drain)
{
	json_t *counts = json_array();

	vec_for_each(ring, &drain->drainers[0].rings)
		json_array_append_new(counts,
				      json_pack("[III]", (json_int_t)ring->overwritten,
						(json_int_t)ring->refused, (json_int_t)ring->read));
	return counts;
}

void drain_load_counts(struct drain *drain, const json_t *counts)
{
	size_t at = 0;

	vec_for_each(ring, &drain->drainers[0].rings) {
		const json_t *saved = json_array_get(counts, at++);

		ring->overwritten = json_integer_value(json_array_get(saved, 0));
		ring->refused = json_integer_value(json_array_get(saved, 1));
		ring->read = json_integer_value(json_array_get(saved, 2));
	}
}

void drain_close(struct drain *drain)
{
	if (!drain)
		return;
	drain_stop(drain);
	for (unsigned i = 0; i < drain->drainer_count; i++) {
		struct drainer *drainer = &drain->drainers[i];

		vec_for_each(ring, &drainer->rings)
			ring_close(ring);
		vec_free(&drainer->rings);
		free(drainer->polls);
		encoder_free(drainer->encoder);
	}
	io_close(&drain->stop_fd);
	pthread_mutex_destroy(&drain->lock);
	free(drain);
}

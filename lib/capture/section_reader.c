#include "lib/capture/section_reader.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/base/units.h"
#include "lib/capture/kernel.h"
#include "lib/capture/section_steps.h"

/* Until the next pass, a section that is shorter than the last long one gets no stack. */
#define CRITICAL_PASS_MS 10
/* Each pass is a wake-up of its own, among those that are measured. */
#define WAKEUP_PASS_MS 100
#define START_CHECK_MS 1
#define READER_NICE (-10)

struct cpu_reader {
	struct ring ring;
	struct section_pairs pairs;
};

struct queued_step {
	struct section_step step;
	uint64_t order;
};

struct section_reader {
	struct capture *capture;
	const struct section_tracer *tracer;
	struct section_cards *cards;
	struct step_decoder decoder;
	VEC(struct cpu_reader) cpus;
	uint64_t last_pass;
	uint64_t floor;		  /* what the kernel's maximum was last set to */
	uint64_t disturbed_since; /* 0 while all is well */

	/* A wake-up crosses CPUs, so its steps wait here until all have been read that far. */
	struct section_pairs wakeups;
	VEC(struct queued_step) queue;
	uint64_t queued;

	pthread_t thread;
	bool running;
	int tid;
	sem_t ready;
	int stop_fd;
	atomic_bool failed;
	struct error failure;
};

static void take_step(struct section_reader *reader, struct cpu_reader *cpu,
		      const struct section_step *step)
{
	if (likely(reader->tracer->family == FAMILY_IRQSOFF))
		section_pairs_take_critical(&cpu->pairs, step);
	else
		vec_push(&reader->queue, (struct queued_step){ *step, reader->queued++ });
}

static void store_loss(struct section_reader *reader, const struct section_step *step)
{
	struct section_gap gap = { .cpu = step->cpu,
				   .from = step->ts,
				   .until = step->until,
				   .lost = MAX(step->parent, 1) };

	if (reader->tracer->family == FAMILY_IRQSOFF)
		gap.longest = section_tracer_maximum(reader->tracer);
	if (gap.longest <= reader->floor)
		gap.longest = 0;
	section_cards_add_gap(reader->cards, &gap);
}

static int read_cpu(struct section_reader *reader, struct cpu_reader *cpu, uint64_t until,
		    struct error *err)
{
	struct section_step steps[STACK_DEPTH_LIMIT];
	struct lane *lane = &cpu->ring.lane;
	int more = 1;

	for (bool paused = true; more > 0; paused = false) {
		more = ring_take(&cpu->ring, until, paused, err);
		for (size_t row = 0; row < lane->rows.len; row++) {
			size_t count = step_decode(&reader->decoder, lane, row, steps);

			if (unlikely(count && steps->kind == SECTION_GAP))
				store_loss(reader, steps);
			for (size_t i = 0; i < count; i++)
				take_step(reader, cpu, &steps[i]);
		}
		lane->rows.len = lane->records.len = 0;
	}
	return more;
}

static int by_time(const void *a, const void *b)
{
	const struct queued_step *left = a, *right = b;

	return left->step.ts != right->step.ts ? COMPARE(left->step.ts, right->step.ts)
					       : COMPARE(left->order, right->order);
}

static void pair_wakeups(struct section_reader *reader, uint64_t until)
{
	size_t taken = 0;

	vec_sort(&reader->queue, by_time);
	while (taken < reader->queue.len && reader->queue.items[taken].step.ts <= until)
		section_pairs_take_wakeup(&reader->wakeups, &reader->queue.items[taken++].step);
	/* Only the stack can still come, and it has the time of one record. */
	if (reader->wakeups.steps.len > reader->wakeups.end)
		section_pairs_settle(&reader->wakeups);
	reader->queue.len -= taken;
	if (taken)
		memmove(reader->queue.items, reader->queue.items + taken,
			reader->queue.len * sizeof(*reader->queue.items));
}

/* Nothing is paired across a stretch in which someone's change kept the tracer from working. */
static void follow_top_level(struct section_reader *reader, uint64_t now, bool is_last)
{
	bool disturbed = section_tracer_is_disturbed(reader->tracer);

	if (disturbed && !reader->disturbed_since)
		reader->disturbed_since = reader->last_pass;
	if (!reader->disturbed_since)
		return;

	struct section_step gap = { .kind = SECTION_GAP, .until = now };

	vec_for_each(cpu, &reader->cpus)
		section_pairs_take_critical(&cpu->pairs, &gap);
	section_pairs_take_wakeup(&reader->wakeups, &gap);
	if (disturbed && !is_last)
		return;
	section_cards_add_gap(reader->cards,
			      &(struct section_gap){ .cpu = reader->cpus.items->ring.lane.id.cpu,
						     .from = reader->disturbed_since,
						     .until = now });
	reader->disturbed_since = 0;
}

static int pass(struct section_reader *reader, bool is_last, struct error *err)
{
	uint64_t now = trace_clock_now(&reader->capture->clock);
	bool is_critical = reader->tracer->family == FAMILY_IRQSOFF;

	vec_for_each(cpu, &reader->cpus)
		if (read_cpu(reader, cpu, is_last ? UINT64_MAX : now, err))
			return -1;
	if (is_critical) {
		reader->floor = section_cards_floor(reader->cards);
		section_tracer_rearm(reader->tracer, reader->floor);
	}
	follow_top_level(reader, now, is_last);
	/* One pass behind: a writer that was interrupted can still add an earlier record. */
	pair_wakeups(reader, is_last ? UINT64_MAX : reader->last_pass);
	if (is_last) {
		vec_for_each(cpu, &reader->cpus)
			section_pairs_settle(&cpu->pairs);
		section_pairs_settle(&reader->wakeups);
	}
	reader->last_pass = now;
	return section_cards_flush(reader->cards, err);
}

/* False if the capture was given up before it began. */
static bool wait_for_start(struct section_reader *reader)
{
	const struct capture *capture = reader->capture;
	struct pollfd stop = { reader->stop_fd, POLLIN, 0 };
	uint64_t started_at;

	for (bool stopped = false;
	     !(started_at = __atomic_load_n(&capture->started_at, __ATOMIC_ACQUIRE));
	     stopped = poll(&stop, 1, START_CHECK_MS) > 0)
		if (stopped)
			return false;

	uint64_t now = trace_clock_now(&capture->clock);

	reader->last_pass = reader->cards->since = now - (clock_ns(CLOCK_MONOTONIC) - started_at);
	return true;
}

static int read_until_stopped(struct section_reader *reader, struct error *err)
{
	size_t count = reader->cpus.len;
	struct pollfd *polls = mem_zalloc(count + 1, sizeof(*polls));
	int timeout = reader->tracer->family == FAMILY_IRQSOFF ? CRITICAL_PASS_MS : WAKEUP_PASS_MS;
	int result = 0;

	polls[count] = (struct pollfd){ reader->stop_fd, POLLIN, 0 };
	while (!result && !polls[count].revents) {
		for (size_t i = 0; i < count; i++) {
			const struct ring *ring = &reader->cpus.items[i].ring;

			polls[i] = (struct pollfd){ ring->offline ? -1 : ring->fd, POLLIN, 0 };
		}
		/* Old kernels wake a reader for one record, and its waking makes more. */
		if (poll(polls, count + 1, timeout) > 0)
			poll(polls + count, 1, 1);
		result = pass(reader, polls[count].revents, err);
	}
	free(polls);
	return result;
}

static void *run(void *context)
{
	struct section_reader *reader = context;

	reader->tid = gettid();
	tasks_introduce_self(reader->capture->tasks);
	if (getpriority(PRIO_PROCESS, 0) == 0)
		setpriority(PRIO_PROCESS, 0, READER_NICE);
	sem_post(&reader->ready);
	if (wait_for_start(reader))
		reader->failed = read_until_stopped(reader, &reader->failure);
	return nullptr;
}

static int open_rings(struct section_reader *reader, struct error *err)
{
	const struct instance *instance = reader->tracer->instance;
	struct cpus possible = {};
	struct ring_layout layout;

	if (ring_survey(instance, &possible, &layout, err))
		return -1;
	cpus_for_each(cpu, &possible) {
		vec_push(&reader->cpus, (struct cpu_reader){ .pairs = reader->wakeups });
		if (ring_open(&reader->cpus.items[reader->cpus.len - 1].ring, instance, cpu, layout,
			      err))
			return -1;
	}
	return 0;
}

struct section_reader *section_reader_open(struct capture *capture,
					   const struct section_tracer *tracer,
					   struct section_cards *cards, bool functions,
					   struct error *err)
{
	struct section_reader *reader = mem_new(struct section_reader);

	reader->capture = capture;
	reader->tracer = tracer;
	reader->cards = cards;
	reader->wakeups = (struct section_pairs){ .has_functions = functions,
						  .found = section_cards_offer,
						  .context = cards };
	sem_init(&reader->ready, 0, 0);
	reader->stop_fd = eventfd(0, EFD_CLOEXEC);
	if ((reader->stop_fd < 0 && fail_errno(err, "cannot make an eventfd")) ||
	    step_decoder_init(&reader->decoder, capture, err) || open_rings(reader, err)) {
		section_reader_close(reader);
		return nullptr;
	}
	return reader;
}

int section_reader_start(struct section_reader *reader, struct error *err)
{
	errno = pthread_create(&reader->thread, nullptr, run, reader);
	if (errno)
		return fail_errno(err, "cannot start a thread");
	reader->running = true;
	thread_wait(&reader->ready);

	int pid = tasks_kernel_pid(reader->capture->tasks, reader->tid, err);

	if (pid >= 0)
		vec_push(&reader->capture->own_pids, pid);
	return pid < 0 ? -1 : 0;
}

int section_reader_check(struct section_reader *reader, struct error *err)
{
	if (!reader->failed)
		return 0;
	*err = reader->failure;
	return -1;
}

int section_reader_stop(struct section_reader *reader, struct error *err)
{
	if (reader->running) {
		eventfd_write(reader->stop_fd, 1);
		pthread_join(reader->thread, nullptr);
		reader->running = false;
	}
	return section_reader_check(reader, err);
}

void section_reader_close(struct section_reader *reader)
{
	struct error reported;

	if (!reader)
		return;
	section_reader_stop(reader, &reported);
	vec_for_each(cpu, &reader->cpus) {
		ring_close(&cpu->ring);
		vec_free(&cpu->pairs.steps);
	}
	vec_free(&reader->cpus);
	vec_free(&reader->wakeups.steps);
	vec_free(&reader->queue);
	step_decoder_free(&reader->decoder);
	io_close(&reader->stop_fd);
	free(reader);
}

#include "lib/capture/section_tracer.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <tracefs.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/base/units.h"
#include "lib/capture/kernel.h"
#include "lib/capture/toplevel.h"

enum tracer_family tracer_family_of(const char *tracer)
{
	static const char *const names[] = { "wakeup",	"wakeup_rt",  "wakeup_dl",
					     "irqsoff", "preemptoff", "preemptirqsoff" };

	for (size_t i = 0; tracer && i < COUNT_OF(names); i++)
		if (!strcmp(names[i], tracer))
			return i < 3 ? FAMILY_WAKEUP : FAMILY_IRQSOFF;
	return FAMILY_NONE;
}

/* Fails if the tracer of some instance, or of the top level, is one that it objects to. */
static int check_tracers(bool (*objects)(const char *running, const char *wanted),
			 const char *wanted, struct error *err)
{
	char **names = tracefs_instances(nullptr);
	int result = 0;

	for (int i = -1; !result && (i < 0 || (names && names[i])); i++) {
		char *file = i < 0 ? mem_strdup("current_tracer")
				   : mem_printf("instances/%s/current_tracer", names[i]);
		char *running = toplevel_get(file);

		if (running && objects(running, wanted)) {
			error_format(err, "the %s%s runs the %s tracer",
				     i < 0 ? "top level" : "instance ", i < 0 ? "" : names[i],
				     running);
			result = error_busy(err);
		}
		free(running);
		free(file);
	}
	tracefs_list_free(names);
	return result;
}

static bool is_of_same_family(const char *running, const char *wanted)
{
	return tracer_family_of(running) == tracer_family_of(wanted);
}

static bool may_use_threshold(const char *running, const char *)
{
	return strcmp(running, "nop") != 0 && strcmp(running, "function") != 0;
}

/* Sets a top-level file, unless it holds one of the words already. */
static int borrow(struct undo *undo, const char *file, const char *fit_words, const char *value,
		  struct error *err)
{
	char *now = toplevel_get(file);
	struct strings fit = {};
	int result = 0;

	strings_split(&fit, fit_words, " ");
	if (now && !strings_contain(&fit, now)) {
		if (toplevel_check_idle(err) ||
		    (!strcmp(file, "tracing_thresh") &&
		     check_tracers(may_use_threshold, "", err)) ||
		    toplevel_lock(undo, "top-level", err)) {
			error_prefix(err, "the top level's %s is %s, and ", file, now);
			result = -1;
		} else {
			result = toplevel_set(undo, file, value, err);
		}
	}
	strings_free(&fit);
	free(now);
	return result;
}

/* The kernel judges by these which sections get a stack. The times are the ring's own. */
static int borrow_for_stacks(struct undo *undo, struct error *err)
{
	if (!borrow(undo, "trace_clock", "local perf mono mono_raw boot tai", "mono", err) &&
	    !borrow(undo, "tracing_thresh", "0", "0", err))
		return 0;
	if (err->code != EBUSY)
		return -1;
	note("sections may lack their stacks: %s", err->text);
	return 0;
}

int section_tracer_claim(struct capture *capture, struct error *err)
{
	const char *tracer = capture->spec->tracer;
	bool is_wakeup = tracer_family_of(tracer) == FAMILY_WAKEUP;
	struct undo *undo = capture->undo;

	/* Look first: even a refused write would switch the mode of the holder's irqsoff tracer. */
	if (check_tracers(is_of_same_family, tracer, err) ||
	    toplevel_lock(undo, is_wakeup ? "wakeup" : "irqsoff", err))
		return -1;
	if (is_wakeup)
		return borrow(undo, "tracing_thresh", "0", "0", err);
	return borrow(undo, "tracing_on", "1", "1", err) || borrow_for_stacks(undo, err) ? -1 : 0;
}

static uint64_t read_number(int fd)
{
	char text[32] = "";

	return pread(fd, text, sizeof(text) - 1, 0) > 0 ? strtoull(text, nullptr, 10) : 0;
}

void section_tracer_rearm(const struct section_tracer *tracer, uint64_t floor)
{
	char text[32];

	io_write(tracer->maximum_fd, text,
		 snprintf(text, sizeof(text), "%lu", (unsigned long)MIN(floor, ULONG_MAX) / 1000));
}

uint64_t section_tracer_maximum(const struct section_tracer *tracer)
{
	return read_number(tracer->maximum_fd) * NS_PER_US;
}

bool section_tracer_is_disturbed(const struct section_tracer *tracer)
{
	if (tracer->family == FAMILY_IRQSOFF)
		return !read_number(tracer->top_switch_fd);
	if (read_number(tracer->maximum_fd) == ULONG_MAX / 1000)
		return false;
	/* A tracing_thresh has let a wake-up count as the maximum, and the rings were swapped. */
	section_tracer_rearm(tracer, UINT64_MAX);
	return true;
}

static int set_up_critical(const struct instance *instance, const struct capture_spec *spec,
			   struct error *err)
{
	struct buf mask = {};

	cpus_put_mask(&mask, &spec->cpus);

	/*
	 * A snapshot while tracing is off leaves the spare ring switched off, and the kernel swaps
	 * no CPU's ring with one that is. A new maximum then only adds its stack to the ring.
	 */
	bool failed = instance_write(instance, "snapshot", "1", err) ||
		      (cpus_count(&spec->cpus) &&
		       instance_write(instance, "tracing_cpumask", buf_string(&mask), err));

	buf_free(&mask);
	return failed ? -1 : 0;
}

/* The switches show which tasks were running when they were woken. */
static int set_up_wakeup(const struct instance *instance, const char *tracer, struct error *err)
{
	if (strcmp(tracer, "wakeup") != 0 &&
	    instance_write(instance, "events/sched/sched_switch/filter", "prev_prio < 100", err))
		return -1;
	return instance_write(instance, "events/sched/sched_switch/enable", "1", err);
}

static int open_files(struct section_tracer *tracer, struct error *err)
{
	tracer->maximum_fd = instance_open(tracer->instance, "tracing_max_latency", O_RDWR, err);
	if (tracer->maximum_fd >= 0)
		tracer->top_switch_fd = instance_open(nullptr, "tracing_on", O_RDONLY, err);
	if (tracer->top_switch_fd >= 0)
		tracer->tether_fd = instance_open(tracer->instance, "free_buffer", O_WRONLY, err);
	return tracer->tether_fd < 0 ? -1 : 0;
}

int section_tracer_open(struct section_tracer *tracer, struct capture *capture, bool functions,
			struct error *err)
{
	const struct capture_spec *spec = capture->spec;
	char *name = mem_printf("%s-latency", undo_name(capture->undo));
	struct instance *instance = instance_create(capture->undo, name, err);
	uint64_t bytes = capture->result.buffer_bytes * (functions && !spec->buffer_bytes ? 2 : 1);

	free(name);
	*tracer = (struct section_tracer){ tracer_family_of(spec->tracer), instance, -1, -1, -1 };
	if (!instance || instance_write(instance, "trace_clock", capture->clock.name, err) ||
	    instance_write_number(instance, "buffer_size_kb", (long long)bytes / 1024, err) ||
	    (instance_has(instance, "options/function-trace") &&
	     instance_write_number(instance, "options/function-trace", functions, err)) ||
	    (tracer->family == FAMILY_WAKEUP ? set_up_wakeup(instance, spec->tracer, err)
					     : set_up_critical(instance, spec, err)) ||
	    instance_write(instance, "current_tracer", spec->tracer, err) ||
	    open_files(tracer, err))
		return -1;
	/* The wakeup tracers write every stack anyway, and swap whatever state the rings are in. */
	section_tracer_rearm(tracer, tracer->family == FAMILY_WAKEUP ? UINT64_MAX : 0);
	return 0;
}

void section_tracer_close(struct section_tracer *tracer)
{
	if (!tracer->instance)
		return;
	io_close(&tracer->maximum_fd);
	io_close(&tracer->top_switch_fd);
	io_close(&tracer->tether_fd);
	instance_free(tracer->instance);
}

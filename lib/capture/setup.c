/* Takes a capture from its spec to the moment when tracing can be switched on. */
#include <errno.h>
#include <limits.h>
#include <tracefs.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/base/suggest.h"
#include "lib/base/units.h"
#include "lib/capture/borrowed.h"
#include "lib/capture/features.h"
#include "lib/capture/kernel.h"
#include "lib/capture/run_folder.h"
#include "lib/capture/session.h"
#include "lib/capture/toplevel.h"

#define LEAST_BUFFER (256ULL << 10)
#define USUAL_BUFFER (4ULL << 20)
#define FUNCTION_BUFFER (16ULL << 20)
/* A reader wakes at this fill, which leaves the rest for the time that it takes to come. */
#define WAKE_PERCENT 20

static uint64_t available_memory(void)
{
	char *text = io_read_text("/proc/meminfo");
	const char *line = text ? strstr(text, "MemAvailable:") : nullptr;
	uint64_t bytes = line ? strtoull(line + strlen("MemAvailable:"), nullptr, 10) << 10
			      : (uint64_t)sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE);

	free(text);
	return bytes;
}

static int check_cpus_and_buffer(struct capture *capture, struct error *err)
{
	const struct capture_spec *spec = capture->spec;
	struct cpus possible = {};

	if (ring_possible_cpus(nullptr, &possible, err))
		return -1;
	cpus_for_each(cpu, &possible)
		capture->trace->cpu_count = cpu + 1;
	cpus_for_each(cpu, &spec->cpus)
		if (!cpus_has(&possible, cpu))
			return fail(err, "there is no CPU %u; this machine's go up to %u", cpu,
				    capture->trace->cpu_count - 1);

	uint64_t memory = available_memory(), online = sysconf(_SC_NPROCESSORS_ONLN);
	uint64_t usual = capture->traces_functions ? FUNCTION_BUFFER : USUAL_BUFFER;

	capture->result.buffer_bytes =
		spec->buffer_bytes ? spec->buffer_bytes
				   : CLAMP(memory / 20 / online, LEAST_BUFFER, usual) >> 16 << 16;
	if (spec->buffer_bytes > memory / 4 * 3 / online)
		return fail(err,
			    "%s for each of %u CPUs is more than three quarters of the %s of free "
			    "memory; "
			    "give a smaller -b",
			    human_size(spec->buffer_bytes).text, (unsigned)online,
			    human_size(memory).text);
	return 0;
}

static int check_tracer(const char *tracer, struct error *err)
{
	struct suggest near = { .typed = tracer };
	struct strings tracers = {};

	if (!tracer || kernel_has_tracer(tracer))
		return 0;

	const char *option = feature_option_for_tracer(tracer);

	if (option)
		return fail(err, "this kernel has no %s tracer; it needs %s", tracer, option);
	kernel_tracers(&tracers, err);
	vec_for_each(name, &tracers)
		suggest_offer(&near, *name, *name);
	strings_free(&tracers);
	error_format(err, "'%s' is neither a pid nor a tracer of this kernel", tracer);
	if (!suggest_append(&near, err))
		error_append(err, "; to pick processes by name, use --comm");
	return -1;
}

/* Before a fix in 5.17, which the stable kernels took, traceoff switched off the top level. */
static bool traceoff_stays_in_its_instance(void)
{
	static const int fixed[][3] = {
		{ 4, 19, 232 }, { 5, 4, 182 }, { 5, 10, 103 }, { 5, 15, 26 }
	};
	bool stays = kernel_is_at_least(5, 17);

	for (size_t i = 0; i < COUNT_OF(fixed); i++)
		stays |= kernel_is_stable_from(fixed[i][0], fixed[i][1], fixed[i][2]);
	return stays;
}

static int check_flight(const struct capture_spec *spec, struct error *err)
{
	if (spec->flight.on && spec->tracer && strncmp(spec->tracer, "function", 8) != 0)
		return fail_usage(
			err, "a flight recorder cannot run the %s tracer; use 'ktrace latency %s'",
			spec->tracer, spec->tracer);
	if (spec->flight.has_trigger && !traceoff_stays_in_its_instance())
		return fail(err, "on this kernel a trigger would stop other users' tracing; send "
				 "SIGUSR1 instead");
	return 0;
}

static int check(struct capture *capture, struct error *err)
{
	const struct capture_spec *spec = capture->spec;
	unsigned long_size;
	size_t page_size;

	if ((spec->command && command_find(&capture->command, spec, err)) ||
	    scope_find(&capture->scope, &spec->scope, err) || kernel_open(err) ||
	    (spec->output && outfile_prepare(&capture->output, spec->output, true, err)) ||
	    kernel_page_layout(nullptr, &long_size, &page_size, err) ||
	    trace_clock_choose(&capture->clock, spec->clock, err))
		return -1;
	if (run_folder_open(err) < 0)
		return -1;
	/* First, so that what a dead run left is not taken for another user's. */
	undo_sweep_aloud();
	capture->trace = trace_new(long_size, HOST_IS_BIG_ENDIAN);
	capture->trace->counts_ns = capture->clock.counts_ns;
	json_object_set_new(capture->trace->meta, "events_enabled", json_array());
	if (check_flight(spec, err) || check_tracer(spec->tracer, err) ||
	    parts_run(capture, STEP_CHECK, err))
		return -1;
	if (spec->tracer && !capture->tracer_is_driven)
		return fail_usage(err, "ktrace does not drive the %s tracer", spec->tracer);
	return check_cpus_and_buffer(capture, err);
}

static int set_option(const struct instance *instance, const char *option, struct error *err)
{
	if (!instance_append(instance, "trace_options", option, err))
		return 0;
	if (err->code == EINVAL)
		error_format(err,
			     "this kernel has no trace option '%s'; %s/trace_options lists them",
			     option, kernel_tracefs_path());
	return -1;
}

static bool is_a_tracers_option(const char *name)
{
	return !strncmp(name, "funcgraph-", 10) || !strncmp(name, "func_", 5) ||
	       !strncmp(name, "func-", 5) || !strcmp(name, "sleep-time") ||
	       !strcmp(name, "graph-time");
}

/* It is the whole machine's, though it is set in the instance. */
static int set_shared_option(struct capture *capture, const char *option, const char *file,
			     struct error *err)
{
	char *old = toplevel_get(file);
	bool changes = old && *old != (strncmp(option, "no", 2) ? '1' : '0');
	bool failed = changes && toplevel_lock(capture->undo, "tracer-options", err);

	if (failed && err->code == EBUSY)
		error_prefix(err, "this kernel has one set of tracer options for all, and ");
	failed = failed || (changes && undo_add(capture->undo, UNDO_WRITE, file, old, err)) ||
		 set_option(capture->instance, option, err) ||
		 (changes && undo_hold(capture->undo, file, err));
	free(old);
	return failed ? -1 : 0;
}

static int set_asked_option(struct capture *capture, const char *option, struct error *err)
{
	char *file = option_file(option);
	const char *name = file + strlen("options/");
	int result = 0;

	if (option_acts_on_everyone(name))
		note("the option %s is left as it is, since it acts on every user's tracing", name);
	else if (!is_a_tracers_option(name) || !instance_shares_tracer_options() ||
		 capture->instance->borrowed)
		result = set_option(capture->instance, option, err);
	else if (strcmp(name, "func_stack_trace") != 0) /* functions.c sets that one safely */
		result = set_shared_option(capture, option, file, err);
	free(file);
	return result;
}

static int choose_cpus(const struct capture *capture, struct error *err)
{
	struct cpus cpus = capture->spec->cpus;
	struct buf mask = {};

	/* A new instance has them all; the top level has what its last user left. */
	if (!cpus_count(&cpus) && capture->instance->borrowed &&
	    ring_possible_cpus(nullptr, &cpus, err))
		return -1;
	cpus_put_mask(&mask, &cpus);

	int result = cpus_count(&cpus) ? instance_write(capture->instance, "tracing_cpumask",
							buf_string(&mask), err)
				       : 0;

	buf_free(&mask);
	return result;
}

/* Old kernels lack the file, or give it no write permission, which stops all but root. */
static int set_wake_level(const struct instance *instance, struct error *err)
{
	if (!instance_has(instance, "buffer_percent") ||
	    !instance_write_number(instance, "buffer_percent", WAKE_PERCENT, err))
		return 0;
	return err->code == EACCES ? 0 : -1;
}

static int configure_instance(struct capture *capture, struct error *err)
{
	const struct capture_spec *spec = capture->spec;
	const struct instance *instance = capture->instance;

	if (instance_write(instance, "trace_clock", capture->clock.name, err) ||
	    instance_write_number(instance, "buffer_size_kb",
				  (long long)(capture->result.buffer_bytes + 1023) / 1024, err) ||
	    set_wake_level(instance, err) ||
	    (spec->kernel_stacks && set_option(instance, "stacktrace", err)) ||
	    (spec->user_stacks && set_option(instance, "userstacktrace", err)))
		return -1;
	if (choose_cpus(capture, err) || parts_run(capture, STEP_CONFIGURE, err))
		return -1;
	/* Last, as a tracer brings options of its own. */
	vec_for_each(option, &spec->trace_options)
		if (set_asked_option(capture, *option, err))
			return -1;
	capture->switch_fd = instance_open(instance, "tracing_on", O_WRONLY, err);
	return capture->switch_fd < 0 ? -1 : 0;
}

/* Markers, stacks and the tracers' records appear without being enabled. */
static int declare_built_in_events(struct capture *capture, struct error *err)
{
	char **names = tracefs_system_events(nullptr, "ftrace");
	int result = 0;

	for (char **name = names; name && *name && !result; name++) {
		char *full_name = mem_printf("ftrace:%s", *name);

		result = kernel_declare(capture->trace, full_name, err);
		free(full_name);
	}
	tracefs_list_free(names);
	return result;
}

static int fork_command(struct capture *capture, struct error *err)
{
	char *marker_path = instance_path(capture->instance, "trace_marker");
	struct command_setting setting = {
		.tasks = capture->tasks,
		.switch_fd = capture->spec->scope.command ? capture->switch_fd : -1,
		.marker_path = marker_path,
		.signal_mask = capture->old_signal_mask,
		.file_limit = capture->old_file_limit,
	};
	int result = command_fork(&capture->command, capture->spec, &setting, err);

	free(marker_path);
	return result;
}

static int start_watcher(struct capture *capture, struct error *err)
{
	errno = pthread_create(&capture->watcher, nullptr, capture_watch, capture);
	if (errno)
		return fail_errno(err, "cannot start a thread");
	thread_wait(&capture->watcher_ready);
	return 0;
}

static int choose_tasks(struct capture *capture, struct error *err)
{
	struct pids *own = &capture->own_pids;
	int command_pid = 0;

	tasks_introduce_self(capture->tasks);
	vec_push(own, (int)getpid());
	vec_push(own, capture->watcher_tid);
	drain_add_thread_ids(capture->drain, own);
	vec_for_each(pid, own)
		if ((*pid = tasks_kernel_pid(capture->tasks, *pid, err)) < 0)
			return -1;
	if (capture->spec->scope.command &&
	    (command_pid = tasks_kernel_pid(capture->tasks, capture->command.pid, err)) < 0)
		return -1;
	/* Once this process has gone, its pids may be anyone's. */
	if (capture->spec->flight.stays)
		own->len = 0;
	capture->scope.instance = capture->instance;
	capture->scope.tasks = capture->tasks;
	capture->scope.has_functions = capture->traces_functions;
	return scope_apply(&capture->scope, command_pid, err);
}

/*
 * It runs at every system call. The recorder's ids are close together, so one or two comparisons
 * settle it for any other task.
 */
char *capture_own_filter(const struct capture *capture)
{
	const struct pids *own = &capture->own_pids;
	struct buf filter = {};
	int first = INT_MAX, last = 0;

	if (scope_is_narrowed(&capture->spec->scope) || !own->len)
		return nullptr;
	vec_for_each(pid, own) {
		first = MIN(first, *pid);
		last = MAX(last, *pid);
	}
	buf_printf(&filter, "(common_pid > %d || common_pid < %d || (", last, first);
	vec_for_each(pid, own)
		buf_printf(&filter, "%scommon_pid != %d", pid == own->items ? "" : " && ", *pid);
	buf_puts(&filter, "))");
	return buf_string(&filter);
}

static int publish_marker(struct capture *capture, struct error *err)
{
	char *path = instance_path(capture->instance, "trace_marker");
	int result = undo_add(capture->undo, UNDO_MARKER, path + strlen(kernel_tracefs_path()) + 1,
			      "", err);

	free(path);
	return result;
}

int capture_set_up(struct capture *capture, struct error *err)
{
	const struct capture_spec *spec = capture->spec;

	if (check(capture, err))
		return -1;
	if (spec->flight.stays && kept_check_name(spec->flight.stays, err))
		return -1;
	if (!(capture->undo = undo_open(err)) || parts_run(capture, STEP_PREPARE, err))
		return -1;
	if (!capture->instance)
		capture->instance = instance_create(
			capture->undo,
			spec->instance_name ? spec->instance_name : undo_name(capture->undo), err);
	if (!capture->instance ||
	    !(capture->tasks = tasks_open(capture->undo, capture->clock.name, err)))
		return -1;
	if (capture->needs_symbols)
		capture_load_symbols(capture);
	if (configure_instance(capture, err) || declare_built_in_events(capture, err) ||
	    (spec->command && fork_command(capture, err)))
		return -1;
	capture->drain = drain_open(capture->instance, spec, &capture->clock, capture->tasks, err);
	if (!capture->drain || start_watcher(capture, err) || choose_tasks(capture, err) ||
	    parts_run(capture, STEP_ENABLE, err) || publish_marker(capture, err))
		return -1;
	if (!spec->flight.stays)
		capture_name_present_modules(capture);
	if (capture->instance->borrowed)
		return borrowed_settle(capture->instance->borrowed, err);
	if (spec->flight.stays)
		return 0;
	capture->tether_fd = instance_open(capture->instance, "free_buffer", O_WRONLY, err);
	return capture->tether_fd < 0 ? -1 : 0;
}

#include "lib/capture/kept.h"

#include <unistd.h>

#include "lib/base/io.h"
#include "lib/base/json.h"
#include "lib/capture/kernel.h"
#include "lib/capture/run_folder.h"
#include "lib/capture/session.h"

/* The state is what a file needs that the kernel no longer tells, such as probes' plain names. */
#define STATE_SUFFIX ".flight"
#define ASIDE_SUFFIX ".ktr"
#define LOCK "flight"

static bool exists(const char *name, const char *suffix)
{
	char *path = run_folder_path(name, suffix);
	bool found = !access(path, F_OK);

	free(path);
	return found;
}

static void forget(const char *name, const char *suffix)
{
	char *path = run_folder_path(name, suffix);

	unlink(path);
	free(path);
}

int kept_check_name(const char *name, struct error *err)
{
	if (run_folder_open(err) < 0)
		return -1;
	if (exists(name, STATE_SUFFIX))
		return fail(err,
			    "the flight recorder '%s' runs already; 'ktrace stop' ends it, and -B "
			    "names another",
			    name);
	return 0;
}

/* Call it with the lock held. */
static int save_state(struct capture *capture, json_t *state, const char *name, struct error *err)
{
	char *path = run_folder_path(name, STATE_SUFFIX), *next = run_folder_path(LOCK, ".next");
	int result = 0;

	json_object_set_new(
		state, "start",
		json_pack("[II]", (json_int_t)capture->start.ts, (json_int_t)capture->start.wall));
	json_object_set_new(state, "counts", drain_save_counts(capture->drain));
	/* In a namespace it would read names that the next extract needs. */
	if (!proc_in_pid_namespace())
		tasks_remember_all(capture->tasks);
	json_object_set_new(state, "groups", tasks_save_groups(capture->tasks));
	json_object_set_new(state, "enabled_size", json_count(capture->enabled_size));
	if (json_dump_file(state, next, JSON_COMPACT) || rename(next, path))
		result = fail_errno(err, "cannot write %s", path);
	free(next);
	free(path);
	return result;
}

/* The log removes the state, so that a kill at any moment leaves both or neither. */
static int claim_name(struct capture *capture, json_t *state, const char *name, struct error *err)
{
	char *file = mem_printf("%s" STATE_SUFFIX, name);
	int lock = run_folder_lock(LOCK, err);
	bool failed = lock < 0 || kept_check_name(name, err) ||
		      undo_add(capture->undo, UNDO_FILE, file, "", err) ||
		      save_state(capture, state, name, err);

	io_close(&lock);
	free(file);
	return failed ? -1 : 0;
}

int kept_leave(struct capture *capture, struct error *err)
{
	const struct capture_spec *spec = capture->spec;
	json_t *formats = json_array();
	struct buf cpus = {};

	vec_for_each(type, &capture->trace->types)
		if ((*type)->role != ROLE_GAP)
			json_array_append_new(formats, json_pack("[so]", (*type)->system,
								 json_text((*type)->text)));
	cpus_put_list(&cpus, &spec->cpus);

	json_t *state = json_pack("{sssssssOso}", "run", undo_name(capture->undo), "instance",
				  capture->instance->name, "cpus", buf_string(&cpus), "meta",
				  capture->trace->meta, "formats", formats);
	int result = claim_name(capture, state, spec->flight.stays, err);

	json_decref(state);
	buf_free(&cpus);
	if (result)
		return -1;
	forget(spec->flight.stays, ASIDE_SUFFIX);
	io_close(&capture->switch_fd);
	result = undo_leave(capture->undo, err);
	capture->undo = nullptr;
	return result;
}

static int restore_trace(struct capture *capture, const json_t *state, struct error *err)
{
	const json_t *formats = json_object_get(state, "formats"),
		     *start = json_object_get(state, "start");
	const char *system, *text;
	unsigned long_size;
	size_t page_size;

	if (kernel_page_layout(nullptr, &long_size, &page_size, err))
		return -1;
	capture->trace = trace_new(long_size, HOST_IS_BIG_ENDIAN);
	json_object_update(capture->trace->meta, json_object_get(state, "meta"));
	for (size_t i = 0; !json_unpack(json_array_get(formats, i), "[ss]", &system, &text); i++)
		if (!trace_declare(capture->trace, system, bytes_of(text), err))
			return -1;
	capture->start = (struct clock_pair){ json_integer_value(json_array_get(start, 0)),
					      json_integer_value(json_array_get(start, 1)) };
	return trace_clock_choose(&capture->clock, trace_meta(capture->trace, "clock"), err);
}

static int attach(struct capture *capture, struct capture_spec *spec, const json_t *state,
		  struct error *err)
{
	const char *instance = json_member_text(state, "instance"),
		   *cpus = json_member_text(state, "cpus");

	if (capture_take_over_signals(capture, err) || restore_trace(capture, state, err) ||
	    (*cpus && cpus_parse_list(&spec->cpus, cpus, err)))
		return -1;
	/* A borrowed top level has no name. */
	if (*instance && !(capture->instance = instance_find(instance)))
		return fail(err,
			    "someone has removed the instance %s; 'ktrace clean --all' removes the "
			    "rest",
			    instance);
	if (!(capture->tasks = tasks_attach(json_member_text(state, "run"), err)) ||
	    !(capture->drain =
		      drain_open(capture->instance, spec, &capture->clock, capture->tasks, err)))
		return -1;
	tasks_load_groups(capture->tasks, json_object_get(state, "groups"));
	drain_load_counts(capture->drain, json_object_get(state, "counts"));
	capture->enabled_size = json_amount(state, "enabled_size");
	return 0;
}

static void remark_if_stopped(const struct capture *capture)
{
	char *on = instance_read(capture->instance, "tracing_on");

	if (on && *on == '0')
		note("this recorder's events end early: a trigger or another program has stopped "
		     "it");
	free(on);
}

static int extract(const struct kept_request *request, json_t *state, struct error *err)
{
	struct capture_spec spec = { .flight = { .on = true, .quiet = request->quiet } };
	struct capture *capture = capture_new(&spec);
	char *aside = run_folder_path(request->name, ASIDE_SUFFIX);
	struct flight_file file = { request->path ? request->path : aside,
				    request->stops ? "stop" : "extract", false, !request->path };
	struct capture_result unused;
	struct error later;
	int result = attach(capture, &spec, state, err);

	if (!result)
		remark_if_stopped(capture);
	/* A path that will not do must leave the recorder running. */
	if (!result && request->stops)
		result = outfile_prepare(&capture->output, file.path, true, err)
				 ? -1
				 : instance_write(capture->instance, "tracing_on", "0", err);
	if (!result) {
		if (!request->path)
			unlink(aside);
		result = flight_save(capture, &file, err);
		/* Until the state moves on, the next extract counts these events as lost. */
		if (!result && !request->stops)
			result = save_state(capture, state, request->name, err);
	}
	capture_close(capture, &unused, &later);
	free(aside);
	return result;
}

static int refuse_unknown(const char *name, struct error *err)
{
	struct strings names = {};

	run_folder_list(STATE_SUFFIX, &names, err);
	if (!names.len)
		return fail(err, "no flight recorder runs; 'ktrace start' starts one");
	error_format(err, "no flight recorder is named '%s'; choose one with -B:", name);
	vec_for_each(other, &names)
		error_append(err, " %s", *other);
	strings_free(&names);
	return -1;
}

int kept_extract(const struct kept_request *request, struct error *err)
{
	/* Two readers at once would each get a part of the events. */
	int lock = kernel_open(err) ? -1 : run_folder_lock(LOCK, err);

	if (lock < 0)
		return -1;
	undo_sweep_aloud();

	char *path = run_folder_path(request->name, STATE_SUFFIX);
	json_t *state = json_load_file(path, 0, nullptr);
	int result = state ? extract(request, state, err) : refuse_unknown(request->name, err);

	if (!result && request->stops) {
		result = undo_take_back(json_member_text(state, "run"), err);
		unlink(path);
	}
	json_decref(state);
	io_close(&lock);
	free(path);
	return result;
}

char *kept_aside(const char *name)
{
	struct error ignored;

	return run_folder_open(&ignored) >= 0 && exists(name, ASIDE_SUFFIX)
		       ? run_folder_path(name, ASIDE_SUFFIX)
		       : nullptr;
}

int kept_remove_all(struct strings *names, struct error *err)
{
	if (run_folder_list(STATE_SUFFIX, names, err) || run_folder_list(ASIDE_SUFFIX, names, err))
		return -1;

	int result = undo_take_back(nullptr, err);

	vec_for_each(name, names) {
		forget(*name, STATE_SUFFIX);
		forget(*name, ASIDE_SUFFIX);
	}
	return result;
}

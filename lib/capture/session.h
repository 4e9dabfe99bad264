/* The inside of a capture, shared by the parts that set up one kind of tracing each. */
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "lib/base/outfile.h"
#include "lib/capture/capture.h"
#include "lib/capture/command.h"
#include "lib/capture/drain.h"
#include "lib/capture/ending.h"
#include "lib/capture/scope.h"
#include "lib/capture/thread.h"

#define PART_LIMIT 8

struct capture {
	const struct capture_spec *spec;
	struct capture_calls calls;
	struct capture_result result;

	struct undo *undo;
	struct instance *instance;
	struct tasks *tasks;
	struct trace_clock clock;
	struct scope scope;
	struct command command;
	struct drain *drain;
	int switch_fd;	       /* tracing_on */
	int tether_fd;	       /* free_buffer: when it closes, however that comes, tracing stops */
	struct pids own_pids;  /* the recorder's threads, as the kernel knows them */
	bool traces_functions; /* set by a part's check */
	bool tracer_is_driven; /* likewise: some part takes care of spec->tracer */
	bool needs_symbols;    /* likewise: load them before tracing starts */
	void *part_states[PART_LIMIT];

	struct trace *trace;
	struct outfile output;
	int live_pipe[2];
	struct ktr_writer *writer;
	bool symbols_loaded, strings_loaded;
	json_t *closing_meta; /* provenance that is known only at the end */

	sigset_t old_signal_mask;
	struct rlimit old_file_limit;
	int signal_fd, notify_fd, wall_step_fd;
	struct ending ending;
	pthread_t watcher;
	int watcher_tid;
	sem_t watcher_ready, watcher_go;
	struct clock_pair start; /* of the file; a flight recorder moves it on with each */
	VEC(struct clock_pair) wall_steps; /* since the last mark */
	uint64_t last_mark;
	size_t enabled_size; /* see emptied_measure */
	struct strings saved_files;
	unsigned last_file_number;
	uint64_t started_at; /* CLOCK_MONOTONIC */
	bool failed;
	struct error failure;
};

/* Every step is optional. They come in this order, each for all parts before the next. */
struct capture_part {
	size_t state_size;
	/* Refuses mistakes, and changes nothing. */
	int (*check)(struct capture *capture, void *state, struct error *err);
	/* Makes what the instance will use, such as probes: it is undone after the instance is
	 * gone. */
	int (*prepare)(struct capture *capture, void *state, struct error *err);
	/* The instance has its size, clock and options; tracing is off and no ring is open yet. */
	int (*configure)(struct capture *capture, void *state, struct error *err);
	/* The pid lists are set and own_pids is known. */
	int (*enable)(struct capture *capture, void *state, struct error *err);
	/* Ten times a second while tracing, on the watcher's thread. */
	int (*tick)(struct capture *capture, void *state, struct error *err);
	/* Tracing is off and the rings are drained; the file is still open. */
	int (*finish)(struct capture *capture, void *state, struct error *err);
	/* Always called, before the undo log is replayed. */
	void (*release)(struct capture *capture, void *state);
};

enum part_step {
	STEP_CHECK,
	STEP_PREPARE,
	STEP_CONFIGURE,
	STEP_ENABLE,
	STEP_TICK,
	STEP_FINISH,
};

int parts_run(struct capture *capture, enum part_step step, struct error *err);
void parts_release(struct capture *capture);

/* capture.c: a capture that has nothing yet, and that capture_close takes. */
struct capture *capture_new(const struct capture_spec *spec);
int capture_take_over_signals(struct capture *capture, struct error *err);
/* Nanoseconds since tracing started. */
uint64_t capture_elapsed(const struct capture *capture);
/* If result is not 0 the capture has failed. The first failure is the one that is reported. */
void capture_keep_failure(struct capture *capture, int result, const struct error *err);
/* setup.c: everything up to the moment when tracing can be switched on. */
int capture_set_up(struct capture *capture, struct error *err);
/* provenance.c */
void capture_describe(struct capture *capture);
void capture_describe_end(struct capture *capture, const char *reason);
/* watch.c: the thread that keeps up a running capture, and finishes the file. */
void *capture_watch(void *capture);
/* file.c */
int capture_begin_file(struct capture *capture, struct error *err);
int capture_mark(struct capture *capture, uint64_t settled, struct error *err);
int capture_finish_file(struct capture *capture, uint64_t end, struct error *err);
void capture_load_symbols(void *capture);
/* emptied.c */
size_t emptied_measure(const struct capture *capture);
/* Returns 1 if the rings were emptied, and adds gaps from the last mark until then. Or 0, or -1. */
int emptied_check(struct capture *capture, uint64_t until, struct error *err);
/* modules.c */
/* Call it once the events are enabled: a module can go before the file asks for its names. */
void capture_name_present_modules(struct capture *capture);
void capture_follow_modules(struct capture *capture);

struct flight_file {
	const char *path;
	const char *reason;
	bool rearm;	/* switch tracing on again */
	bool is_hidden; /* its path is not for the user */
};

/* flight.c: writes what the rings hold as one file, and adds to the result's totals. */
int flight_save(struct capture *capture, const struct flight_file *file, struct error *err);
/* Saves a numbered file if that was asked for or the trigger has fired. */
int flight_follow(struct capture *capture, bool asked, struct error *err);
int flight_finish(struct capture *capture, bool asked, struct error *err);
/* kept.c: refuses a name that is taken; leaves the running capture in the kernel. */
int kept_check_name(const char *name, struct error *err);
int kept_leave(struct capture *capture, struct error *err);

/* Sets the filter of a declared event. If the kernel rejects it, says why. */
int capture_write_filter(const struct capture *capture, const char *name, const char *filter,
			 struct error *err);
/* A filter that leaves out the recorder's own threads, to free; NULL if a pid list does that. */
char *capture_own_filter(const struct capture *capture);

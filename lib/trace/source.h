/* Where events come from: a file, a pipe or a live capture. */
#pragma once

#include "lib/base/cpus.h"
#include "lib/trace/batch.h"
#include "lib/trace/trace.h"

/* What the reader will throw away. A source may use it to skip work, or ignore it. */
struct source_hints {
	uint64_t from;
	uint64_t to;
	const struct cpus *cpus; /* NULL: all */
	/* NULL: all. The type may not have been parsed yet. */
	bool (*wants)(void *context, struct event_type *type);
	void *context;
	bool is_one_of_many; /* being read side by side, so memory counts for more than speed */
};

struct source {
	/*
	 * Adds events to an empty batch. Returns 1 if there may be more (the batch can be empty),
	 * 0 at the end (it is empty), or -1. Damage is no failure: see source_damage. Wherever
	 * it may have cost events there is a gap, which comes before the events of that time.
	 */
	int (*read)(struct source *source, struct batch *batch, struct error *err);
	void (*close)(struct source *source);

	VEC(struct trace *) traces; /* one, unless several files are merged */
	/* Formats and symbols still arrive, so nothing may use them during a read. */
	bool streaming;
	/* Every event up to this time has been delivered, however idle the machine is. */
	uint64_t settled;
	/* When the recording began; for a file without that, its first event. 0 if unknown. */
	uint64_t start;
	uint64_t end;	/* no event is later; 0 while that is not known */
	uint64_t bytes; /* the size of the file, or what has been read of a stream */
	struct source_hints hints;

	unsigned damage_count;
	struct error damage; /* the first few places */
};

struct source_options {
	bool verify; /* check the parts of a file that reading its events does not touch */
};

/* Opens a trace of any kind, told by its content. "-" is standard input. */
struct source *source_open(const char *path, const struct source_options *options,
			   struct error *err);
/* The same for an open file or pipe, which stays the caller's. name is for messages. */
struct source *source_open_fd(int fd, const char *name, const struct source_options *options,
			      struct error *err);
void source_close(struct source *source);

/* Empties the batch, and reads into it. Returns what read does. */
int source_read(struct source *source, struct batch *batch, struct error *err);

typedef int take_batch_fn(void *context, const struct batch *batch, struct error *err);

/* Calls take with each batch, empty ones too, until the end or a failure. */
int source_each(struct source *source, take_batch_fn *take, void *context, struct error *err);

/* For a source that wraps another and began as a copy of it: reads, and keeps the copy current. */
int source_read_through(struct source *outer, struct source *inner, struct batch *batch,
			struct error *err);
/* For implementations: the defaults, and a part of the input that could not be read. */
void source_init(struct source *source);
PRINTF_LIKE(2) void source_damage(struct source *source, const char *format, ...);
/* After reading: fails if the input was past the limits, or cut or damaged, naming the places. */
int source_check(const struct source *source, struct error *err);

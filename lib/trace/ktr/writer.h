/* Appends chunks to a .ktr file or pipe. Any thread may call it. */
#pragma once

#include "lib/trace/ktr/encoder.h"
#include "lib/trace/trace.h"

/* How a writer learns what its events refer to. Calls come from the writer's callers' threads. */
struct ktr_writer_calls {
	/* As in encoder_calls. */
	void (*name_tasks)(void *context, struct encoder *encoder, const int32_t *pids,
			   size_t count, uint64_t last_ts);
	/* If set, called by ktr_writer_mark before it looks in trace->symbols or trace->strings. */
	void (*load_symbols)(void *context);
	void (*load_strings)(void *context);
	void *context;
};

/*
 * Writes the head and trace->meta to each of the descriptors that is not negative. The trace must
 * outlive the writer, which parses its types when they are first used.
 */
struct ktr_writer *ktr_writer_open(struct trace *trace, int fd, int second_fd,
				   const struct ktr_writer_calls *calls, struct error *err);
void ktr_writer_free(struct ktr_writer *writer);

/* Once fd is readable, a write to the first descriptor fails rather than wait for its reader. */
void ktr_writer_give_up_at(struct ktr_writer *writer, int fd);
/*
 * From now on, holds the room on the disk that closing the file will take. When the disk or a size
 * limit leaves no more than that, flushes fail until ktr_writer_begin_closing, and nothing is cut.
 */
int ktr_writer_hold_room(struct ktr_writer *writer, struct error *err);
void ktr_writer_begin_closing(struct ktr_writer *writer);

/* Makes the lane's records a chunk, if it has any. After a failed write, every call fails. */
int ktr_writer_flush(struct ktr_writer *writer, struct encoder *encoder, struct lane *lane,
		     struct error *err);
/*
 * Writes the names and strings that the chunks so far need, then promises that every event up
 * to settled has been written. pair may be NULL. One thread only.
 */
int ktr_writer_mark(struct ktr_writer *writer, uint64_t settled, const struct clock_pair *pair,
		    struct error *err);
/* Writes provenance that is known only now, which may be NULL, and the index. */
int ktr_writer_finish(struct ktr_writer *writer, const json_t *meta, struct error *err);

uint64_t ktr_writer_size(struct ktr_writer *writer);
/* The records of that type that have been written. */
uint64_t ktr_writer_count(struct ktr_writer *writer, uint16_t type_id);

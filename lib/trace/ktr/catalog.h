/* Learns which events chunks a .ktr file holds: from its index, or by reading it in order. */
#pragma once

#include "lib/trace/ktr/input.h"
#include "lib/trace/source.h"

/* An events chunk that has not been decoded yet. */
struct chunk_ref {
	struct chunk_ref *next;
	struct chunk_ref *rare; /* the copy of its rare types, if it has one */
	uint64_t offset; /* 0: it stands for chunks that may be missing, and holds only their times
			  */
	uint64_t sound_until; /* earlier chunks of the lane that are missing begin no sooner */
	struct events_summary summary;
	bool is_passed;
	struct bytes body; /* from a pipe only; empty if it is damaged */
	uint8_t bytes[];
};

struct catalog {
	struct source *source;
	struct ktr_input input;
	struct ZSTD_DCtx_s *zstd;
	/* Each takes the ref, to free() it. */
	void (*add_chunk)(struct source *source, struct chunk_ref *ref);
	void (*add_rare)(struct source *source, struct chunk_ref *ref);

	uint64_t horizon; /* all events up to this time are in the chunks found so far */
	uint64_t last_mark;
	uint64_t last_ts;	   /* of any chunk */
	VEC(uint64_t) cpu_last_ts; /* of the kernel's events */
	/*
	 * After damage that took the summaries too, each CPU's events are in doubt until its next
	 * chunk tells what it lacks.
	 */
	bool in_doubt;
	uint64_t sound_until; /* the last mark before that damage */
	struct cpus heard_from;
	uint64_t user_names; /* how many have been read, by their weight */
	bool ended;
	bool has_tail;
};

/* Finds every chunk of a seekable file. thorough: read them all rather than trust the index. */
void catalog_read_all(struct catalog *catalog, bool thorough);
/* Reads one more chunk in order, or sets ended. */
void catalog_read_next(struct catalog *catalog);

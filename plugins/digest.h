/* All that one pass can learn of a trace whose content is not known: for summary and diff. */
#pragma once

#include "latency/calls.h"
#include "latency/latency.h"
#include "plugins/task_times.h"
#include "plugins/type_counts.h"

#define DIGEST_KINDS 7

struct emitter {
	const struct trace *trace;
	struct task task;
	uint64_t events;
};

struct function_time {
	uint64_t calls, self_ns;
};

/* It points into the source, which must stay open. */
struct digest {
	const struct source *source;
	uint64_t events, start, duration;
	VEC(struct type_count) types; /* by serial */
	struct map emitters;	      /* by machine and pid */
	bool has_stacks;
	bool has_task_times;
	struct needs needs;
	struct states states;
	struct family family;
	struct calls calls;
	VEC(struct function_time) functions; /* by number */
	struct latency *latencies[DIGEST_KINDS];
};

/* The digest starts as zeroes. The scope may be NULL. worst: how many cases of a kind to keep. */
int digest_read(struct digest *digest, struct source *source, const struct scope_spec *scope,
		size_t worst, struct error *err);
void digest_free(struct digest *digest);

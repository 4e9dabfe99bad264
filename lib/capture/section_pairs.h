/* Finds the sections in what a latency tracer writes. Nothing here touches the kernel. */
#pragma once

#include <stdint.h>

#include "lib/base/mem.h"

/* Of one section. Later calls are only counted, but for the last. */
#define SECTION_STEP_LIMIT 262144

enum section_step_kind : uint8_t {
	SECTION_CALL,	/* a function; also the two places where a section begins and ends */
	SECTION_WAKEUP, /* the tracer begins to follow task */
	SECTION_SWITCH, /* the task that it follows gets a CPU */
	SECTION_FRAME,	/* one address of a stack, innermost first */
	/* These only steer the pairing. */
	SECTION_CLOSE, /* the tracer's own call, after the end of a section */
	SECTION_LEAVE, /* task leaves its CPU */
	SECTION_GAP,   /* records are missing from ts to until */
};

struct section_step {
	uint64_t ts;
	union {
		uint64_t ip;
		uint64_t until;
	};
	uint64_t parent;
	int32_t pid; /* the one that was running */
	int32_t task;
	int16_t prio;
	int16_t task_prio;
	uint16_t cpu;
	enum section_step_kind kind;
	uint8_t flags;
	uint8_t preempt_count;
};

struct section {
	const struct section_step *first;
	const struct section_step *last;  /* the frames of its stack follow it */
	const struct section_step *limit; /* after the frames */
	uint64_t omitted;
};

/* Set the first three; the rest starts as zeroes. */
struct section_pairs {
	bool has_functions;
	void (*found)(void *context, const struct section *section);
	void *context;

	VEC(struct section_step) steps;
	size_t end; /* the number of steps up to the section's last; 0 while it is open */
	uint64_t omitted;
	uint64_t blind_until;
	bool in_step; /* the next call is known to begin a section */
};

/* The irqsoff family: the steps of one CPU. */
void section_pairs_take_critical(struct section_pairs *pairs, const struct section_step *step);
/* The wakeup family: the steps of all CPUs, by time. */
void section_pairs_take_wakeup(struct section_pairs *pairs, const struct section_step *step);
/* A section is held back for its stack until the next begins, or until this call. */
void section_pairs_settle(struct section_pairs *pairs);

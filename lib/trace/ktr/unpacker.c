#include "lib/trace/ktr/unpacker.h"

#include <pthread.h>
#include <zstd.h>

#include "lib/base/turns.h"
#include "lib/base/units.h"
#include "lib/trace/ktr/decoder.h"

/* A machine with thousands of CPUs needs more for its open chunks, and has a file to match. */
#define MEMORY_IN_ANY_FILE (192 << 20)
#define MEMORY_PER_BYTE 256
/* Chunks with sound checksums that make no sense. Each may have taken long to unpack. */
#define MALFORMED_LIMIT 16

#define THREAD_LIMIT 3
/* Records that are worth a thread, and memory that is worth using again. */
#define LARGE_CHUNK 2048
/* Records whose memory is worth waiting for. */
#define HUGE_CHUNK 16384
/* Past this much, as with hundreds of CPUs, the open chunks go in small pieces. */
#define AMPLE_MEMORY (32 << 20)
#define SMALL_PIECE 512

struct job {
	const struct chunk_ref *ref; /* NULL: it is free */
	struct decoder *decoder;
	struct decoded_chunk *chunk; /* NULL: the body is damaged */
	ZSTD_DCtx *zstd;	     /* for its thread */
	size_t enough;		     /* rows */
	size_t decoder_memory;
	bool is_sound;
	bool has_thread;
	pthread_t thread;
};

struct unpacker {
	struct catalog *catalog;
	struct source *source;
	VEC(const struct chunk_ref *) expected; /* once sorted, the earliest last */
	bool is_sorted;
	struct job jobs[THREAD_LIMIT + 1]; /* the one after those that run ahead is the caller's */
	unsigned ahead;
	VEC(struct decoded_chunk *) retired, spare;
	size_t large_retired;
	size_t memory; /* of the decoders, and of the chunks that are taken or retired */
	unsigned malformed;
};

struct unpacker *unpacker_new(struct catalog *catalog)
{
	struct unpacker *self = mem_new(struct unpacker);

	self->catalog = catalog;
	self->source = catalog->source;
	return self;
}

/* Of the types in a summary; a summary that makes no sense has one. */
static size_t wanted_records(const struct unpacker *self, const struct events_summary *summary)
{
	const struct source_hints *hints = &self->source->hints;
	struct wire types = wire_over(summary->types);
	size_t count = 0;

	while (wire_left(&types) && !types.bad) {
		struct event_type *type =
			trace_type_unparsed(self->source->traces.items[0], wire_varint(&types));
		size_t records = wire_bounded(&types, CHUNK_EVENT_LIMIT);

		count += hints->wants(hints->context, type) ? records : 0;
	}
	return count + types.bad;
}

bool unpacker_wants(const struct unpacker *self, const struct events_summary *summary)
{
	const struct source_hints *hints = &self->source->hints;

	return summary->last_ts >= hints->from && summary->first_ts <= hints->to &&
	       (!hints->cpus || cpus_has(hints->cpus, summary->lane.cpu)) &&
	       (!hints->wants || wanted_records(self, summary));
}

static bool rare_serves(const struct unpacker *self, const struct chunk_ref *ref)
{
	return ref->rare && self->source->hints.wants &&
	       wanted_records(self, &ref->rare->summary) == wanted_records(self, &ref->summary);
}

void unpacker_expect(struct unpacker *self, const struct chunk_ref *ref)
{
	if (ref->offset && ref->summary.kept >= LARGE_CHUNK)
		vec_push(&self->expected, ref);
}

/* A whole chunk gives a thread something to run ahead with. Pieces take less memory. */
static size_t rows_at_once(const struct unpacker *self)
{
	return self->memory > AMPLE_MEMORY ? SMALL_PIECE : self->ahead ? SIZE_MAX : LARGE_CHUNK;
}

static struct decoded_chunk *chunk_for(struct unpacker *self, size_t rows)
{
	return rows >= LARGE_CHUNK && self->spare.len ? self->spare.items[--self->spare.len]
						      : decoded_new();
}

static void load(struct unpacker *self, struct job *job, const struct chunk_ref *ref)
{
	struct ktr_input *input = &self->catalog->input;
	struct chunk found = { .body = ref->body, .body_is_sound = true };

	job->ref = ref;
	job->chunk = nullptr;
	if ((input->seekable && !ktr_input_at(input, ref->offset, &found)) ||
	    !found.body_is_sound || !found.body.len)
		return;
	if (!job->decoder)
		job->decoder = decoder_new();

	size_t wanted = decoder_load(job->decoder, self->source->traces.items[0], &ref->summary,
				     found.body, &self->source->hints);

	job->enough = rows_at_once(self);
	job->chunk = chunk_for(self, MIN(wanted, job->enough));
}

static void decode(struct job *job, ZSTD_DCtx *zstd)
{
	job->is_sound = job->chunk && decoder_start(job->decoder, zstd) &&
			decoder_run(job->decoder, job->chunk, job->enough);
}

static void *run(void *context)
{
	struct job *job = context;

	if (!job->zstd)
		job->zstd = mem_check(ZSTD_createDCtx());
	decode(job, job->zstd);
	return nullptr;
}

static void finish(struct unpacker *self, struct job *job)
{
	if (job->has_thread)
		pthread_join(job->thread, nullptr);
	else
		decode(job, self->catalog->zstd);
	job->has_thread = false;
	job->ref = nullptr;
	self->memory -= job->decoder_memory;
	self->memory += job->decoder_memory = job->decoder ? decoder_memory(job->decoder) : 0;
	self->memory += job->chunk ? decoded_memory(job->chunk) : 0;
	self->malformed += job->chunk && !job->is_sound;
}

static void abandon(struct unpacker *self, struct job *job)
{
	finish(self, job);
	unpacker_retire(self, job->chunk);
}

static int latest_first(const void *left, const void *right)
{
	const struct chunk_ref *const *a = left, *const *b = right;
	int order = COMPARE((*b)->summary.first_ts, (*a)->summary.first_ts);

	return order ? order : COMPARE((*b)->offset, (*a)->offset);
}

/* New memory costs as much as decoding into it, and the batches let go of a chunk soon. */
static bool should_wait_for_memory(const struct unpacker *self)
{
	return !self->spare.len && self->large_retired &&
	       self->expected.items[self->expected.len - 1]->summary.kept >= HUGE_CHUNK;
}

static void run_ahead(struct unpacker *self)
{
	if (!self->is_sorted) {
		unsigned cpus = self->expected.len > 1 && !self->source->hints.is_one_of_many
					? usable_cpus()
					: 1;

		self->ahead = cpus > 1 ? MIN(cpus, THREAD_LIMIT) : 0;
		if (self->ahead)
			vec_sort(&self->expected, latest_first);
		self->is_sorted = true;
	}
	for (struct job *job = self->jobs; job < self->jobs + self->ahead; job++) {
		/* The hints have narrowed since it began. */
		if (job->ref && job->ref->is_passed)
			abandon(self, job);
		while (!job->ref && self->expected.len && !should_wait_for_memory(self)) {
			const struct chunk_ref *ref = self->expected.items[--self->expected.len];

			if (ref->is_passed || !unpacker_wants(self, &ref->summary) ||
			    rare_serves(self, ref))
				continue;
			load(self, job, ref);
			job->has_thread = !pthread_create(&job->thread, nullptr, run, job);
		}
	}
}

static struct decoded_chunk *take(struct unpacker *self, const struct chunk_ref *ref)
{
	struct job *job = self->jobs;

	while (job < self->jobs + self->ahead && job->ref != ref)
		job++;
	if (job->ref != ref)
		load(self, job, ref);
	finish(self, job);

	struct decoded_chunk *chunk = job->is_sound ? job->chunk : nullptr;

	if (!chunk)
		unpacker_retire(self, job->chunk);
	if (chunk && decoder_has_more(job->decoder)) {
		chunk->rest = job->decoder;
		job->decoder = nullptr;
		job->decoder_memory = 0;
	}
	return chunk;
}

struct decoded_chunk *unpacker_take(struct unpacker *self, const struct chunk_ref *ref)
{
	run_ahead(self);

	struct decoded_chunk *chunk = rare_serves(self, ref) ? take(self, ref->rare) : nullptr;

	if (!chunk)
		chunk = take(self, ref);
	run_ahead(self);
	return chunk;
}

static bool is_large(const struct decoded_chunk *chunk)
{
	return chunk->rows.cap >= LARGE_CHUNK;
}

void unpacker_retire(struct unpacker *self, struct decoded_chunk *chunk)
{
	if (!chunk)
		return;
	if (chunk->rest)
		self->memory -= decoder_memory(chunk->rest);
	decoder_free(chunk->rest);
	chunk->rest = nullptr;
	vec_push(&self->retired, chunk);
	self->large_retired += is_large(chunk);
}

struct decoded_chunk *unpacker_take_next(struct unpacker *self, struct decoded_chunk *before)
{
	struct decoded_chunk *next = chunk_for(self, rows_at_once(self));
	bool is_sound = decoder_run(before->rest, next, rows_at_once(self));

	self->memory += decoded_memory(next);
	if (!is_sound) {
		self->malformed++;
		unpacker_retire(self, next);
		return nullptr;
	}
	if (decoder_has_more(before->rest)) {
		next->rest = before->rest;
		before->rest = nullptr;
	}
	return next;
}

void unpacker_reclaim(struct unpacker *self)
{
	size_t held = 0;

	vec_for_each(each, &self->retired) {
		struct decoded_chunk *chunk = *each;

		if (chunk->loan.holders > 1) {
			self->retired.items[held++] = chunk;
			continue;
		}
		self->memory -= decoded_memory(chunk);
		self->large_retired -= is_large(chunk);
		if (is_large(chunk) && self->spare.len <= self->ahead)
			vec_push(&self->spare, chunk);
		else
			loan_drop(&chunk->loan);
	}
	self->retired.len = held;
	run_ahead(self);
}

int unpacker_check(const struct unpacker *self, struct error *err)
{
	uint64_t room = MAX(MEMORY_IN_ANY_FILE, MEMORY_PER_BYTE * self->source->bytes);

	if (self->memory > room)
		return fail(err, "the trace is past the limits: it needs more than %s to decode",
			    human_size(room).text);
	if (self->malformed > MALFORMED_LIMIT)
		return fail(err,
			    "the trace is past the limits: over %d of its chunks make no sense",
			    MALFORMED_LIMIT);
	return 0;
}

void unpacker_shrink(struct unpacker *self)
{
	for (struct job *job = self->jobs; job < self->jobs + COUNT_OF(self->jobs); job++) {
		if (job->ref)
			abandon(self, job);
		self->memory -= job->decoder_memory;
		decoder_free(job->decoder);
		ZSTD_freeDCtx(job->zstd);
		*job = (struct job){};
	}
	vec_for_each(chunk, &self->spare)
		loan_drop(&(*chunk)->loan);
	vec_free(&self->spare);
	vec_free(&self->expected);
}

void unpacker_free(struct unpacker *self)
{
	if (!self)
		return;
	unpacker_shrink(self);
	vec_for_each(chunk, &self->retired)
		loan_drop(&(*chunk)->loan);
	vec_free(&self->retired);
	free(self);
}

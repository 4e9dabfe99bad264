#include "lib/capture/mappings/namer.h"

#include "lib/capture/elf/demangle.h"
#include "lib/capture/mappings/files.h"
#include "lib/capture/proc.h"

/* Names are remembered only so as not to write them twice. */
#define REMEMBERED_NAMES 100000
/* A recorder that writes nothing for long would otherwise keep every task that has ever run. */
#define REMEMBERED_TASKS 65536

struct namer {
	struct user_names *names;
	const struct trace_clock *clock;
	struct feed *feed;
	struct spaces spaces;
	struct files files;
	struct buf text;
	bool lost_changes;
	uint64_t crowded_at; /* when the tasks were last found to be too many */
	size_t task_limit;
};

static void take_change(void *context, const struct change *change)
{
	struct namer *namer = context;

	spaces_apply(&namer->spaces, change);
	namer->lost_changes |= change->kind == CHANGE_LOSS;
}

void namer_follow(struct namer *namer)
{
	feed_read(namer->feed, take_change, namer);
	if (namer->lost_changes)
		spaces_read_proc(&namer->spaces, namer->clock);
	namer->lost_changes = false;
	if (namer->spaces.lives.len > namer->task_limit) {
		uint64_t now = trace_clock_now(namer->clock);

		spaces_forget_before(&namer->spaces, namer->crowded_at, now);
		namer->crowded_at = now;
		namer->task_limit = namer->spaces.lives.len + REMEMBERED_TASKS / 4;
	}
}

static void name_address(struct namer *namer, const struct space_span *span,
			 const struct user_use *use, struct clock_pair now)
{
	struct user_epoch *epoch = user_names_epoch(namer->names, use->owner, span->since);
	struct mapping *mapping = space_mapping_at(span->space, use->address);

	if (!mapping || map_get(&epoch->names, use->address))
		return;

	const struct binary *binary = files_binary(&namer->files, mapping, span->pid, now);
	const struct mapped_file *file = &mapping->file;
	uint64_t address;

	if (!binary ||
	    !binary_address_of(binary, use->address - file->start + file->offset, PF_X, &address))
		return;

	const struct elf_symbol *symbol = binary_function_at(binary, address);

	user_names_add(namer->names, epoch, use->address, bytes_of(strrchr(file->path, '/') + 1),
		       bytes_of(symbol ? demangle(&namer->text, symbol->name, false) : ""),
		       symbol ? address - MIN(symbol->address, address) : address);
}

static void name_use(struct namer *namer, const struct user_use *use, struct clock_pair now)
{
	for (uint64_t ts = use->last;;) {
		struct space_span span = spaces_find(&namer->spaces, use->owner, ts);

		if (!span.space) {
			/* An epoch with no names, lest those of the pid's last holder apply. */
			user_names_epoch(namer->names, use->owner, use->first);
			return;
		}
		name_address(namer, &span, use, now);
		if (span.since <= use->first)
			return;
		ts = span.since - 1;
	}
}

static void learn(void *context, const struct user_use *uses, size_t count, uint64_t settled)
{
	struct namer *namer = context;
	struct clock_pair now = trace_clock_pair(namer->clock);

	if (namer->names->weight > REMEMBERED_NAMES)
		user_names_clear(namer->names);
	namer_follow(namer);
	for (size_t i = 0; i < count; i++)
		name_use(namer, &uses[i], now);
	spaces_forget_before(&namer->spaces, settled, now.ts);
}

struct namer *namer_open(struct trace *trace, const struct trace_clock *clock, struct error *err)
{
	if (proc_in_pid_namespace()) {
		error_format(err, "the pids in this namespace are not those of the trace");
		return nullptr;
	}

	/* First, so that nothing can happen between reading /proc and hearing of changes. */
	struct feed *feed = feed_open(clock, err);

	if (!feed)
		return nullptr;

	struct namer *namer = mem_new(struct namer);

	*namer = (struct namer){ &trace->user_names, clock, feed, .task_limit = REMEMBERED_TASKS };
	spaces_read_proc(&namer->spaces, clock);
	namer->names->learn = learn;
	namer->names->context = namer;
	return namer;
}

void namer_close(struct namer *namer)
{
	if (!namer)
		return;
	namer->names->learn = nullptr;
	feed_close(namer->feed);
	spaces_free(&namer->spaces);
	files_free(&namer->files);
	buf_free(&namer->text);
	free(namer);
}

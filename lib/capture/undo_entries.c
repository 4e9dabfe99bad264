#include "lib/capture/undo_entries.h"

#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/base/intern.h"
#include "lib/base/io.h"
#include "lib/capture/instance.h"
#include "lib/capture/proc.h"
#include "lib/capture/run_folder.h"

/* A dying recorder lets go of its files a moment after it lets go of its lock. */
#define BUSY_TRIES 40
#define BUSY_PAUSE_US 25000

struct entry {
	enum undo_action action;
	char *target, *text;
	off_t offset;
	bool done;
};

struct replay {
	int log;
	VEC(struct entry) entries;
	bool tracer_is_stuck;
};

static const char *const action_names[] = {
	[UNDO_INSTANCE] = "instance", [UNDO_WRITE] = "write", [UNDO_MARKER] = "marker",
	[UNDO_APPEND] = "append",     [UNDO_FILE] = "file",   [UNDO_HELD] = "holds",
};

int undo_entry_write(int log, enum undo_action action, const char *target, const char *text,
		     struct error *err)
{
	json_t *entry = json_pack("[sss]", action_names[action], target, text);

	if (!entry)
		return fail(err, "cannot note how to restore %s: it is not UTF-8 text", target);

	char *line = mem_check(json_dumps(entry, JSON_COMPACT));
	int result =
		dprintf(log, "%s\n", line) < 0 ? fail_errno(err, "cannot write the undo log") : 0;

	free(line);
	json_decref(entry);
	return result;
}

/* A line that does not parse is done, or was being written, so that its change was never made. */
static int read_entries(struct replay *replay)
{
	struct buf log = {};
	int result = lseek(replay->log, 0, SEEK_SET) || io_slurp(replay->log, &log) ? -1 : 0;
	const char *name, *target, *text;

	for (char *rest = buf_string(&log), *line; (line = strsep(&rest, "\n"));) {
		json_t *json = json_loads(line, 0, nullptr);
		bool parses = !json_unpack(json, "[sss]", &name, &target, &text);

		for (size_t i = 0; parses && i < COUNT_OF(action_names); i++)
			if (!strcmp(name, action_names[i]))
				vec_push(&replay->entries,
					 (struct entry){ i, mem_strdup(target), mem_strdup(text),
							 line - log.data, false });
		json_decref(json);
	}
	buf_free(&log);
	return result;
}

static void free_entries(struct replay *replay)
{
	vec_for_each(entry, &replay->entries) {
		free(entry->target);
		free(entry->text);
	}
	vec_free(&replay->entries);
}

void undo_entries_find(int log, enum undo_action action, struct strings *targets)
{
	struct replay replay = { .log = log };

	read_entries(&replay);
	vec_for_each(entry, &replay.entries)
		if (entry->action == action)
			strings_add(targets, entry->target);
	free_entries(&replay);
}

/* So that a second replay cannot undo what someone else has set since. */
static int cross_out(const struct replay *replay, struct entry *entry, struct error *err)
{
	entry->done = true;
	return pwrite(replay->log, "#", 1, entry->offset) == 1
		       ? 0
		       : fail_errno(err, "cannot write the undo log");
}

static bool is_worth_retrying(int cause, int *tries)
{
	return cause == EBUSY && (*tries)++ < BUSY_TRIES && !usleep(BUSY_PAUSE_US);
}

static void stop_instance(struct replay *replay, const struct instance *instance)
{
	struct error refusal;

	instance_write(instance, "tracing_on", "0", &refusal);
	instance_write(instance, "events/enable", "0", &refusal);
	replay->tracer_is_stuck |= instance_write(instance, "current_tracer", "nop", &refusal) != 0;
}

static int remove_instance(struct replay *replay, const char *name, struct error *err)
{
	int tries = 0;

	while (instance_remove(name, err)) {
		if (is_worth_retrying(err->code, &tries))
			continue;

		struct instance *instance = instance_find(name);
		char *files = mem_printf("*/instances/%s/*", name);

		if (instance)
			stop_instance(replay, instance);
		proc_name_holders(files, err);
		instance_free(instance);
		free(files);
		return -1;
	}
	return 0;
}

static int restore_file(struct replay *replay, const struct entry *entry, struct error *err)
{
	int tries = 0;

	while ((entry->action == UNDO_APPEND ? instance_append : instance_write)(
		nullptr, entry->target, entry->text, err)) {
		if (is_worth_retrying(err->code, &tries))
			continue;
		/* The probe was never made, or the event's module has gone. */
		if (err->code == ENOENT)
			return 0;
		if (!strcmp(entry->target, "current_tracer")) {
			replay->tracer_is_stuck = true;
			proc_name_holders(TOP_LEVEL_PIPES, err);
		}
		return -1;
	}
	return 0;
}

bool setting_has_new_line(const char *now, const char *before)
{
	struct strings lines = {};
	struct intern known = {};
	bool found = false;

	strings_split(&lines, before, "\n");
	vec_for_each(line, &lines)
		intern_add(&known, *line, strlen(*line));

	size_t old = lines.len, distinct = intern_count(&known);

	strings_split(&lines, now, "\n");
	for (size_t i = old; i < lines.len && !found; i++)
		found = strncmp(lines.items[i], "0x", 2) != 0 &&
			intern_add(&known, lines.items[i], strlen(lines.items[i])) >= distinct;
	intern_free(&known);
	strings_free(&lines);
	return found;
}

static int yield_if_changed(struct replay *replay, const struct entry *held, struct error *err)
{
	char *now = instance_read(nullptr, held->target);
	bool changed = now && setting_has_new_line(now, held->text);

	free(now);
	vec_for_each(entry, &replay->entries)
		if (changed && entry->action == UNDO_WRITE &&
		    !strcmp(entry->target, held->target) && cross_out(replay, entry, err))
			return -1;
	return 0;
}

static int carry_out(struct replay *replay, const struct entry *entry, struct error *err)
{
	switch (entry->action) {
	case UNDO_INSTANCE:
		return remove_instance(replay, entry->target, err);
	case UNDO_WRITE:
	case UNDO_APPEND:
		return restore_file(replay, entry, err);
	case UNDO_FILE:
		unlinkat(run_folder_open(err), entry->target, 0);
		return 0;
	case UNDO_HELD:
		return yield_if_changed(replay, entry, err);
	default:
		return 0;
	}
}

int undo_entries_replay(int log, struct error *err)
{
	struct replay replay = { .log = log };
	int result = read_entries(&replay) ? fail_errno(err, "cannot read the undo log") : 0;
	struct error later;

	for (size_t i = replay.entries.len; i--;) {
		struct entry *entry = &replay.entries.items[i];
		struct error *report = result ? &later : err;

		/* Without its filters, a tracer that cannot be ended would trace everything. */
		if (entry->done || (replay.tracer_is_stuck && entry->action == UNDO_WRITE))
			continue;

		int failed = carry_out(&replay, entry, report);

		/* What the kernel rejects it always will, and a log that stays keeps its locks. */
		if (!failed || report->code == EINVAL)
			failed |= cross_out(&replay, entry, report);
		result |= failed;
	}
	free_entries(&replay);
	return result;
}

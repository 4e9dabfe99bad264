#include "lib/capture/instance.h"

#include <errno.h>
#include <stdio.h>
#include <tracefs.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/capture/borrowed.h"
#include "lib/capture/kernel.h"

static struct tracefs_instance *handle_of(const struct instance *instance)
{
	return instance ? instance->handle : nullptr;
}

/*
 * A new instance copies the options of the top level, whatever state someone left that in. Those of
 * option_acts_on_everyone stay as they are.
 */
static int reset_options(const struct instance *instance, struct error *err)
{
	static const char *const wanted[] = {
		"overwrite",
		"markers",
		"disable_on_free",
		"function-trace",
		"context-info",
		"irq-info",
		"print-parent",
		"noevent-fork",
		"nofunction-fork",
		"nostacktrace",
		"nouserstacktrace",
		"nopause-on-trace",
		"nodisplay-graph",
		"nolatency-format",
		"noraw",
		"nohex",
		"nobin",
		"noblock",
		"noverbose",
		"nofields",
		"nosym-offset",
		"nosym-addr",
		"nocopy_trace_marker",
	};
	char *text = instance_read(instance, "trace_options");
	struct strings now = {};
	int result = 0;

	strings_split(&now, text ? text : "", "\n");
	for (size_t i = 0; i < COUNT_OF(wanted) && !result; i++) {
		char opposite[32];

		if (strncmp(wanted[i], "no", 2) == 0)
			snprintf(opposite, sizeof(opposite), "%s", wanted[i] + 2);
		else
			snprintf(opposite, sizeof(opposite), "no%s", wanted[i]);
		if (strings_contain(&now, opposite))
			result = instance_append(instance, "trace_options", wanted[i], err);
	}
	strings_free(&now);
	free(text);
	return result;
}

static struct instance *wrap(struct tracefs_instance *handle, const char *name)
{
	struct instance *instance = mem_new(struct instance);

	*instance = (struct instance){ .handle = handle, .name = mem_strdup(name) };
	return instance;
}

struct instance *instance_create(struct undo *undo, const char *name, struct error *err)
{
	bool taken = tracefs_instance_exists(name);

	if (!taken && undo_add(undo, UNDO_INSTANCE, name, "", err))
		return nullptr;

	struct tracefs_instance *handle = taken ? nullptr : tracefs_instance_create(name);

	if (!handle || !tracefs_instance_is_new(handle)) {
		if (taken || handle)
			error_format(err,
				     "an instance named %s exists already; choose another name",
				     name);
		else
			error_format_errno(err, "cannot make an instance in %s/instances",
					   kernel_tracefs_path());
		if (!taken && !handle && err->code == EACCES)
			error_append(err, "; run it with sudo");
		if (!taken)
			undo_cancel_last(undo);
		if (handle)
			tracefs_instance_free(handle);
		return nullptr;
	}

	struct instance *instance = wrap(handle, name);

	if (!instance_write(instance, "tracing_on", "0", err) && !reset_options(instance, err))
		return instance;
	if (err->code == EACCES)
		error_append(
			err,
			"\nThe kernel lets only the owner of the instances folder write to a "
			"new instance, not its group. Run it with sudo, or give this user that "
			"folder: chown %u %s/instances",
			(unsigned)geteuid(), kernel_tracefs_path());
	instance_free(instance);
	return nullptr;
}

struct instance *instance_borrow(struct undo *undo, struct error *err)
{
	struct instance *instance = wrap(nullptr, "");

	instance->borrowed = mem_new(struct borrowed);
	instance->borrowed->undo = undo;
	if (!instance_write(instance, "tracing_on", "0", err) && !reset_options(instance, err))
		return instance;
	instance_free(instance);
	return nullptr;
}

struct instance *instance_find(const char *name)
{
	struct tracefs_instance *handle =
		tracefs_instance_exists(name) ? tracefs_instance_alloc(nullptr, name) : nullptr;

	return handle ? wrap(handle, name) : nullptr;
}

int instance_remove(const char *name, struct error *err)
{
	struct instance *instance = instance_find(name);
	int result = instance && tracefs_instance_destroy(instance->handle) && errno != ENOENT
			     ? fail_errno(err, "cannot remove the instance %s", name)
			     : 0;

	instance_free(instance);
	return result;
}

void instance_free(struct instance *instance)
{
	if (!instance)
		return;
	if (instance->handle)
		tracefs_instance_free(instance->handle);
	if (instance->borrowed)
		strings_free(&instance->borrowed->logged);
	free(instance->borrowed);
	free(instance->name);
	free(instance);
}

char *instance_path(const struct instance *instance, const char *file)
{
	return mem_check(tracefs_instance_get_file(handle_of(instance), file));
}

static int refused(const struct instance *instance, const char *file, const char *text,
		   struct error *err)
{
	int cause = errno;
	char *path = instance_path(instance, file);
	size_t first_line = text ? MIN(strcspn(text, "\n"), 200) : 0;

	errno = cause;
	if (text)
		error_format_errno(err, "cannot write '%.*s%s' to %s", (int)first_line, text,
				   strlen(text) > first_line + 1 ? " ..." : "", path);
	else
		error_format_errno(err, "cannot open %s", path);
	free(path);
	return -1;
}

int instance_open(const struct instance *instance, const char *file, int flags, struct error *err)
{
	int fd = tracefs_instance_file_open(handle_of(instance), file, flags | O_CLOEXEC);

	return fd < 0 ? refused(instance, file, nullptr, err) : fd;
}

/* List files take one item per write call, and libtracefs makes only one call. */
static int write_all(const struct instance *instance, const char *file, int flags, const char *text,
		     struct error *err)
{
	int fd = instance_open(instance, file, O_WRONLY | flags, err);

	if (fd < 0)
		return -1;
	if (io_write(fd, text, strlen(text))) {
		io_close(&fd);
		return refused(instance, file, text, err);
	}
	return close(fd) ? refused(instance, file, text, err) : 0;
}

static int change(const struct instance *instance, const char *file, int flags, const char *text,
		  struct error *err)
{
	struct borrowed *borrowed = instance ? instance->borrowed : nullptr;

	if (borrowed && borrowed_log(borrowed, file, text, err))
		return -1;
	if (!write_all(instance, file, flags, text, err))
		return 0;
	if (borrowed)
		borrowed_retract(borrowed, file);
	return -1;
}

int instance_write(const struct instance *instance, const char *file, const char *text,
		   struct error *err)
{
	return change(instance, file, O_TRUNC, text, err);
}

int instance_append(const struct instance *instance, const char *file, const char *text,
		    struct error *err)
{
	return change(instance, file, O_APPEND, text, err);
}

int instance_write_number(const struct instance *instance, const char *file, long long number,
			  struct error *err)
{
	char text[24];

	snprintf(text, sizeof(text), "%lld", number);
	return instance_write(instance, file, text, err);
}

char *instance_read(const struct instance *instance, const char *file)
{
	char *path = instance_path(instance, file), *text = io_read_text("%s", path);

	free(path);
	return text;
}

bool instance_has(const struct instance *instance, const char *file)
{
	return tracefs_file_exists(handle_of(instance), file) ||
	       tracefs_dir_exists(handle_of(instance), file);
}

bool instance_explain(const struct instance *instance, struct error *err)
{
	char *entry = tracefs_error_last(handle_of(instance));
	char *command = entry ? strstr(entry, "\n  Command: ") : nullptr;
	char *caret = command ? strrchr(command, '^') : nullptr;
	const char *reason = entry;

	if (caret) {
		const size_t label = strlen("  Command: ");
		const char *caret_line = (char *)memrchr(command, '\n', caret - command) + 1;

		*command = 0;
		command += 1 + label;
		for (const char *later; (later = strstr(reason, "error: "));)
			reason = later + strlen("error: ");
		error_append(err, ": %s\n  %.*s\n  %*s", reason, (int)strcspn(command, "\n"),
			     command, (int)MAX(caret - caret_line - (long)label + 1, 1), "^");
	}
	free(entry);
	return caret;
}

bool instance_shares_tracer_options(void)
{
	return !kernel_is_at_least(6, 19);
}

bool option_acts_on_everyone(const char *name)
{
	return !strcmp(name, "record-cmd") || !strcmp(name, "record-tgid") ||
	       !strcmp(name, "trace_printk");
}

char *option_file(const char *option)
{
	option += strspn(option, " \t\n");
	option += strncmp(option, "no", 2) ? 0 : 2;
	return mem_printf("options/%.*s", (int)strcspn(option, " \t\n/"), option);
}

struct event_file event_file(const char *full_name, const char *file)
{
	struct event_file result;

	snprintf(result.path, sizeof(result.path), "events/%s/%s", full_name, file);

	char *colon = strchr(result.path, ':');

	if (colon)
		*colon = '/';
	return result;
}

#include "cmd/rewrite.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/output_options.h"
#include "lib/base/outfile.h"
#include "lib/base/units.h"
#include "lib/trace/ktr/container.h"

/* NULL if the .ktr file stays as it is. */
static const struct output *wanted_output(const char *path, const struct trace_cmd_flags *flags)
{
	const struct output *output = output_for_path(path, flags->dat_version ? "dat" : "ktr");

	return strcmp(output->name, "ktr") ? output : nullptr;
}

int rewrite_check(const char **path, const struct trace_cmd_flags *flags, struct error *err)
{
	struct stat status;

	if (!*path)
		*path = flags->dat_version ? "trace.dat" : DEFAULT_TRACE;

	const struct output *output = wanted_output(*path, flags);

	if (flags->dat_version && (!output || strcmp(output->name, "dat") != 0))
		return fail_usage(err,
				  "--file-version and --compression are for a trace.dat, "
				  "which %s is not",
				  *path);
	if (output &&
	    (outfile_is_stdout(*path) ||
	     (!stat(*path, &status) && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))))
		return fail_usage(err,
				  "only .ktr can be recorded into a pipe; use: ktrace record -o - "
				  "... | ktrace convert - --format %s -o %s",
				  output->name, *path);
	return 0;
}

static int rewrite(const struct place *place, const char *path, const struct output *output,
		   const struct trace_cmd_flags *flags, struct error *err)
{
	char *part_name = mem_printf("%s.%d.part", place->name, (int)getpid());
	char *part = mem_printf("%s.%d.part", path, (int)getpid());
	struct output_settings settings = { .output = output, .path = part };

	settings.options.dat_version = flags->dat_version;
	settings.options.time = flags->with_date ? TIME_WALL : TIME_TRACE;
	strings_add(&settings.reading.files, path);

	int result = output_run(&settings, &(struct arguments){}, err);

	if (!result && renameat(place->folder, part_name, place->folder, place->name))
		result = fail_errno(err, "cannot replace %s", path);
	if (result)
		unlinkat(place->folder, part_name, 0);
	output_settings_release(nullptr, &settings);
	free(part_name);
	free(part);
	return result;
}

int rewrite_finish(int status, const char *path, const struct trace_cmd_flags *flags, bool quiet,
		   struct error *err)
{
	const struct output *output = wanted_output(path, flags);
	char *target = output ? realpath(path, nullptr) : nullptr;
	struct place place = {};
	struct stat file;

	if (!target)
		return status;
	if (status < 0 || place_find(&place, path, err) ||
	    rewrite(&place, target, output, flags, err)) {
		if (reading_starts_as(target, ktr_has_magic))
			error_append(
				err,
				"\nWhat was recorded is in %s in the .ktr format; 'ktrace convert' "
				"reads it.",
				path);
		err->usage = false;
		status = -1;
	} else if (!quiet && !stat(target, &file)) {
		note("rewrote %s in the %s format: %s", path, output->name,
		     human_size(file.st_size).text);
	}
	place_free(&place);
	free(target);
	return status;
}

#include "plugins/output.h"

#include "lib/base/options.h"

extern const struct output text_output, trace_cmd_output, jsonl_output, csv_output, ktr_output,
	dat_output, perfetto_output, sqlite_output;

static const struct output *const outputs[] = {
	&text_output, &trace_cmd_output, &jsonl_output,	 &csv_output, &ktr_output,
	&dat_output,  &perfetto_output,	 &sqlite_output, nullptr,
};

const struct output *output_named(const char *name, struct error *err)
{
	const char *names[COUNT_OF(outputs)] = {};

	for (size_t i = 0; outputs[i]; i++)
		names[i] = outputs[i]->name;

	int chosen = option_choose(names, name, err);

	return chosen < 0 ? nullptr : outputs[chosen];
}

/* .json gives what --json does. */
static const struct output *output_with_extension(const char *extension)
{
	for (size_t i = 0; outputs[i]; i++)
		if (outputs[i]->extension && !strcasecmp(outputs[i]->extension, extension))
			return outputs[i];
	return strcasecmp(extension, ".json") ? nullptr : &jsonl_output;
}

int output_check_extension(const char *path, struct error *err)
{
	const char *extension = strrchr(basename(path), '.');

	if (!extension || output_with_extension(extension))
		return 0;
	(void)fail_usage(err, "%s names no format; give --format, or end the name in one of",
			 extension);
	for (size_t i = 0; outputs[i]; i++)
		if (outputs[i]->extension)
			error_append(err, " %s", outputs[i]->extension);
	return -1;
}

const struct output *output_for_path(const char *path, const char *fallback)
{
	const char *extension = strrchr(path, '.');
	const struct output *output = extension ? output_with_extension(extension) : nullptr;
	struct error never;

	return output ? output : output_named(fallback, &never);
}

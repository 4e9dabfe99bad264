#include "plugins/output.h"

#include "lib/base/options.h"

extern const struct output text_output, trace_cmd_output, jsonl_output, csv_output, ktr_output,
	dat_output, perfetto_output, sqlite_output;

static const struct output *const outputs[] = {
	&text_output, &trace_cmd_output, &jsonl_output,	 &csv_output, &ktr_output,
	&dat_output,  &perfetto_output,	 &sqlite_output, NULL,
};

const struct output *output_named(const char *name, struct error *err)
{
	const char *names[COUNT_OF(outputs)] = { 0 };

	for (size_t i = 0; outputs[i]; i++)
		names[i] = outputs[i]->name;

	int chosen = option_choose(names, name, err);

	return chosen < 0 ? NULL : outputs[chosen];
}

const struct output *output_for_path(const char *path, const char *fallback)
{
	const char *extension = strrchr(path, '.');
	struct error never;

	for (size_t i = 0; extension && outputs[i]; i++)
		if (outputs[i]->extension && !strcasecmp(outputs[i]->extension, extension))
			return outputs[i];
	return output_named(fallback, &never);
}

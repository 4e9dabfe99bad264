#include <fnmatch.h>
#include <unistd.h>

#include "cmd/format_options.h"
#include "cmd/listing.h"
#include "cmd/subcommand.h"
#include "lib/base/escape.h"
#include "lib/base/suggest.h"
#include "lib/capture/elf/contents.h"
#include "lib/capture/kernel.h"
#include "lib/trace/trace.h"

struct list_settings {
	bool events, tracers, functions, binary, fields;
	const struct listing *other;
	enum result_format format;
};

static const struct listing events = { "event", "events", kernel_events };
static const struct listing tracers = { "tracer", "tracers", kernel_tracers };
static const struct listing functions = { "function", "functions", kernel_functions };
static const struct listing symbols = { "symbol", "symbols", nullptr };

static const struct option_row options[] = {
	{ 'e', "events", nullptr, "events (the default)", option_flag,
	  offsetof(struct list_settings, events) },
	{ 'F', "fields", nullptr, "with their fields, which a single match shows anyway",
	  option_flag, offsetof(struct list_settings, fields) },
	{ 't', "tracers", nullptr, "tracers", option_flag,
	  offsetof(struct list_settings, tracers) },
	{ 'p', nullptr, nullptr, nullptr, option_flag, offsetof(struct list_settings, tracers) },
	{ 'f', "functions", nullptr, "kernel functions that can be traced", option_flag,
	  offsetof(struct list_settings, functions) },
	{ 'b', "binary", nullptr,
	  "the first word is a binary, though it has no / and no lib in front", option_flag,
	  offsetof(struct list_settings, binary) },
	{},
};

static const struct option_group groups[] = {
	{ "Options", options, 0 },
	{ nullptr, listing_options, offsetof(struct list_settings, other) },
	{ nullptr, format_options, offsetof(struct list_settings, format) },
	{},
};

/* A glob must match all of a name; a plain word may be any part of it. */
static bool matches(const char *pattern, const char *name)
{
	char *first = mem_strndup(name, strcspn(name, ": "));
	const char *rest = name + strlen(first);
	bool found = strcasestr(name, pattern) || listing_regex_matches(pattern, name) ||
		     (*rest == ':' ? event_name_matches(pattern, first, rest + 1)
				   : !fnmatch(pattern, first, FNM_CASEFOLD));

	free(first);
	return found;
}

/* A glob need not cover a function's parameters or its version. */
static bool matches_symbol(const char *pattern, const char *name)
{
	char *bare = mem_strndup(name, strcspn(name, "(@"));
	bool found = strcasestr(name, pattern) || !fnmatch(pattern, bare, FNM_CASEFOLD);

	free(bare);
	return found;
}

static json_t *fields_of(struct trace *formats, const char *name)
{
	char *text = kernel_event_format(name);
	struct error ignored;
	struct event_type *type =
		text ? trace_declare(formats, "", bytes_of(text), &ignored) : nullptr;
	json_t *fields = json_array();

	if (type)
		event_type_parse(type);
	for (unsigned i = type ? type->common_count : 0; type && i < type->field_count; i++)
		json_array_append_new(fields, json_pack("{ssso}", "name", type->fields[i].name,
							"type", json_text(type->fields[i].c_type)));
	free(text);
	return fields;
}

static int print_text(const json_t *rows, const char *noun, struct error *err)
{
	struct buf out = {};

	for (size_t i = 0; i < json_array_size(rows); i++) {
		const json_t *row = json_array_get(rows, i),
			     *fields = json_object_get(row, "fields");

		escape_terminal(&out, bytes_of(json_string_value(json_object_get(row, noun))));
		buf_putc(&out, '\n');
		for (size_t j = 0; j < json_array_size(fields); j++) {
			const json_t *field = json_array_get(fields, j);

			buf_printf(&out, "    %-24s %s\n",
				   json_string_value(json_object_get(field, "name")),
				   json_string_value(json_object_get(field, "type")));
		}
	}

	int result = result_flush(&out, err);

	buf_free(&out);
	return result;
}

static int refuse_no_match(const struct listing *listing, const struct strings *names,
			   const char *pattern, struct error *err)
{
	struct suggest near = { .typed = pattern };

	vec_for_each(name, names) {
		const char *colon = strchr(pattern, ':') ? nullptr : strchr(*name, ':');

		suggest_offer(&near, colon ? colon + 1 : *name, *name);
	}
	error_format(err, "no %s matches '%s'", listing->noun, pattern);
	suggest_append(&near, err);
	return -1;
}

static int print_listing(const struct list_settings *settings, const struct listing *listing,
			 const struct strings *names, const struct strings *patterns,
			 struct error *err)
{
	const struct table_column columns[] = { { listing->noun, nullptr, CELL_TEXT },
						{ settings->fields ? "fields" : nullptr, nullptr,
						  CELL_TEXT },
						{} };
	json_t *rows = json_array();

	vec_for_each(name, names) {
		bool wanted = !patterns->len;

		vec_for_each(pattern, patterns)
			wanted |= (listing == &symbols ? matches_symbol : matches)(*pattern, *name);
		if (wanted && (name == names->items || strcmp(name[-1], *name) != 0))
			json_array_append_new(rows,
					      json_pack("{so}", listing->noun, json_text(*name)));
	}

	size_t count = json_array_size(rows);
	struct trace *formats = trace_new(sizeof(long), HOST_IS_BIG_ENDIAN);

	for (size_t i = 0; listing == &events && (settings->fields || count == 1) && i < count;
	     i++) {
		json_t *row = json_array_get(rows, i);

		json_object_set_new(
			row, "fields",
			fields_of(formats, json_string_value(json_object_get(row, "event"))));
	}
	trace_free(formats);

	int result = !count && patterns->len
			     ? refuse_no_match(listing, names, patterns->items[0], err)
		     : settings->format == FORMAT_TEXT
			     ? print_text(rows, listing->noun, err)
			     : format_print_rows(settings->format, listing->plural, columns,
						 json_incref(rows), err);

	json_decref(rows);
	return result;
}

/* sched/sched_switch and libata are events, unless there is such a file or library. */
static int list_if_binary(const struct list_settings *settings, const struct strings *operands,
			  bool *is_binary, struct error *err)
{
	const char *name = operands->len ? operands->items[0] : "";
	struct binaries binaries = {};
	struct strings names = {};

	*is_binary = settings->binary || *name == '/' || *name == '.' || strstr(name, ".so") ||
		     (strchr(name, '/') && !access(name, F_OK));
	if (!*is_binary && strncmp(name, "lib", 3) != 0)
		return 0;
	if (!*name)
		return fail_usage(err, "name a program or a library, such as: ktrace list -b bash");
	if (binaries_locate(name, &(struct pids){}, &binaries, err))
		return -1;
	*is_binary = true;
	vec_for_each(binary, &binaries)
		binary_list_contents(*binary, &names);
	binaries_free(&binaries);
	strings_sort(&names);
	if (!names.len)
		note("%s names no function: it is stripped; install its debug symbols", name);

	int result =
		print_listing(settings, &symbols, &names,
			      &(struct strings){ operands->items + 1, operands->len - 1, 0 }, err);

	strings_free(&names);
	return result;
}

static int run(const struct subcommand *, void *data, const struct arguments *arguments,
	       struct error *err)
{
	const struct list_settings *settings = data;
	const struct listing *listing = settings->other	      ? settings->other
					: settings->tracers   ? &tracers
					: settings->functions ? &functions
							      : &events;
	int of_kernel =
		settings->events + settings->tracers + settings->functions + !!settings->other;
	bool is_binary = false;
	struct strings names = {};

	if (of_kernel + settings->binary > 1)
		return fail_usage(err, "list one kind of name at a time");
	if (format_check(settings->format, 0, err))
		return -1;

	int result =
		of_kernel ? 0 : list_if_binary(settings, &arguments->operands, &is_binary, err);

	if (is_binary)
		return result;
	result = kernel_open_to_read(err) ? -1 : listing->read(&names, err);
	strings_sort(&names);
	if (!result)
		result = print_listing(settings, listing, &names, &arguments->operands, err);
	strings_free(&names);
	return result;
}

const struct subcommand list_command = {
	.name = "list",
	.usage = "[options] [BINARY] [PATTERN...]",
	.summary = "this kernel's events, tracers and functions, or a binary's probes",
	.examples = "ktrace list sched\nktrace list sched_switch\nktrace list -f 'vfs_*'\n"
		    "ktrace list ./server usdt\nktrace list libc 'str*'",
	.groups = groups,
	.settings_size = sizeof(struct list_settings),
	.most_operands = ANY_NUMBER,
	.run = run,
};

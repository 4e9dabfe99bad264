#include "cmd/view.h"

#include "cmd/format_options.h"
#include "cmd/reading.h"
#include "cmd/recording.h"
#include "cmd/rewrite.h"
#include "lib/base/outfile.h"
#include "lib/capture/kernel.h"
#include "lib/trace/dat/container.h"
#include "lib/trace/ktr/container.h"

struct view_settings {
	struct capture_options capture;
	struct reading_options reading;
	struct view_request request;
	struct cpus cpus;
	max_align_t own[]; /* the view's settings */
};

static int set_format(void *target, const char *text, struct error *err)
{
	struct view_request *request = target;

	request->format_named = true;
	return option_format(&request->format, text, err);
}

static const struct option_row *request_options(const struct view *view)
{
	const char *formats = view->extra_formats & 1U << FORMAT_FOLDED
				      ? "text, json, jsonl, csv, svg or folded"
			      : view->extra_formats ? "text, json, jsonl, csv or svg"
						    : format_options[0].help;
	const struct option_row rows[] = {
		{ 0, "top", "N", "how many rows or cases to show", option_count,
		  offsetof(struct view_request, top) },
		{ 0, "format", "FORMAT", formats, set_format, 0 },
		{ 0, "json", nullptr, format_options[1].help, set_format, 0 },
		{},
	};

	return mem_dup(rows, sizeof(rows));
}

static int run_on_files(const struct view *view, struct view_settings *settings, struct error *err)
{
	const struct capture_spec *spec = &settings->capture.spec;

	if (spec->command || spec->output || spec->duration || spec->scope.comms.len ||
	    spec->scope.cgroups.len)
		return fail_usage(err, "-i reads a finished trace, so a command, -o, --duration, "
				       "--comm and --cgroup "
				       "have no place; narrow it with -p, --from and --to");
	if (settings->capture.fail_on_loss)
		return fail_usage(err, "--fail-on-loss is for a live run; 'ktrace info --json' "
				       "gives a file's loss");
	settings->reading.selection.cpus = spec->cpus;

	struct source *source =
		reading_open(&settings->reading, nullptr, &(struct source_options){}, err);

	return source ? reading_finish(source,
				       view->run(settings->own, &settings->request, source, err),
				       err)
		      : -1;
}

static int run_live(const struct view *view, struct view_settings *settings, struct error *err)
{
	struct capture_spec *spec = &settings->capture.spec;
	const struct trace_cmd_flags flags = {};
	struct error view_err;

	if (outfile_is_stdout(spec->output))
		return fail_usage(
			err, "the result goes to standard output; give -o a file for the trace");
	if (settings->reading.timeline.offsets.len)
		return fail_usage(err, "--offset lines up files, so it needs -i");
	if (spec->output && rewrite_check(&spec->output, &flags, err))
		return -1;
	spec->live = true;
	spec->command_to_stderr = settings->request.format != FORMAT_TEXT;
	if (kernel_open(err) || view->plan(settings->own, &settings->request, spec, err))
		return -1;

	struct capture *capture = recording_start(&settings->capture, err);

	if (!capture)
		return -1;

	struct source *source = source_open_fd(capture_live_fd(capture), "the capture",
					       &(struct source_options){}, &view_err);

	if (source)
		source = selection_apply(&settings->reading.selection, source, &view_err);

	int viewed = source ? view->run(settings->own, &settings->request, source, &view_err) : -1;

	source_close(source);
	capture_request_stop(capture);

	int status = recording_finish(&settings->capture, capture, err);

	if (spec->output)
		status = rewrite_finish(status, spec->output, &flags, settings->capture.quiet, err);
	if (status < 0 || !viewed)
		return status;
	*err = view_err;
	return -1;
}

static int refuse_trace(const char *word, struct error *err)
{
	if (reading_starts_as(word, ktr_has_magic) || reading_starts_as(word, dat_has_magic))
		return fail_usage(err, "%s is a trace; read it with -i %s", word, word);
	return 0;
}

/* Without its -i, a trace would be taken for a command to run, or a function to trace. */
static int check_words(const struct arguments *arguments, struct error *err)
{
	vec_for_each(word, &arguments->operands)
		if (refuse_trace(*word, err))
			return -1;
	return arguments->command ? refuse_trace(arguments->command[0], err) : 0;
}

static int run(const struct subcommand *self, void *data, const struct arguments *arguments,
	       struct error *err)
{
	struct view_settings *settings = data;
	struct view_request *request = &settings->request;
	const struct view *view = self->view;

	request->operands = arguments->operands;
	request->scope = &settings->capture.spec.scope;
	request->cpus = &settings->cpus;
	if (view->applies_cpus) {
		settings->cpus = settings->capture.spec.cpus;
		settings->capture.spec.cpus = (struct cpus){};
	}
	request->live = !settings->reading.files.len;
	if (settings->capture.spec.tracer)
		return fail_usage(err, "'%s' is not a pid; to pick processes by name, use --comm",
				  settings->capture.spec.tracer);
	if ((request->live && check_words(arguments, err)) ||
	    format_check(request->format, view->extra_formats, err) ||
	    recording_check(&settings->capture, arguments, err) ||
	    (view->check && view->check(settings->own, request, err)))
		return -1;
	return request->live ? run_live(view, settings, err) : run_on_files(view, settings, err);
}

static void release(const struct subcommand *self, void *data)
{
	struct view_settings *settings = data;

	if (self->view->release)
		self->view->release(settings->own);
	spec_free(&settings->capture.spec);
	reading_free(&settings->reading);
}

struct subcommand view_subcommand(const struct view *view)
{
	static const struct option_row none[] = { {} };
	const struct option_group groups[] = {
		{ "Result", view->options ? view->options : none,
		  offsetof(struct view_settings, own) },
		{ nullptr, request_options(view), offsetof(struct view_settings, request) },
		{ "From a file, rather than live", input_options,
		  offsetof(struct view_settings, reading) },
		{ nullptr, time_range_options, offsetof(struct view_settings, reading) },
		{ "Tasks and CPUs", scope_options, offsetof(struct view_settings, capture) },
		{ "Live", buffer_options, offsetof(struct view_settings, capture) },
		{},
	};

	return (struct subcommand){
		.name = view->name,
		.usage = view->usage,
		.summary = view->summary,
		.examples = view->examples,
		.groups = mem_dup(groups, sizeof(groups)),
		.settings_size = sizeof(struct view_settings) + view->settings_size,
		.most_operands = view->most_operands,
		.takes_command = true,
		.run = run,
		.release = release,
		.view = view,
	};
}

#include "lib/trace/timeline.h"

#include <stdckdint.h>

#include "lib/base/json.h"
#include "lib/base/units.h"
#include "lib/trace/log.h"
#include "lib/trace/merge.h"

/* About 70 years. Sums of a few shifts within it cannot overflow. */
#define SHIFT_LIMIT (INT64_MAX / 4)

struct opening {
	const struct timeline *timeline;
	VEC(struct merge_input) inputs;
};

int timeline_add_offset(struct timeline *timeline, const char *text, const char *unnamed,
			struct error *err)
{
	const char *equals = strrchr(text, '='), *amount = equals ? equals + 1 : text;
	struct timeline_offset offset = {};
	uint64_t ns;

	if (parse_duration(amount + (*amount == '-' || *amount == '+'), NS_PER_S, &ns, err) ||
	    ns > SHIFT_LIMIT)
		return fail_usage(err, "'%s' is not an offset; write it like b.ktr=-1.5ms", text);
	offset.ns = *amount == '-' ? -(int64_t)ns : (int64_t)ns;
	if (equals)
		offset.name = mem_strndup(text, equals - text);
	else if (unnamed)
		offset.name = mem_strdup(unnamed);
	vec_push(&timeline->offsets, offset);
	return 0;
}

void timeline_free(struct timeline *timeline)
{
	vec_for_each(offset, &timeline->offsets)
		free(offset->name);
	vec_free(&timeline->offsets);
	strings_free(&timeline->logs);
}

static const struct trace *trace_of(const struct merge_input *input)
{
	return input->source->traces.items[0];
}

static bool names_file(const char *name, const char *path)
{
	return name && (!strcmp(name, path) || !strcmp(name, basename(path)));
}

static bool is_for(const struct opening *self, const struct timeline_offset *offset,
		   const struct merge_input *input)
{
	if (!offset->name)
		return input == &self->inputs.items[self->inputs.len - 1];
	return names_file(offset->name, input->name) ||
	       (*offset->name && (!strcmp(offset->name, trace_meta(trace_of(input), "host")) ||
				  !strcmp(offset->name, trace_meta(trace_of(input), "label"))));
}

/* The last one given, or NULL. */
static const struct timeline_offset *offset_of(const struct opening *self,
					       const struct merge_input *input)
{
	const struct timeline_offset *found = nullptr;

	vec_for_each(offset, &self->timeline->offsets)
		if (is_for(self, offset, input))
			found = offset;
	return found;
}

static int check_offsets(const struct opening *self, struct error *err)
{
	vec_for_each(offset, &self->timeline->offsets) {
		bool used = false;

		vec_for_each(input, &self->inputs)
			used |= is_for(self, offset, input);
		vec_for_each(path, &self->timeline->logs)
			used |= names_file(offset->name, *path);
		if (!used)
			return fail_usage(err, "--offset: '%s' is none of the files or their hosts",
					  offset->name);
	}
	return 0;
}

static bool is_label_taken(const struct opening *self, const struct merge_input *before,
			   const char *label)
{
	for (const struct merge_input *input = self->inputs.items; input < before; input++)
		if (!strcmp(trace_meta(trace_of(input), "label"), label))
			return true;
	return false;
}

static void set_label(const struct opening *self, const struct merge_input *input)
{
	const char *host = trace_meta(trace_of(input), "host");
	const char *name = *host ? host : basename(input->name);
	json_t *label = json_text(name);

	for (unsigned n = 2; is_label_taken(self, input, json_string_value(label)); n++) {
		char *numbered = mem_printf("%s#%u", name, n);

		json_decref(label);
		label = json_text(numbered);
		free(numbered);
	}
	vec_for_each(trace, &input->source->traces)
		json_object_set((*trace)->meta, "label", label);
	json_decref(label);
}

static bool agree(const struct trace *a, const struct trace *b, const char *key)
{
	return !strcmp(trace_meta(a, key), trace_meta(b, key));
}

static bool place_by_boot(struct merge_input *input, const struct merge_input *placed)
{
	const struct trace *a = trace_of(input), *b = trace_of(placed);

	if (!*trace_meta(a, "boot_id") || !agree(a, b, "boot_id") || !agree(a, b, "clock"))
		return false;
	input->shift = placed->shift;
	return true;
}

/* Clocks drift, so they are compared where the recordings begin to overlap. */
static bool place_by_wall(struct merge_input *input, const struct merge_input *placed)
{
	const struct merge_input *both[] = { placed, input };
	int64_t walls[2], boots[2], apart;

	for (size_t i = 0; i < 2; i++)
		if (!trace_wall_time(trace_of(both[i]), both[i]->source->start, &walls[i]))
			return false;
	for (size_t i = 0; i < 2; i++) {
		int64_t wall = MAX(walls[0], walls[1]);
		uint64_t ts = 0;

		trace_time_at_wall(trace_of(both[i]), wall, &ts);
		boots[i] = (int64_t)((uint64_t)wall - ts);
	}
	if (ckd_sub(&apart, boots[1], boots[0]) || ckd_add(&apart, apart, placed->shift) ||
	    apart > SHIFT_LIMIT || apart < -SHIFT_LIMIT)
		return false;
	input->shift = apart;
	return true;
}

/* trace.dat has no boot id. The pieces of a split file, say, are still of one boot. */
static bool place_by_likeness(struct merge_input *input, const struct merge_input *placed)
{
	const struct trace *a = trace_of(input), *b = trace_of(placed);

	if ((*trace_meta(a, "boot_id") && *trace_meta(b, "boot_id")) || !agree(a, b, "host") ||
	    !agree(a, b, "kernel") || !agree(a, b, "clock") || a->long_size != b->long_size ||
	    a->big_endian != b->big_endian || a->cpu_count != b->cpu_count)
		return false;
	note("%s and %s have no wall clock in common; taking them to be of one boot", placed->name,
	     input->name);
	input->shift = placed->shift;
	return true;
}

static int place(const struct opening *self, struct merge_input *input, struct error *err)
{
	static bool (*const ways[])(struct merge_input *, const struct merge_input *) = {
		place_by_boot,
		place_by_wall,
		place_by_likeness,
	};
	const struct merge_input *first = self->inputs.items;
	int64_t wall;

	for (size_t way = 0; way < COUNT_OF(ways); way++)
		for (const struct merge_input *placed = first; placed < input; placed++)
			if (ways[way](input, placed))
				return 0;
	if (input == first || offset_of(self, input) || offset_of(self, first))
		return 0;
	return fail(err,
		    "cannot line up %s with %s: they share no boot, and %s has no wall clock; "
		    "say what to add to its times with --offset %s=TIME (0 takes them as they are)",
		    input->name, first->name,
		    trace_wall_time(trace_of(input), 0, &wall) ? "the other" : "it", input->name);
}

static bool starts_before_zero(const struct merge_input *input)
{
	return input->shift < 0 && input->source->start < (uint64_t)-input->shift;
}

static int line_up(struct opening *self, struct error *err)
{
	int64_t least = 0;

	vec_for_each(input, &self->inputs) {
		if (place(self, input, err))
			return -1;
		/* Times cannot be negative, so a recording older than the first's boot leads. */
		if (starts_before_zero(input))
			least = MIN(least, input->shift);
	}
	vec_for_each(input, &self->inputs) {
		const struct timeline_offset *offset = offset_of(self, input);

		input->wall_shift = offset ? offset->ns : 0;
		input->shift += input->wall_shift - least;
		if (starts_before_zero(input))
			return fail_usage(err,
					  "--offset moves %s to before time 0; move the other "
					  "files forward instead",
					  input->name);
	}
	return 0;
}

static int open_traces(struct opening *self, const struct strings *files,
		       const struct source_options *how, struct error *err)
{
	bool has_stdin = strings_contain(&self->timeline->logs, "-");

	vec_for_each(path, files) {
		if (!strcmp(*path, "-") && has_stdin)
			return fail_usage(err, "only one input can be standard input");
		has_stdin |= !strcmp(*path, "-");
	}
	vec_for_each(path, files) {
		struct merge_input input = { .source = source_open(*path, how, err),
					     .name = *path };

		if (!input.source)
			return -1;
		vec_push(&self->inputs, input);
		if (files->len > 1)
			set_label(self, &self->inputs.items[self->inputs.len - 1]);
		if (trace_of(&input)->counts_ns != trace_of(self->inputs.items)->counts_ns)
			return fail(
				err,
				"cannot merge %s with %s: only one has a clock that counts time",
				*path, files->items[0]);
	}
	return check_offsets(self, err) ? -1 : line_up(self, err);
}

static int open_logs(struct opening *self, struct source *traces, struct error *err)
{
	vec_push(&self->inputs, (struct merge_input){ .source = traces });
	vec_for_each(path, &self->timeline->logs) {
		int64_t ns = 0;

		vec_for_each(offset, &self->timeline->offsets)
			if (names_file(offset->name, *path))
				ns = offset->ns;

		struct source *log = log_open(*path, ns, traces, err);

		if (!log)
			return -1;
		vec_push(&self->inputs, (struct merge_input){ log, *path, .follows = true });
	}
	return 0;
}

/* Hands the inputs over to one source, or closes them. */
static struct source *join(struct opening *self, int failed)
{
	const struct merge_input *inputs = self->inputs.items;
	struct source *source = nullptr;

	if (failed)
		vec_for_each(input, &self->inputs)
			source_close(input->source);
	else if (self->inputs.len == 1 && !inputs->shift)
		source = inputs->source;
	else
		source = merge_open(inputs, self->inputs.len);
	vec_free(&self->inputs);
	return source;
}

struct source *timeline_open(const struct timeline *timeline, const struct strings *files,
			     const struct selection *selection, const struct source_options *how,
			     struct error *err)
{
	struct opening self = { .timeline = timeline };
	struct source *source = join(&self, open_traces(&self, files, how, err));

	if (source)
		source = selection_apply(selection, source, err);
	if (!source)
		return nullptr;

	/* Logs join afterwards: a choice of events, tasks or CPUs is not about their lines. */
	struct source_hints hints = source->hints;

	source = join(&self, open_logs(&self, source, err));
	if (source)
		source->hints = hints;
	return source;
}

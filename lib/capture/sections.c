/* The part of a capture that runs a latency tracer and stores its worst sections. */
#include <errno.h>

#include "lib/base/json.h"
#include "lib/base/units.h"
#include "lib/capture/kernel.h"
#include "lib/capture/section_reader.h"

struct sections {
	bool wanted;
	bool functions;
	struct section_tracer tracer;
	struct section_cards cards;
	struct section_reader *reader;
};

static int check(struct capture *capture, void *state, struct error *err)
{
	const struct capture_spec *spec = capture->spec;
	struct sections *sections = state;

	sections->wanted = tracer_family_of(spec->tracer) != FAMILY_NONE;
	if (!sections->wanted)
		return 0;
	sections->functions =
		spec->sections.functions || strings_contain(&spec->trace_options, "function-trace");
	if (!capture->clock.counts_ns)
		return fail_usage(err, "the clock %s does not tell how long a section is; use mono",
				  capture->clock.name);
	if (sections->functions && !kernel_has_tracer("function"))
		return fail(err, "this kernel cannot trace the functions in a section; it needs "
				 "CONFIG_FUNCTION_TRACER");
	if (sections->functions && kernel_check_function_hooks(err))
		return -1;
	capture->tracer_is_driven = capture->scope.keeps_lineage = true;
	capture->needs_symbols |= tracer_family_of(spec->tracer) == FAMILY_IRQSOFF;
	return 0;
}

static int prepare(struct capture *capture, void *state, struct error *err)
{
	const struct capture_spec *spec = capture->spec;
	struct sections *sections = state;

	if (!sections->wanted || !section_tracer_claim(capture, err))
		return 0;
	if (err->code != EBUSY)
		return -1;
	error_prefix(err, "the %s tracer is not free: ", spec->tracer);
	if (!spec->sections.optional) {
		error_append(err, "; try again when that has ended");
		return -1;
	}
	note("%s; measuring from events alone", err->text);
	sections->wanted = false;
	return 0;
}

static int configure(struct capture *capture, void *state, struct error *err)
{
	struct sections *sections = state;

	if (!sections->wanted)
		return 0;
	return section_tracer_open(&sections->tracer, capture, sections->functions, err) ||
			       section_cards_init(&sections->cards, capture, sections->functions,
						  err)
		       ? -1
		       : 0;
}

static int enable(struct capture *capture, void *state, struct error *err)
{
	struct sections *sections = state;

	if (!sections->wanted)
		return 0;
	sections->reader = section_reader_open(capture, &sections->tracer, &sections->cards,
					       sections->functions, err);
	if (!sections->reader || section_reader_start(sections->reader, err))
		return -1;
	return instance_write(sections->tracer.instance, "tracing_on", "1", err);
}

static int tick(struct capture *, void *state, struct error *err)
{
	struct sections *sections = state;

	return sections->reader ? section_reader_check(sections->reader, err) : 0;
}

static int finish(struct capture *capture, void *state, struct error *err)
{
	struct sections *sections = state;

	if (!sections->reader)
		return 0;
	if (instance_write(sections->tracer.instance, "tracing_on", "0", err) ||
	    section_reader_stop(sections->reader, err))
		return -1;

	uint64_t seen = sections->cards.seen;

	capture->result.totals.kept += sections->cards.records.count;
	json_object_set_new(capture->closing_meta, "sections_seen", json_count(seen));
	if (!capture->spec->live)
		vec_push(
			&capture->result.remarks,
			mem_printf("the tracer saw %s section%s; 'ktrace latency %s -i FILE' shows "
				   "the worst",
				   human_count(seen).text, plural(seen), capture->spec->tracer));
	return 0;
}

static void release(struct capture *, void *state)
{
	struct sections *sections = state;
	struct error ignored;

	if (sections->tracer.instance)
		instance_write(sections->tracer.instance, "tracing_on", "0", &ignored);
	section_reader_close(sections->reader);
	section_cards_free(&sections->cards);
	section_tracer_close(&sections->tracer);
}

const struct capture_part sections_part = {
	.state_size = sizeof(struct sections),
	.check = check,
	.prepare = prepare,
	.configure = configure,
	.enable = enable,
	.tick = tick,
	.finish = finish,
	.release = release,
};

/* The kinds of tracing that a capture can hold. */
#include "lib/capture/session.h"

extern const struct capture_part functions_part, probes_part, sections_part, events_part,
	counts_part, stuck_part, interference_part;

static const struct capture_part *const parts[] = {
	&functions_part, &probes_part, &sections_part,	   &events_part,
	&counts_part,	 &stuck_part,  &interference_part,
};

static_assert(COUNT_OF(parts) <= PART_LIMIT, "raise PART_LIMIT");

int parts_run(struct capture *capture, enum part_step step, struct error *err)
{
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		const struct capture_part *part = parts[i];
		int (*const steps[])(struct capture *, void *, struct error *) = {
			part->check,  part->prepare, part->configure,
			part->enable, part->tick,    part->finish,
		};

		if (!capture->part_states[i])
			capture->part_states[i] = mem_zalloc(1, part->state_size);
		if (steps[step] && steps[step](capture, capture->part_states[i], err))
			return -1;
	}
	return 0;
}

void parts_release(struct capture *capture)
{
	for (size_t i = COUNT_OF(parts); i--;) {
		if (capture->part_states[i] && parts[i]->release)
			parts[i]->release(capture, capture->part_states[i]);
		free(capture->part_states[i]);
	}
}

/*
 * Notices that the rings were emptied, which zeroes their counters and leaves no mark on any page.
 * A write to the instance's trace file does that, and so does unloading a module with enabled
 * events.
 */
#include "lib/capture/own_records.h"
#include "lib/capture/session.h"

/* The list shrinks when a module takes its events away. */
size_t emptied_measure(const struct capture *capture)
{
	char *list = instance_read(capture->instance, "set_event");
	size_t size = list ? strlen(list) : 0;

	free(list);
	return size;
}

static int add_gaps(struct capture *capture, uint64_t until, struct error *err)
{
	struct gap gap = { .lost = GAP_UNCOUNTED, .until = MAX(until, capture->last_mark) };
	struct own_records records = {};
	uint8_t record[GAP_RECORD_SIZE];
	int result = 0;

	gap_to_record(&gap, record);
	cpus_for_each(cpu, drain_cpus(capture->drain))
		if (!result)
			result = own_records_add(&records, capture->writer,
						 (struct lane_id){ cpu, TRACK_EMPTIED },
						 capture->last_mark, record, sizeof(record), err);
	if (!result)
		result = own_records_flush(&records, capture->writer, err);
	own_records_free(&records);
	return result;
}

int emptied_check(struct capture *capture, uint64_t until, struct error *err)
{
	size_t enabled = emptied_measure(capture);
	bool emptied = drain_take_reset(capture->drain) || enabled < capture->enabled_size;

	capture->enabled_size = enabled;
	if (!emptied)
		return 0;
	if (!capture->result.lost_uncounted)
		note("the kernel emptied the buffers, as a traced module was unloaded or someone "
		     "cleared them; a gap with no count marks the place");
	capture->result.lost_uncounted = true;
	return add_gaps(capture, until, err) ? -1 : 1;
}

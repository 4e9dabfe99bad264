#include "lib/capture/own_records.h"

struct own_lane {
	struct lane lane;
	uint64_t last_ts;
};

int own_declare(struct trace *trace, uint16_t id, const char *name, const struct own_field *fields,
		const char *print_format, struct error *err)
{
	struct buf text = {};

	buf_printf(&text, "name: %s\nID: %u\n%s", name, id, trace_common_fields);
	for (const struct own_field *field = fields; field->declaration; field++)
		buf_printf(&text, "\tfield:%s;\toffset:%u;\tsize:%u;\tsigned:%d;\n",
			   field->declaration, field->offset, field->size, field->is_signed);
	buf_printf(&text, "\nprint fmt: %s\n", print_format);

	const struct event_type *type = trace_declare(trace, "ktrace", buf_bytes(&text), err);

	buf_free(&text);
	return type ? 0 : -1;
}

int own_records_add(struct own_records *records, struct ktr_writer *writer, struct lane_id id,
		    uint64_t ts, const void *record, size_t size, struct error *err)
{
	struct own_lane *own = map_obtain(&records->lanes, id.cpu | id.track << 16, sizeof(*own));

	if (!records->encoder)
		records->encoder = encoder_new_quick();
	records->count++;
	own->lane.id = id;
	own->last_ts = MAX(own->last_ts, ts);
	lane_add(&own->lane, own->last_ts, record, size);
	return lane_is_full(&own->lane, records->lanes.len)
		       ? ktr_writer_flush(writer, records->encoder, &own->lane, err)
		       : 0;
}

int own_records_flush(struct own_records *records, struct ktr_writer *writer, struct error *err)
{
	map_for_each(entry, &records->lanes) {
		struct own_lane *own = entry->value;

		if (ktr_writer_flush(writer, records->encoder, &own->lane, err))
			return -1;
	}
	return 0;
}

static void free_lane(void *value)
{
	struct own_lane *own = value;

	lane_free(&own->lane);
	free(own);
}

void own_records_free(struct own_records *records)
{
	map_free_values(&records->lanes, free_lane);
	if (records->encoder)
		encoder_free(records->encoder);
}

#include "plugins/origins.h"

void origins_init(struct origins *origins, const struct source *source,
		  const struct output_options *options, put_origin_fn *put)
{
	*origins = (struct origins){ .with_host = options->with_host };
	vec_for_each(trace, &source->traces) {
		origins->with_host |= source->traces.len > 1 && *trace_meta(*trace, "label");
		origins->with_instance |= *trace_meta(*trace, "instance") != 0;
	}
	if (!origins->with_host && !origins->with_instance)
		return;
	vec_for_each(trace, &source->traces) {
		struct buf *text =
			map_obtain(&origins->texts, (uintptr_t)*trace, sizeof(struct buf));

		put(text, origins, trace_origin(*trace), trace_meta(*trace, "instance"));
		buf_reserve(text, COPY_STEP);
	}
}

static void free_text(void *text)
{
	buf_free(text);
	free(text);
}

void origins_free(struct origins *origins)
{
	map_free_values(&origins->texts, free_text);
}

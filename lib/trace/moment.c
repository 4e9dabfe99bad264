#include "lib/trace/moment.h"

#include "lib/trace/merge.h"
#include "lib/trace/stamp.h"

/* 2001, or 31 years of uptime. Only a clock that counts from 1970 gets there. */
#define EPOCH_LIKE (1'000'000'000 * NS_PER_S)

const struct trace *moment_wall_clock(const struct source *source)
{
	vec_for_each(trace, &source->traces)
		if ((*trace)->counts_ns && (*trace)->clock_pairs.len)
			return *trace;
	return source->traces.items[0];
}

struct short_text moment_text(const struct trace *trace, int64_t ts)
{
	int64_t wall;

	if (!trace_wall_time(trace, MAX(ts, 0), &wall))
		return human_seconds(MAX(ts, 0));
	return human_wall_time((int64_t)((uint64_t)wall + MIN(ts, 0)));
}

/* A time copied from a report was rounded to the microsecond. */
static void allow_for_rounding(struct moment *moment)
{
	moment->first -= MIN(moment->first, 500);
	moment->last += 499;
}

/* The whole text, perhaps in the brackets that a log put around it. */
static bool is_stamp(const char *text, const struct source *source, struct stamp *stamp)
{
	int64_t near = 0;

	if (source)
		trace_wall_time(moment_wall_clock(source), source->start, &near);
	else
		near = (int64_t)clock_ns(CLOCK_REALTIME);
	text += strspn(text, " ");

	size_t len = stamp_parse(text, near, stamp);

	if (!len && *text == '[')
		len = stamp_parse(++text, near, stamp);
	if (!len || text[len + strspn(text + len, "] ")])
		return false;
	/* Where trace times are such numbers too, the number is a trace time. */
	return stamp->form != STAMP_EPOCH || *text == '@' || !source ||
	       (source->traces.items[0]->counts_ns &&
		(source->start < EPOCH_LIKE || strspn(text, "0123456789") > 10));
}

static int place_stamp(const char *text, const struct stamp *stamp, const struct source *source,
		       struct moment *moment, struct error *err)
{
	if (stamp->form == STAMP_SINCE_BOOT)
		moment->first = time_shifted(stamp->ns, merge_shift_of(source->traces.items[0]));
	else if (!trace_time_at_wall(moment_wall_clock(source), stamp->ns, &moment->first))
		return fail(err,
			    "cannot find '%s': the trace has no wall clock; give trace time "
			    "(8123.456789) or an offset from the start (+1.5s)",
			    text);
	moment->last = moment->first;
	moment->slack = stamp->precision - 1;
	if (stamp->precision == NS_PER_US)
		allow_for_rounding(moment);
	return 0;
}

int moment_parse(const char *text, const struct source *source, struct moment *moment,
		 struct error *err)
{
	const char *point = strchr(text, '.');
	bool counts_ns = !source || source->traces.items[0]->counts_ns;
	bool is_offset = *text == '+' || text[strspn(text, "0123456789. ")];
	struct stamp stamp;

	*moment = (struct moment){};
	if (is_stamp(text, source, &stamp))
		return source ? place_stamp(text, &stamp, source, moment, err) : 0;
	/* Without the trace, a number may yet be a count of cycles. */
	if (parse_duration(text + (*text == '+'), source && counts_ns ? NS_PER_S : 1,
			   &moment->first, err))
		return fail_usage(
			err,
			"'%s' is not a time; give trace time (8123.456789), an offset from "
			"the start (+1.5s) or wall time (15:04:05.25, "
			"2027-01-02T15:04:05Z)",
			text);
	if (is_offset && source)
		moment->first += source->start;
	moment->last = moment->first;
	if (!is_offset && point && strlen(point) == 7)
		allow_for_rounding(moment);
	return 0;
}

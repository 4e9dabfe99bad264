#include "lib/capture/clock.h"

#include "lib/base/io.h"
#include "lib/base/options.h"
#include "lib/base/units.h"
#include "lib/capture/kernel.h"

/* A time namespace shifts what clock_gettime says, but not the trace. */
static bool clocks_are_shifted(void)
{
	char *offsets = io_read_text("/proc/self/timens_offsets");
	bool shifted = offsets && strpbrk(offsets, "123456789");

	free(offsets);
	return shifted;
}

int trace_clock_choose(struct trace_clock *clock, const char *name, struct error *err)
{
	static const struct trace_clock known[] = {
		{ "mono", true, true, CLOCK_MONOTONIC, nullptr },
		{ "mono_raw", true, true, CLOCK_MONOTONIC_RAW, nullptr },
		{ "boot", true, true, CLOCK_BOOTTIME, nullptr },
		{ "tai", true, true, CLOCK_TAI, nullptr },
		{ .name = "local", .counts_ns = true },
		{ .name = "global", .counts_ns = true },
		{ .name = "perf", .counts_ns = true },
	};
	struct strings offered = {};

	*clock = (struct trace_clock){ .name = name ? name : known[0].name };
	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (!strcasecmp(known[i].name, clock->name))
			*clock = known[i];
	clock->is_posix &= !clocks_are_shifted();
	if (kernel_clocks(&offered, err))
		return -1;
	vec_push(&offered, nullptr);

	int chosen = option_choose((const char *const *)offered.items, clock->name, err);

	if (chosen < 0)
		error_prefix(err, "this kernel has no such clock: ");
	strings_free(&offered);
	return chosen < 0 ? -1 : 0;
}

uint64_t trace_clock_now(const struct trace_clock *clock)
{
	struct ring_stats stats = {};
	struct error ignored;

	if (clock->is_posix)
		return clock_ns(clock->id);
	ring_stats(clock->ring, &stats, &ignored);
	return stats.now;
}

struct clock_pair trace_clock_pair(const struct trace_clock *clock)
{
	struct clock_pair best = {};
	uint64_t narrowest = UINT64_MAX;

	/* Any one reading can be interrupted. */
	for (int tries = 0; tries < 3; tries++) {
		uint64_t before = clock_ns(CLOCK_REALTIME), ts = trace_clock_now(clock);
		uint64_t width = clock_ns(CLOCK_REALTIME) - before;

		if (width < narrowest) {
			narrowest = width;
			best = (struct clock_pair){ ts, (int64_t)(before + width / 2) };
		}
	}
	return best;
}

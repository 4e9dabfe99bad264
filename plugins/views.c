#include "plugins/view.h"

extern const struct view graph_view, latency_view, sched_view, offcpu_view, profile_view,
	flame_view, count_view;

const struct view *const views[] = {
	&graph_view,   &latency_view, &sched_view, &offcpu_view,
	&profile_view, &flame_view,   &count_view, nullptr,
};

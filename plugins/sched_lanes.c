#include "plugins/sched_lanes.h"

#include "lib/base/units.h"
#include "plugins/svg.h"

#define SLICES 2048
#define LANE_HEIGHT 26
#define LANE_STEP 32
#define LANE_LEFT 120
#define LANE_WIDTH (SVG_WIDTH - LANE_LEFT - SVG_MARGIN)

struct slice {
	uint64_t busy;
	uint64_t lead; /* of the task over the others: a task with most of the time always leads */
	const struct life *life;
	bool has_gap;
};

static void slice_vote(struct slice *slice, const struct life *life, uint64_t ns)
{
	if (slice->life == life) {
		slice->lead += ns;
	} else if (slice->lead < ns) {
		slice->life = life;
		slice->lead = ns - slice->lead;
	} else {
		slice->lead -= ns;
	}
}

static void reach(struct lanes *lanes, uint64_t ts)
{
	if (!lanes->start)
		lanes->start = lanes->states->machines.items[0]->start;
	for (; (ts - MIN(ts, lanes->start)) >> lanes->shift >= SLICES; lanes->shift++) {
		map_for_each(entry, &lanes->by_cpu) {
			struct slice *slices = entry->value;

			for (size_t i = 0; i < SLICES / 2; i++) {
				struct slice second = slices[2 * i + 1];

				slices[i] = slices[2 * i];
				slices[i].busy += second.busy;
				slices[i].has_gap |= second.has_gap;
				slice_vote(&slices[i], second.life, second.lead);
			}
			memset(slices + SLICES / 2, 0, SLICES / 2 * sizeof(*slices));
		}
	}
}

static struct slice *lane_of(struct lanes *lanes, const struct machine *machine, unsigned cpu)
{
	return map_obtain(&lanes->by_cpu, (uint64_t)machine->serial << 32 | cpu,
			  SLICES * sizeof(struct slice));
}

/* With no life, it is a gap. */
static void paint(struct lanes *lanes, struct slice *slices, const struct life *life, uint64_t from,
		  uint64_t to)
{
	reach(lanes, to);
	from -= MIN(from, lanes->start);
	to -= MIN(to, lanes->start);
	for (uint64_t i = from >> lanes->shift; i <= to >> lanes->shift; i++) {
		uint64_t end = i == to >> lanes->shift ? to : (i + 1) << lanes->shift;
		uint64_t ns = end - MAX(from, i << lanes->shift);

		slices[i].has_gap |= !life;
		if (life) {
			slices[i].busy += ns;
			slice_vote(&slices[i], life, ns);
		}
	}
}

void lanes_add_spell(void *lanes, const struct spell *spell)
{
	const struct life *life = spell->life;

	if (spell->state == STATE_RUNNING)
		paint(lanes, lane_of(lanes, life->machine, life->cpu), life, spell->from,
		      spell->to);
}

void lanes_add_gap(struct lanes *lanes, const struct machine *machine, const struct event *gap)
{
	paint(lanes, lane_of(lanes, machine, gap->cpu), nullptr, gap->ts,
	      MAX(gap->ts, machine->cpus.items[gap->cpu].since));
}

/* In pixels. A slice in which anything ran can be seen. */
static unsigned bar_height(const struct lanes *lanes, const struct slice *slice)
{
	double share = (double)slice->busy / (double)(1ULL << lanes->shift);

	return slice->life ? CLAMP((unsigned)(share * LANE_HEIGHT + 0.5), 2, LANE_HEIGHT) : 0;
}

static void draw_bar(struct buf *out, struct svg_box box, const struct life *life, uint64_t ts)
{
	char *tip = mem_printf("%s (pid %d) at %s", life->task.comm, life->task.pid,
			       human_seconds(ts).text);

	svg_rect(out, box, svg_colour_of(life->task.comm, 0, 360).text, tip);
	if (box.height > LANE_HEIGHT / 2.0)
		svg_label(out, box, life->task.comm);
	free(tip);
}

static void draw_lane(const struct lanes *lanes, struct buf *out, const struct slice *slices,
		      double y, uint64_t duration)
{
	double scale = LANE_WIDTH * (double)(1ULL << lanes->shift) / (double)duration;
	size_t count = MIN((duration >> lanes->shift) + 1, SLICES);

	svg_rect(out, (struct svg_box){ LANE_LEFT, y, LANE_WIDTH, LANE_HEIGHT }, "#f2f2f2",
		 nullptr);
	for (size_t first = 0, end; first < count; first = end) {
		const struct slice *slice = &slices[first];
		unsigned height = bar_height(lanes, slice);

		for (end = first + 1; end < count && slices[end].life == slice->life; end++)
			if (slices[end].has_gap != slice->has_gap ||
			    bar_height(lanes, &slices[end]) != height)
				break;

		double x = LANE_LEFT + (double)first * scale, width = (double)(end - first) * scale;

		if (height)
			draw_bar(out,
				 (struct svg_box){ x, y + LANE_HEIGHT - height, width, height },
				 slice->life, lanes->start + (first << lanes->shift));
		if (slice->has_gap)
			svg_rect(out, (struct svg_box){ x, y, width, LANE_HEIGHT }, SVG_HATCHED,
				 "events were lost");
	}
}

void lanes_draw(struct lanes *lanes, struct buf *out)
{
	const struct states *states = lanes->states;
	struct buf body = {};
	uint64_t duration = 1;
	double y = SVG_TOP;

	vec_for_each(machine, &states->machines) {
		reach(lanes, (*machine)->end);
		duration = MAX(duration, (*machine)->end - MIN((*machine)->end, lanes->start));
	}
	vec_for_each(each, &states->machines) {
		const struct machine *machine = *each;
		const char *host = states->machines.len > 1 ? trace_origin(machine->trace) : "";

		for (unsigned cpu = 0; cpu < machine->cpus.len; cpu++) {
			if (!machine->cpus.items[cpu].seen || !states_want_cpu(states, (int)cpu))
				continue;

			char *name = mem_printf("CPU %u %s", cpu, host);

			svg_label(&body, (struct svg_box){ 7, y, LANE_LEFT - 7, LANE_HEIGHT },
				  name);
			draw_lane(lanes, &body, lane_of(lanes, machine, cpu), y, duration);
			y += LANE_STEP;
			free(name);
		}
	}

	char *caption =
		mem_printf("From %s. A bar shows how busy the CPU was and the task that ran "
			   "most. %s gap%s, hatched.",
			   human_seconds(lanes->start).text, human_count(states->loss.gaps).text,
			   plural(states->loss.gaps));

	svg_begin(out, y + SVG_AXIS_HEIGHT + SVG_MARGIN, "What ran on each CPU", caption);
	buf_put(out, body.data, body.len);
	svg_time_axis(out, LANE_LEFT, y, LANE_WIDTH, duration);
	svg_end(out);
	free(caption);
	buf_free(&body);
}

void lanes_free(struct lanes *lanes)
{
	map_free_values(&lanes->by_cpu, free);
}

/* A heat map: time runs to the right, latency upwards, and darker cells hold more samples. */
#include <math.h>
#include <stdio.h>

#include "lib/base/units.h"
#include "plugins/latency_result.h"
#include "plugins/svg.h"

#define LEFT 80
#define PLOT_WIDTH (SVG_WIDTH - LEFT - 3 * SVG_MARGIN)
#define PLOT_HEIGHT 420
#define PLOT_TOP (SVG_TOP + SVG_MARGIN)
#define LEAST_ROWS 8
#define MOST_LABELS 16
#define LEGEND_STEPS 5
#define LEGEND_STEP_WIDTH 110
#define LEGEND_HEIGHT 50

struct plot {
	const struct heat *heat;
	const char *noun;
	uint64_t duration, most;
	unsigned low, high; /* rows; high is past the last */
};

static struct plot measure(const struct latency *latency)
{
	struct plot plot = { .heat = latency->heat,
			     .noun = latency->options.kind->noun,
			     .duration = MAX(latency->last_ts - latency->first_ts, 1),
			     .most = 1,
			     .low = HEAT_ROWS - LEAST_ROWS };

	for (unsigned column = 0; column < HEAT_COLUMNS; column++) {
		for (unsigned row = 0; row < HEAT_ROWS; row++) {
			if (!plot.heat->cells[column][row])
				continue;
			plot.most = MAX(plot.most, plot.heat->cells[column][row]);
			plot.low = MIN(plot.low, row & ~1U);
			plot.high = MAX(plot.high, (row | 1) + 1);
		}
	}
	plot.low = plot.high ? plot.low : 0;
	plot.high = MAX(plot.high, plot.low + LEAST_ROWS);
	return plot;
}

/* By logarithm, so that a lone outlier stays visible beside thousands. */
static struct svg_colour colour_of(const struct plot *plot, uint64_t count)
{
	double depth = plot->most > 1 ? log((double)count) / log((double)plot->most) : 0;
	struct svg_colour colour;

	snprintf(colour.text, sizeof(colour.text), "#%02x%02x%02x", (unsigned)(253 - 150 * depth),
		 (unsigned)(174 - 174 * depth), (unsigned)(97 - 84 * depth));
	return colour;
}

static double y_of(const struct plot *plot, unsigned row)
{
	return PLOT_TOP + (double)PLOT_HEIGHT * (plot->high - row) / (plot->high - plot->low);
}

static void put_column(struct buf *out, const struct plot *plot, unsigned column)
{
	uint64_t from = (uint64_t)column << plot->heat->shift;
	uint64_t width = MIN(1ULL << plot->heat->shift, plot->duration - from);
	double scale = PLOT_WIDTH / (double)plot->duration;
	struct svg_box box = { LEFT + (double)from * scale, PLOT_TOP, MAX((double)width * scale, 2),
			       PLOT_HEIGHT };
	char tip[256];

	if (plot->heat->has_gap[column])
		svg_rect(out, box, SVG_HATCHED, "events were lost here");
	for (unsigned row = plot->low; row < plot->high; row++) {
		uint64_t count = plot->heat->cells[column][row];

		if (!count)
			continue;
		box.y = y_of(plot, row + 1);
		box.height = y_of(plot, row) - box.y;
		snprintf(tip, sizeof(tip), "%s %s%s of %s to %s, at +%s", human_count(count).text,
			 plot->noun, plural(count), human_duration(heat_row_start(row)).text,
			 human_duration(heat_row_start(row + 1)).text, human_duration(from).text);
		svg_rect(out, box, colour_of(plot, count).text, tip);
	}
}

static void put_legend(struct buf *out, const struct plot *plot, double y)
{
	uint64_t previous = 0;
	double x = LEFT;

	for (unsigned step = 0; step < LEGEND_STEPS; step++) {
		uint64_t count = llround(pow((double)plot->most, step / (LEGEND_STEPS - 1.0)));

		if (count == previous)
			continue;
		svg_rect(out, (struct svg_box){ x, y - 11, 14, 14 }, colour_of(plot, count).text,
			 nullptr);
		svg_text(out, x + 20, y, SVG_START, human_count(count).text);
		x += LEGEND_STEP_WIDTH;
		previous = count;
	}
	svg_text(out, x, y, SVG_START, "in a cell");
}

void latency_put_svg(struct buf *out, const struct latency *latency, const char *title)
{
	const struct histogram *all = &latency->all;
	struct plot plot = measure(latency);
	double bottom = PLOT_TOP + PLOT_HEIGHT;
	struct buf text = {};

	buf_printf(&text, "%s %s%s in %s; p50 %s, p99 %s, max %s", human_count(all->count).text,
		   plot.noun, plural(all->count), human_duration(plot.duration).text,
		   human_duration(histogram_percentile(all, 0.5)).text,
		   human_duration(histogram_percentile(all, 0.99)).text,
		   human_duration(all->most).text);
	svg_begin(out, bottom + SVG_AXIS_HEIGHT + LEGEND_HEIGHT, title, buf_string(&text));
	svg_rect(out, (struct svg_box){ LEFT, PLOT_TOP, PLOT_WIDTH, PLOT_HEIGHT }, "#f6f6f6",
		 nullptr);
	for (unsigned row = plot.low; row <= plot.high;
	     row += 2 * ((plot.high - plot.low) / 2 / MOST_LABELS + 1)) {
		svg_rect(out, (struct svg_box){ LEFT, y_of(&plot, row), PLOT_WIDTH, 0.5 }, "#ccc",
			 nullptr);
		svg_text(out, LEFT - 6, y_of(&plot, row) + 4, SVG_END,
			 human_duration(heat_row_start(row)).text);
	}
	for (uint64_t column = 0;
	     column < HEAT_COLUMNS && column << plot.heat->shift <= plot.duration; column++)
		put_column(out, &plot, column);
	svg_time_axis(out, LEFT, bottom, PLOT_WIDTH, plot.duration);
	put_legend(out, &plot, bottom + SVG_AXIS_HEIGHT + 18);
	text.len = 0;
	latency_put_loss(&text, latency);
	if (text.len)
		svg_text(out, LEFT, bottom + SVG_AXIS_HEIGHT + 40, SVG_START, buf_string(&text));
	svg_end(out);
	buf_free(&text);
}

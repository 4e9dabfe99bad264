#include "plugins/svg.h"

#include <stdio.h>
#include <xxhash.h>

#include "lib/base/digits.h"
#include "lib/base/escape.h"
#include "lib/base/units.h"

#define MOST_TICKS 10
#define LABEL_PADDING 3

static void put_element(struct buf *out, const char *opening, const char *text, const char *name)
{
	buf_puts(out, opening);
	escape_xml(out, bytes_of(text));
	buf_puts(out, "</");
	buf_puts(out, name);
	buf_putc(out, '>');
}

void svg_begin(struct buf *out, double height, const char *title, const char *caption)
{
	buf_printf(out,
		   "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		   "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%.0f\" "
		   "viewBox=\"0 0 %d %.0f\" font-family=\"monospace\" font-size=\"12\">\n",
		   SVG_WIDTH, height, SVG_WIDTH, height);
	buf_puts(out, "<defs><pattern id=\"hatched\" width=\"6\" height=\"6\" "
		      "patternUnits=\"userSpaceOnUse\" patternTransform=\"rotate(45)\">"
		      "<rect width=\"2\" height=\"6\" fill=\"#666\"/></pattern></defs>\n"
		      "<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n");
	put_element(out, "<text x=\"10\" y=\"24\" font-size=\"16\" font-weight=\"bold\">", title,
		    "text");
	put_element(out, "\n<text x=\"10\" y=\"42\" fill=\"#555\">", caption, "text");
	buf_putc(out, '\n');
}

void svg_end(struct buf *out)
{
	buf_puts(out, "</svg>\n");
}

/* printf's doubles would take most of the time of a flame graph. */
static void put_number(struct buf *out, const char *before, double value, int decimals)
{
	buf_puts(out, before);
	buf_put_decimals(out, value, decimals);
}

void svg_rect(struct buf *out, struct svg_box box, const char *fill, const char *tooltip)
{
	put_number(out, "<rect x=\"", box.x, 2);
	put_number(out, "\" y=\"", box.y, 1);
	put_number(out, "\" width=\"", box.width, 2);
	put_number(out, "\" height=\"", box.height, 1);
	buf_puts(out, "\" fill=\"");
	buf_puts(out, fill);
	buf_puts(out, "\">");
	if (tooltip)
		put_element(out, "<title>", tooltip, "title");
	buf_puts(out, "</rect>\n");
}

void svg_text(struct buf *out, double x, double y, enum svg_anchor anchor, const char *text)
{
	static const char *const anchors[] = { "", " text-anchor=\"middle\"",
					       " text-anchor=\"end\"" };

	buf_printf(out, "<text x=\"%.1f\" y=\"%.1f\"%s", x, y, anchors[anchor]);
	put_element(out, " pointer-events=\"none\">", text, "text");
	buf_putc(out, '\n');
}

void svg_label(struct buf *out, struct svg_box box, const char *text)
{
	size_t room = (size_t)MAX((box.width - 2 * LABEL_PADDING) / SVG_CHARACTER_WIDTH, 0);
	struct buf label = {};

	if (!room)
		return;
	escape_terminal(&label, bytes_of(text));
	if (label.len > room) {
		label.len = room < 4 ? 0 : room - 2;
		while (label.len && (label.data[label.len] & 0xc0) == 0x80)
			label.len--;
		buf_puts(&label, label.len ? ".." : "");
	}
	if (label.len)
		svg_text(out, box.x + LABEL_PADDING, box.y + box.height / 2 + 4, SVG_START,
			 buf_string(&label));
	buf_free(&label);
}

/* 1, 2 or 5 times a power of ten. */
static uint64_t tick_step(uint64_t duration)
{
	static const unsigned factors[] = { 1, 2, 5 };

	for (uint64_t power = 1;; power *= 10)
		for (size_t i = 0; i < COUNT_OF(factors); i++)
			if (duration / (power * factors[i]) < MOST_TICKS)
				return power * factors[i];
}

void svg_time_axis(struct buf *out, double x, double y, double width, uint64_t duration)
{
	uint64_t step = tick_step(duration);

	svg_rect(out, (struct svg_box){ x, y, width, 1 }, "#555", nullptr);
	for (uint64_t tick = 0; duration && tick <= duration / step; tick++) {
		double at = x + width * (double)(tick * step) / (double)duration;

		svg_rect(out, (struct svg_box){ at, y, 1, 5 }, "#555", nullptr);
		svg_text(out, at, y + 18, at > SVG_WIDTH - 40 ? SVG_END : SVG_MIDDLE,
			 tick ? human_duration(tick * step).text : "0");
	}
}

struct svg_colour svg_colour_of(const char *name, unsigned first_hue, unsigned hues)
{
	uint32_t hash = XXH32(name, strlen(name), 0);
	struct svg_colour colour;

	char *at = digits_unsigned(stpcpy(colour.text, "hsl("), (first_hue + hash % hues) % 360);

	stpcpy(digits_unsigned(stpcpy(at, ",75%,"), 64 + (hash >> 24) % 14), "%)");
	return colour;
}

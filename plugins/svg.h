/* The pieces of a self-contained SVG picture. Every string is escaped here. */
#pragma once

#include "lib/base/buf.h"
#include "lib/base/digits.h"

#define SVG_WIDTH 1200
#define SVG_MARGIN 10
#define SVG_TOP 56 /* the title and the caption end above this */
#define SVG_CHARACTER_WIDTH 7.3
#define SVG_AXIS_HEIGHT 24
/* A fill for stretches in which events were lost. */
#define SVG_HATCHED "url(#hatched)"

struct svg_box {
	double x, y, width, height;
};

enum svg_anchor {
	SVG_START,
	SVG_MIDDLE,
	SVG_END,
};

/* Opens a picture SVG_WIDTH wide, with a title and a line of small print below it. */
void svg_begin(struct buf *out, double height, const char *title, const char *caption);
void svg_end(struct buf *out);

/* fill is a colour such as "#d04030". The tooltip may be NULL. */
void svg_rect(struct buf *out, struct svg_box box, const char *fill, const char *tooltip);
/* y is the baseline. */
void svg_text(struct buf *out, double x, double y, enum svg_anchor anchor, const char *text);
/* The text inside a box, cut to fit it. */
void svg_label(struct buf *out, struct svg_box box, const char *text);
/* Ticks at round times from 0 to duration, in the SVG_AXIS_HEIGHT below y. */
void svg_time_axis(struct buf *out, double x, double y, double width, uint64_t duration);

struct svg_colour {
	char text[16 + DIGITS_ROOM];
};

/* A light colour that depends only on the name, with a hue (in degrees) from the given range. */
struct svg_colour svg_colour_of(const char *name, unsigned first_hue, unsigned hues);

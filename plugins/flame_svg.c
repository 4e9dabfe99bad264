/* Draws a flame graph that reads without scripts, and zooms and searches with them. */
#include "lib/base/digits.h"
#include "lib/base/escape.h"
#include "lib/base/units.h"
#include "plugins/flame_tree.h"
#include "plugins/svg.h"

#define ROW_HEIGHT 17
#define GRAPH_WIDTH (SVG_WIDTH - 2 * SVG_MARGIN)
/* A frame below this share of the whole is not drawn. Its time stays in its caller's width. */
#define LEAST_SHARE 0.00002

static const char controls[] =
	"<style>.frame{cursor:pointer}.frame:hover rect{stroke:#000}.caller{opacity:.5}"
	".found rect{fill:#e060e0}.hidden{display:none}</style>\n"
	"<text id=\"matched\" x=\"980\" y=\"24\" text-anchor=\"end\"></text>\n"
	"<foreignObject x=\"990\" y=\"8\" width=\"200\" height=\"26\">"
	"<input xmlns=\"http://www.w3.org/1999/xhtml\" id=\"search\" type=\"search\" "
	"placeholder=\"Search\" style=\"width:198px\"/></foreignObject>\n";

/* No traced text is ever part of it: it reads names from attributes and writes them as text. */
static const char script[] = {
#embed "flame_svg.js" suffix(, 0)
};

struct place {
	uint64_t from, size;
	uint64_t next; /* where its next child starts */
};

/* Callers before what they call, and siblings by name. */
static int in_drawing_order(const void *left, const void *right, void *context)
{
	const struct flame_tree *tree = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	int order = COMPARE(tree->nodes.items[a].depth, tree->nodes.items[b].depth);

	if (!order)
		order = COMPARE(tree->nodes.items[a].parent, tree->nodes.items[b].parent);
	return order ? order : strcmp(flame_node_name(tree, a), flame_node_name(tree, b));
}

static void put_frame(struct buf *out, const struct flame_tree *tree, uint32_t number,
		      const struct place *places, double bottom, struct buf *tip)
{
	static const unsigned hues[] = { [LAYER_TASK] = 195,
					 [LAYER_USER] = 85,
					 [LAYER_KERNEL] = 10 };
	const struct flame_node *node = &tree->nodes.items[number];
	const struct place *place = &places[number];
	const char *name = flame_node_name(tree, number);
	double whole = (double)places[FLAME_ROOT].size, share = (double)place->size / whole;
	struct svg_box box = { SVG_MARGIN + GRAPH_WIDTH * (double)place->from / whole,
			       bottom - (node->depth + 1) * ROW_HEIGHT, GRAPH_WIDTH * share,
			       ROW_HEIGHT - 1 };

	tip->len = 0;
	buf_puts(tip, name);
	buf_puts(tip, ": ");
	buf_puts(tip, (tree->counts_ns ? human_duration : human_count)(place->size).text);
	buf_puts(tip, ", ");
	buf_put_decimals(tip, 100 * share, 2);
	buf_putc(tip, '%');

	buf_puts(out, "<g class=\"frame\" data-from=\"");
	buf_put_unsigned(out, place->from);
	buf_puts(out, "\" data-size=\"");
	buf_put_unsigned(out, place->size);
	buf_puts(out, "\" data-depth=\"");
	buf_put_unsigned(out, node->depth);
	buf_puts(out, "\" data-name=\"");
	escape_xml(out, bytes_of(name));
	buf_puts(out, "\">");
	svg_rect(out, box, svg_colour_of(name, hues[node->layer], 40).text, buf_string(tip));
	svg_label(out, box, name);
	buf_puts(out, "</g>\n");
}

void flame_put_svg(struct buf *out, const struct flame_tree *tree, const char *title,
		   const char *caption)
{
	const struct flame_node *nodes = tree->nodes.items;
	struct place *places = mem_zalloc(tree->nodes.len + 1, sizeof(*places));
	VEC(uint32_t) drawn = {};
	struct buf tip = {};
	uint32_t deepest = 0;

	for (size_t i = tree->nodes.len; i-- > 1;) {
		places[i].size += nodes[i].self;
		places[nodes[i].parent].size += places[i].size;
	}
	for (uint32_t i = 0; i < tree->nodes.len; i++) {
		if ((double)places[i].size > LEAST_SHARE * (double)places[FLAME_ROOT].size) {
			vec_push(&drawn, i);
			deepest = MAX(deepest, nodes[i].depth);
		}
	}
	if (drawn.len)
		qsort_r(drawn.items, drawn.len, sizeof(*drawn.items), in_drawing_order,
			(void *)tree);

	double bottom = SVG_TOP + (deepest + 1) * ROW_HEIGHT;

	svg_begin(out, bottom + SVG_MARGIN, title, caption);
	vec_for_each(node, &drawn) {
		struct place *place = &places[*node], *parent = &places[nodes[*node].parent];

		if (*node != FLAME_ROOT) {
			place->from = place->next = parent->next;
			parent->next += place->size;
		}
		put_frame(out, tree, *node, places, bottom, &tip);
	}
	if (drawn.len) {
		buf_puts(out, controls);
		buf_printf(out, "<script><![CDATA[\n%s]]></script>\n", script);
	}
	svg_end(out);
	buf_free(&tip);
	vec_free(&drawn);
	free(places);
}

#include "lib/base/suggest.h"

#include <ctype.h>
#include <stdio.h>

#include "lib/base/mem.h"

#define LONGEST 127

/* Edits between two names, ignoring case; a swap of neighbours counts as one. */
static unsigned edit_distance(const char *a, size_t a_len, const char *b, size_t b_len)
{
	unsigned rows[3][LONGEST + 1] = {};

	for (size_t i = 0; i <= a_len; i++) {
		unsigned *row = rows[i % 3], *above = rows[(i + 2) % 3];

		for (size_t j = 0; j <= b_len; j++) {
			if (!i || !j) {
				row[j] = i + j;
				continue;
			}
			bool differ = tolower((unsigned char)a[i - 1]) !=
				      tolower((unsigned char)b[j - 1]);

			row[j] = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + differ);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				row[j] = MIN(row[j], rows[(i + 1) % 3][j - 2] + 1);
		}
	}
	return rows[a_len % 3][b_len];
}

void suggest_offer(struct suggest *suggest, const char *spelling, const char *name)
{
	size_t typed_len = strnlen(suggest->typed, LONGEST), len = strnlen(spelling, LONGEST);
	size_t near = CLAMP(typed_len / 3, 1, 3),
	       longer = MAX(len, typed_len) - MIN(len, typed_len);
	unsigned distance = near + 1;

	if (longer <= near)
		distance = edit_distance(suggest->typed, typed_len, spelling, len);
	if (distance > near) {
		if (typed_len < 3 || !strcasestr(spelling, suggest->typed))
			return;
		distance = longer;
	}
	for (unsigned i = 0; i < suggest->len; i++)
		if (!strcmp(suggest->best[i].name, name))
			return;

	unsigned at = suggest->len;

	for (; at && suggest->best[at - 1].distance > distance; at--)
		if (at < SUGGESTIONS)
			suggest->best[at] = suggest->best[at - 1];
	if (at == SUGGESTIONS)
		return;
	suggest->best[at].distance = distance;
	snprintf(suggest->best[at].name, sizeof(suggest->best[at].name), "%s", name);
	suggest->len = MIN(suggest->len + 1, SUGGESTIONS);
}

bool suggest_append(const struct suggest *suggest, struct error *err)
{
	for (unsigned i = 0; i < suggest->len; i++) {
		bool last = i + 1 == suggest->len;

		error_append(err, "%s%s%s",
			     !i	    ? "; did you mean "
			     : last ? " or "
				    : ", ",
			     suggest->best[i].name, last ? "?" : "");
	}
	return suggest->len;
}

/* Not fnmatch, which reads [^a], [[:alpha:]], a last backslash and UTF-8 unlike the kernel. */
#include "lib/trace/filter_tree.h"

/* After "[". Returns the end of the class, or NULL if it has none and so is no class. */
static const uint8_t *match_class(const uint8_t *class, uint8_t c, bool *matched)
{
	bool inverted = *class == '!', found = false;

	class += inverted;
	do {
		uint8_t low = *class++, high = low;

		if (!low)
			return nullptr;
		if (class[0] == '-' && class[1] != ']') {
			high = class[1];
			if (!high)
				return nullptr;
			class += 2;
		}
		found |= low <= c && c <= high;
	} while (*class != ']');
	*matched = found != inverted;
	return class + 1;
}

/* The rest of the pattern if its first element matches c, else NULL. */
static const uint8_t *match_one(const uint8_t *pattern, uint8_t c)
{
	bool matched;
	const uint8_t *end = *pattern == '[' ? match_class(pattern + 1, c, &matched) : nullptr;

	if (end)
		return matched ? end : nullptr;
	if (*pattern == '?')
		return pattern + 1;
	pattern += *pattern == '\\';
	return *pattern && *pattern == c ? pattern + 1 : nullptr;
}

bool filter_glob_matches(const char *pattern, struct bytes text)
{
	const uint8_t *at = (const uint8_t *)pattern, *after_star = nullptr;
	size_t done = 0, star_end = 0;

	while (done < text.len || *at == '*') {
		if (*at == '*') {
			after_star = ++at;
			star_end = done;
		} else if ((at = match_one(at, text.data[done]))) {
			done++;
		} else if (after_star) {
			at = after_star;
			done = ++star_end;
		} else {
			return false;
		}
	}
	return !at[*at == '\\'];
}

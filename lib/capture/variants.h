/* The copies and pieces that a compiler makes of a function, such as name.isra.0. */
#pragma once

#include <stddef.h>

/* The best stand-in for the function first. */
enum variant {
	VARIANT_ITSELF,
	VARIANT_CLONE, /* all of it, perhaps with other arguments */
	VARIANT_PART,  /* what is left once its start has been inlined */
	VARIANT_NONE,
};

/* The length of the symbol without the compiler's suffixes. */
size_t variant_stem_length(const char *symbol);
enum variant variant_of(const char *symbol, const char *function);
/* Tells the user what it means that a probe is, or is not, on such a symbol. */
void variant_tell(const char *function, const char *symbol, enum variant variant, bool is_probed);

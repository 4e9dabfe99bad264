/* printf conversions as the kernel's vsnprintf does them, which is not quite as C's does. */
#pragma once

#include "lib/trace/print/expr.h"
#include "lib/trace/trace.h"

#define SPEC_ABSENT (-1)
#define SPEC_STAR (-2)

struct spec {
	char letter; /* such as d, s or %; 0 if the kernel would refuse it */
	bool left, plus, space, alternate, zeroes;
	struct c_type type; /* of a number */
	int width;
	int precision;
	char extension[8]; /* what follows %p */
};

#define SPEC_PLAIN(conversion) \
	((struct spec){ (conversion), .width = SPEC_ABSENT, .precision = SPEC_ABSENT })

/* Reads from after a percent sign, and returns the end. */
const char *spec_parse(struct spec *spec, const char *at, unsigned long_size);
/* Give the arguments of a "*". */
void spec_set_width(struct spec *spec, int width);
void spec_set_precision(struct spec *spec, int precision);

void spec_put_number(struct buf *out, const struct spec *spec, uint64_t value);
/* %p without an extension, unhashed. */
void spec_put_address(struct buf *out, struct spec spec, uint64_t address);
/* Text that is not safe yet is escaped; the width and precision count its bytes before that. */
void spec_put_text(struct buf *out, const struct spec *spec, struct bytes text, bool safe);

/* pointer.c */
enum pointer_style {
	POINTER_UNKNOWN, /* it follows the pointer into the kernel */
	POINTER_ADDRESS,
	POINTER_SYMBOL,
	POINTER_DATA, /* it prints the bytes pointed to */
};

enum pointer_style pointer_style(const struct spec *spec);
/* For POINTER_DATA. False if there are too few bytes. */
bool pointer_put_data(struct buf *out, const struct spec *spec, struct bytes data,
		      const struct trace *trace);
/* As %*pb does. False if there are too few bytes. */
bool put_bitmap(struct buf *out, struct bytes data, size_t bits, const struct trace *trace);

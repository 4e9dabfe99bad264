/* Times, sizes and counts as people type and read them. */
#pragma once

#include <stdint.h>
#include <time.h>

#include "lib/base/error.h"

#define NS_PER_US 1000ULL
#define NS_PER_MS 1'000'000ULL
#define NS_PER_S 1'000'000'000ULL

uint64_t clock_ns(clockid_t clock);

/* "1.5s", "500ms", "2m", "100us"; a bare number counts in bare_unit, or is refused if that is 0. */
int parse_duration(const char *text, uint64_t bare_unit, uint64_t *ns, struct error *err);
/* "64k", "10M", "1GiB", in powers of 1024; a bare number counts in bare_unit bytes. */
int parse_size(const char *text, uint64_t bare_unit, uint64_t *bytes, struct error *err);
int parse_integer(const char *text, int64_t least, int64_t most, int64_t *value, struct error *err);

/* Returned by value, so that it can be an argument of printf: human_size(n).text */
struct short_text {
	char text[48];
};

struct short_text human_duration(uint64_t ns); /* 12.3 ms */
struct short_text human_size(uint64_t bytes);  /* 1.2 MB */
struct short_text human_count(uint64_t count); /* 1,234,567 */
struct short_text human_seconds(uint64_t ns);  /* 123.456789, as a report prints a time */
struct short_text human_wall_time(int64_t ns); /* 2027-01-02 14:15:16.123456, local time */

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

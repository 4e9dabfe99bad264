/* Timestamps as logs write them and people type them. docs/timeline.md lists the forms. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum stamp_form {
	STAMP_DATED,
	STAMP_TIME_OF_DAY,
	STAMP_EPOCH,
	STAMP_SINCE_BOOT, /* as dmesg prints */
};

struct stamp {
	enum stamp_form form;
	int64_t ns;	    /* since 1970, or since boot */
	uint64_t precision; /* the value of its last digit, in nanoseconds */
};

/*
 * Reads a timestamp at the very start of text and returns its length, or 0. One without a zone is
 * in local time. What it leaves open (the year, the day, which of an hour that the clock repeats)
 * is chosen to be closest to near, in nanoseconds since 1970.
 */
size_t stamp_parse(const char *text, int64_t near, struct stamp *stamp);

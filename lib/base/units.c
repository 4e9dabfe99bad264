#include "lib/base/units.h"

#include <errno.h>
#include <inttypes.h>
#include <stdckdint.h>
#include <stdio.h>
#include <strings.h>

#include "lib/base/mem.h"

struct unit {
	const char *name;
	uint64_t scale;
};

uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

/* In integers: a double would round away the last digits of a time since boot. */
static bool parse_scaled(const char *text, const struct unit *units, uint64_t scale, uint64_t *out)
{
	const char *digits = "0123456789";

	text += strspn(text, " \t");

	size_t whole = strspn(text, digits);
	const char *fraction = text + whole + (text[whole] == '.');
	size_t places = strspn(fraction, digits);
	const char *suffix = fraction + places + strspn(fraction + places, " ");

	if (*suffix) {
		while (units->name && strcasecmp(units->name, suffix) != 0)
			units++;
		scale = units->scale;
	}
	if (!scale || !(whole + places) || whole > 19 ||
	    ckd_mul(out, whole ? strtoull(text, nullptr, 10) : 0, scale))
		return false;

	uint64_t part = 0;

	while (places--)
		part = (part + (fraction[places] - '0') * scale) / 10;
	return !ckd_add(out, *out, part) && *out <= INT64_MAX;
}

int parse_duration(const char *text, uint64_t bare_unit, uint64_t *ns, struct error *err)
{
	static const struct unit units[] = {
		{ "ns", 1 },
		{ "us", NS_PER_US },
		{ "µs", NS_PER_US },
		{ "usec", NS_PER_US },
		{ "ms", NS_PER_MS },
		{ "msec", NS_PER_MS },
		{ "s", NS_PER_S },
		{ "sec", NS_PER_S },
		{ "m", 60 * NS_PER_S },
		{ "min", 60 * NS_PER_S },
		{ "h", 3600 * NS_PER_S },
		{ "d", 86400 * NS_PER_S },
		{ nullptr, 0 },
	};

	if (parse_scaled(text, units, bare_unit, ns))
		return 0;
	return fail_usage(
		err, "'%s' is not a length of time; write it like 100us, 500ms, 10s or 2m", text);
}

int parse_size(const char *text, uint64_t bare_unit, uint64_t *bytes, struct error *err)
{
	static const struct unit units[] = {
		{ "b", 1 },	   { "k", 1 << 10 },   { "kb", 1 << 10 },  { "kib", 1 << 10 },
		{ "m", 1 << 20 },  { "mb", 1 << 20 },  { "mib", 1 << 20 }, { "g", 1 << 30 },
		{ "gb", 1 << 30 }, { "gib", 1 << 30 }, { nullptr, 0 },
	};

	if (parse_scaled(text, units, bare_unit, bytes))
		return 0;
	return fail_usage(err, "'%s' is not a size; write it like 512k, 64M or 1G", text);
}

int parse_integer(const char *text, int64_t least, int64_t most, int64_t *value, struct error *err)
{
	char *end;

	errno = 0;
	*value = strtoll(text, &end, 10);
	if (errno || end == text || end[strspn(end, " \t\r\n")] || *value < least || *value > most)
		return fail_usage(err, "'%s' is not a whole number from %" PRId64 " to %" PRId64,
				  text, least, most);
	return 0;
}

/* Three significant digits in the largest unit that fits. */
static struct short_text in_units(uint64_t value, const struct unit *unit)
{
	struct short_text out;

	while (unit[1].name && (double)value >= 0.9995 * unit[1].scale)
		unit++;

	double scaled = (double)value / unit->scale;
	int places = unit->scale == 1 || scaled >= 99.95 ? 0 : scaled >= 9.995 ? 1 : 2;

	snprintf(out.text, sizeof(out.text), "%.*f %s", places, scaled, unit->name);
	return out;
}

struct short_text human_duration(uint64_t ns)
{
	static const struct unit units[] = {
		{ "ns", 1 },	   { "us", NS_PER_US }, { "ms", NS_PER_MS },
		{ "s", NS_PER_S }, { nullptr, 0 },
	};

	return in_units(ns, units);
}

struct short_text human_size(uint64_t bytes)
{
	static const struct unit units[] = {
		{ "B", 1 }, { "KB", 1 << 10 }, { "MB", 1 << 20 }, { "GB", 1 << 30 }, { nullptr, 0 },
	};

	return in_units(bytes, units);
}

struct short_text human_count(uint64_t count)
{
	struct short_text out;
	char digits[24], *at = out.text;
	int len = snprintf(digits, sizeof(digits), "%" PRIu64, count);

	for (int i = 0; i < len; i++) {
		if (i && (len - i) % 3 == 0)
			*at++ = ',';
		*at++ = digits[i];
	}
	*at = 0;
	return out;
}

struct short_text human_seconds(uint64_t ns)
{
	struct short_text out;
	uint64_t us = (ns + 500) / 1000;

	snprintf(out.text, sizeof(out.text), "%" PRIu64 ".%06" PRIu64, us / 1000000, us % 1000000);
	return out;
}

struct short_text human_wall_time(int64_t ns)
{
	struct short_text out;
	time_t seconds = (uint64_t)ns / NS_PER_S;
	struct tm local = {};

	localtime_r(&seconds, &local);

	size_t len = strftime(out.text, sizeof(out.text), "%F %T", &local);

	snprintf(out.text + len, sizeof(out.text) - len, ".%06u",
		 (unsigned)((uint64_t)ns % NS_PER_S / NS_PER_US));
	return out;
}

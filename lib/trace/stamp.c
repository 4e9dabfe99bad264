#include "lib/trace/stamp.h"

#include <ctype.h>
#include <strings.h>

#include "lib/base/mem.h"
#include "lib/base/units.h"

#define DIGITS "0123456789"
#define DAY 86400
#define LAST_YEAR 2200 /* nanoseconds since 1970 overflow soon after */

/* A time as written. year and month are 0 where it leaves them out. */
struct written {
	int year, month, day, hour, minute, second;
	uint64_t fraction, precision;
	bool has_zone;
	int zone; /* seconds east of UTC */
};

/* Each take_ function moves *at past what it read. One that returns false may have moved it too. */

static bool take_char(const char **at, const char *choices)
{
	bool found = **at && strchr(choices, **at);

	*at += found;
	return found;
}

/* No-break spaces too, which some locales put in a date. */
static bool take_spaces(const char **at)
{
	const char *start = *at;

	for (;;) {
		if (!strncmp(*at, "\u00a0", 2))
			*at += 2;
		else if (!strncmp(*at, "\u202f", 3))
			*at += 3;
		else if (!take_char(at, " \t"))
			return *at > start;
	}
}

static bool take_number(const char **at, int least_digits, int most_digits, int *value)
{
	int count = 0;

	for (*value = 0; count < most_digits && isdigit((unsigned char)**at); count++)
		*value = *value * 10 + *(*at)++ - '0';
	return count >= least_digits;
}

static bool take_word(const char **at, const char *word)
{
	size_t len = strlen(word);
	bool found = !strncasecmp(*at, word, len) && !isalpha((unsigned char)(*at)[len]);

	*at += found ? len : 0;
	return found;
}

/* A name, whole or as its first three letters. Returns its place from 1, or 0. */
static int take_name(const char **at, const char *const *names)
{
	int len = 0;

	while (isalpha((unsigned char)(*at)[len]) && len < 10)
		len++;
	for (int i = 0; len >= 3 && names[i]; i++) {
		if (!strncasecmp(*at, names[i], len) && (len == 3 || !names[i][len])) {
			*at += len;
			return i + 1;
		}
	}
	return 0;
}

static bool take_month(const char **at, struct written *time)
{
	static const char *const months[] = { "january",   "february", "march",	   "april",
					      "may",	   "june",     "july",	   "august",
					      "september", "october",  "november", "december",
					      nullptr };

	time->month = take_name(at, months);
	return time->month;
}

static void skip_weekday(const char **at)
{
	static const char *const days[] = { "monday", "tuesday",  "wednesday", "thursday",
					    "friday", "saturday", "sunday",    nullptr };

	if (take_name(at, days)) {
		take_char(at, ",");
		take_spaces(at);
	}
}

/* Adds decimals to *ns. *precision is the value of the digit before them, then of the last. */
static void take_fraction(const char **at, const char *points, uint64_t *ns, uint64_t *precision)
{
	if (!**at || !isdigit((unsigned char)(*at)[1]) || !take_char(at, points))
		return;
	for (; isdigit((unsigned char)**at); ++*at) {
		if (*precision > 1) {
			*precision /= 10;
			*ns += (**at - '0') * *precision;
		}
	}
}

static void take_half_of_day(const char **at, struct written *time)
{
	const char *next = *at;

	take_spaces(&next);

	bool is_late = take_word(&next, "pm");

	if (time->hour >= 1 && time->hour <= 12 && (is_late || take_word(&next, "am"))) {
		time->hour = time->hour % 12 + 12 * is_late;
		*at = next;
	}
}

static void take_zone(const char **at, struct written *time)
{
	const char *next = *at;
	bool is_apart = take_spaces(&next);
	int hours, minutes = 0;

	if ((!is_apart && take_word(&next, "z")) || take_word(&next, "utc") ||
	    take_word(&next, "gmt")) {
		time->has_zone = true;
		is_apart = false;
		*at = next;
	}

	int sign = *next == '-' ? -1 : 1;

	if (!take_char(&next, "+-") || !take_number(&next, time->has_zone ? 1 : 2, 2, &hours))
		return;
	if (isdigit((unsigned char)next[*next == ':'])) {
		take_char(&next, ":");
		if (!take_number(&next, 2, 2, &minutes))
			return;
	} else if (is_apart && sign < 0 && next[-2] != '0') {
		/* "12:00:00 -12 degrees" */
		return;
	}
	if (hours > 14 || minutes > 59 || minutes % 15 || isdigit((unsigned char)*next))
		return;
	time->has_zone = true;
	time->zone = sign * (hours * 3600 + minutes * 60);
	*at = next;
}

/* "15:04:05:123". Any other number there is more likely a pid or a line's number. */
static bool has_fraction_after_colon(const char *at)
{
	size_t digits = *at == ':' ? strspn(at + 1, DIGITS) : 0;

	return digits == 3 || digits == 6 || digits == 9;
}

static bool take_clock(const char **at, bool has_colons, struct written *time)
{
	if (!take_number(at, has_colons ? 1 : 2, 2, &time->hour) ||
	    (has_colons && !take_char(at, ":")) || !take_number(at, 2, 2, &time->minute))
		return false;
	time->precision = 60 * NS_PER_S;
	if (!has_colons || (**at == ':' && isdigit((unsigned char)(*at)[1]))) {
		take_char(at, ":");
		if (!take_number(at, 2, 2, &time->second))
			return false;
		time->precision = NS_PER_S;
		take_fraction(at, has_fraction_after_colon(*at) ? ":" : ".,", &time->fraction,
			      &time->precision);
	}
	if (isdigit((unsigned char)**at))
		return false;
	take_half_of_day(at, time);
	take_zone(at, time);
	return time->hour < 24 && time->minute < 60 && time->second <= 60;
}

/* 2027-01-02T15:04:05, 2027/01/02 15:04:05, 20270102T150405 */
static bool take_iso(const char **at, struct written *time)
{
	if (!take_number(at, 4, 4, &time->year))
		return false;

	bool is_long = take_char(at, "-/.");

	return take_number(at, 2 - is_long, 2, &time->month) && time->month && time->year &&
	       (!is_long || take_char(at, "-/.")) && take_number(at, 2 - is_long, 2, &time->day) &&
	       (take_char(at, "Tt_-") || take_spaces(at)) &&
	       take_clock(at, is_long || strspn(*at, DIGITS) <= 2, time);
}

/* Jan  2 15:04:05, Jan 2, 2027 3:04:05 PM, Jan  2 15:04:05 2027 */
static bool take_month_first(const char **at, struct written *time)
{
	if (!take_month(at, time) || !take_spaces(at) || !take_number(at, 1, 2, &time->day))
		return false;
	take_char(at, ",");
	if (!take_spaces(at))
		return false;
	if (strspn(*at, DIGITS) == 4) {
		take_number(at, 4, 4, &time->year);
		take_char(at, ",");
		take_spaces(at);
	}
	if (!take_clock(at, true, time))
		return false;
	if (!time->year && !strncmp(*at, " 20", 3) && strspn(*at + 1, DIGITS) == 4 &&
	    !isalpha((unsigned char)(*at)[5])) {
		take_spaces(at);
		take_number(at, 4, 4, &time->year);
	}
	return true;
}

/* 02/Jan/2027:15:04:05, 2 Jan 2027 15:04:05 */
static bool take_day_first(const char **at, struct written *time)
{
	return take_number(at, 1, 2, &time->day) && take_char(at, " /-") && take_month(at, time) &&
	       take_char(at, " /-") && take_number(at, 4, 4, &time->year) && take_char(at, " :") &&
	       take_clock(at, true, time);
}

/* I0102 15:04:05.123456, from glog and Kubernetes */
static bool take_glog(const char **at, struct written *time)
{
	return take_char(at, "IWEFiwef") && take_number(at, 2, 2, &time->month) && time->month &&
	       take_number(at, 2, 2, &time->day) && take_spaces(at) && take_clock(at, true, time);
}

static bool take_time_of_day(const char **at, struct written *time)
{
	return take_clock(at, true, time);
}

static long local_zone_at(int64_t seconds)
{
	struct tm local = {};

	localtime_r(&(time_t){ seconds }, &local);
	return local.tm_gmtoff;
}

static void keep_nearer(int64_t *best, int64_t seconds, int64_t near)
{
	if (*best == INT64_MAX || llabs(seconds - near) < llabs(*best - near))
		*best = seconds;
}

/* Offers the moments at which clocks showed that time, midnight being the day's as if in UTC. */
static void offer_day(const struct written *time, int64_t midnight, int64_t near, int64_t *best)
{
	int64_t shown = midnight + time->hour * 3600L + time->minute * 60L + time->second;

	if (time->has_zone) {
		keep_nearer(best, shown - time->zone, near);
		return;
	}

	long before = local_zone_at(shown - DAY), after = local_zone_at(shown + DAY);
	bool after_fits = before != after && local_zone_at(shown - after) == after;

	if (after_fits)
		keep_nearer(best, shown - after, near);
	if (!after_fits || local_zone_at(shown - before) == before)
		keep_nearer(best, shown - before, near);
}

/* Seconds since 1970, or INT64_MAX if there is no such day. */
static int64_t resolve(const struct written *time, int64_t near)
{
	int64_t best = INT64_MAX;
	struct tm today = {};

	if (!time->year)
		gmtime_r(&(time_t){ near }, &today);
	for (int step = time->year ? 0 : -1; step <= !time->year; step++) {
		int year = time->year ? time->year : today.tm_year + 1900 + step;
		struct tm day = { .tm_year = year - 1900,
				  .tm_mon = time->month - 1,
				  .tm_mday = time->day };
		int64_t midnight = time->month ? timegm(&day) : (near / DAY + step) * DAY;

		if (!time->month || (day.tm_mon == time->month - 1 && year >= 1970))
			offer_day(time, midnight, near, &best);
	}
	return best < (LAST_YEAR - 1970LL) * 365 * DAY ? best : INT64_MAX;
}

static size_t parse_calendar(const char *text, int64_t near, struct stamp *stamp)
{
	static bool (*const forms[])(const char **, struct written *) = {
		take_iso, take_month_first, take_day_first, take_glog, take_time_of_day,
	};
	const char *start = text;

	skip_weekday(&start);
	for (size_t i = 0; i < COUNT_OF(forms); i++) {
		struct written time = {};
		const char *at = start;

		if (!forms[i](&at, &time))
			continue;

		int64_t seconds = resolve(&time, near / (int64_t)NS_PER_S);

		if (seconds == INT64_MAX)
			return 0;
		*stamp = (struct stamp){ time.month ? STAMP_DATED : STAMP_TIME_OF_DAY,
					 (int64_t)(seconds * NS_PER_S + time.fraction),
					 time.precision };
		return at - text;
	}
	return 0;
}

static const char *take_count(const char *at, uint64_t unit, const char *points,
			      struct stamp *stamp)
{
	char *end;
	uint64_t ns = strtoull(at, &end, 10) * unit;

	at = end;
	stamp->precision = unit;
	take_fraction(&at, points, &ns, &stamp->precision);
	stamp->ns = (int64_t)ns;
	return at;
}

/* The number of digits tells the unit, from 2001 to 2096. */
static size_t parse_epoch(const char *text, struct stamp *stamp)
{
	static const uint64_t units[] = { NS_PER_S, NS_PER_MS, NS_PER_US, 1 };
	const char *at = text + (*text == '@');
	size_t digits = strspn(at, DIGITS);

	if (digits < 10 || digits > 19 || digits % 3 != 1 || *at < '1' || *at > '3')
		return 0;
	stamp->form = STAMP_EPOCH;
	at = take_count(at, units[(digits - 10) / 3], ".", stamp);
	return isalpha((unsigned char)*at) ? 0 : at - text;
}

/* [  123.456789] */
static size_t parse_since_boot(const char *text, struct stamp *stamp)
{
	const char *at = text + 1 + strspn(text + 1, " ");
	size_t digits = strspn(at, DIGITS);

	if (!digits || digits > 9)
		return 0;
	stamp->form = STAMP_SINCE_BOOT;
	at = take_count(at, NS_PER_S, ".,", stamp);
	return stamp->precision <= NS_PER_MS && *at == ']' ? at + 1 - text : 0;
}

size_t stamp_parse(const char *text, int64_t near, struct stamp *stamp)
{
	if (*text == '[')
		return parse_since_boot(text, stamp);

	size_t len = parse_epoch(text, stamp);

	return len ? len : parse_calendar(text, near, stamp);
}

#include "lib/trace/log_line.h"

#include <ctype.h>
#include <jansson.h>
#include <strings.h>

#include "lib/base/units.h"

/* How far into a line its time may begin: after a level, a thread or a client's address. */
#define SEARCH_LIMIT 100
#define PID_DIGITS 7

static bool is_time_key(const char *key, size_t len)
{
	static const char *const keys[] = { "time", "timestamp", "@timestamp", "ts",
					    "t",    "@t",	 "asctime",    "datetime" };

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (strlen(keys[i]) == len && !strncasecmp(key, keys[i], len))
			return true;
	return false;
}

static json_t *member(json_t *object, const char *name)
{
	const char *key;
	json_t *value;

	json_object_foreach(object, key, value) if (!strcasecmp(key, name)) return value;
	return nullptr;
}

static bool parse_value(const json_t *value, int64_t near, struct stamp *stamp)
{
	char number[32];

	if (json_is_string(value))
		return stamp_parse(json_string_value(value), near, stamp);
	if (json_is_integer(value))
		snprintf(number, sizeof(number), "%" JSON_INTEGER_FORMAT,
			 json_integer_value(value));
	else
		snprintf(number, sizeof(number), "%.6f", json_real_value(value));
	return stamp_parse(number, near, stamp);
}

/* As journalctl prints it. A message that is not plain text comes as an array of bytes. */
static void put_journal_message(struct buf *out, json_t *entry)
{
	const char *name = json_string_value(member(entry, "SYSLOG_IDENTIFIER"));
	const char *pid = json_string_value(member(entry, "_PID"));
	const json_t *message = member(entry, "MESSAGE");

	if (!json_is_string(message) && !json_is_integer(json_array_get(message, 0)))
		return;
	if (!name)
		name = json_string_value(member(entry, "_COMM"));
	if (name && pid)
		buf_printf(out, "%s[%s]: ", name, pid);
	else if (name)
		buf_printf(out, "%s: ", name);
	buf_put(out, json_string_value(message), json_string_length(message));
	for (size_t i = 0; i < json_array_size(message); i++)
		buf_putc(out, (char)json_integer_value(json_array_get(message, i)));
}

static bool find_in_object(json_t *entry, int64_t near, struct stamp *stamp, struct buf *message)
{
	const char *key;
	json_t *value;

	/* When the program sent it, or else when the journal got it. */
	if (parse_value(member(entry, "_SOURCE_REALTIME_TIMESTAMP"), near, stamp) ||
	    parse_value(member(entry, "__REALTIME_TIMESTAMP"), near, stamp)) {
		put_journal_message(message, entry);
		return true;
	}
	json_object_foreach(entry, key, value) if (is_time_key(key, strlen(key)) &&
						   parse_value(value, near, stamp)) return true;
	return false;
}

static bool find_in_json(const char *line, int64_t near, struct stamp *stamp, struct buf *message)
{
	json_t *entry = json_loads(line, JSON_ALLOW_NUL | JSON_DISABLE_EOF_CHECK, nullptr);
	bool found = entry && find_in_object(entry, near, stamp, message);

	json_decref(entry);
	return found;
}

/* After syslog's priority ("<6>", "<34>1 "), and an opening bracket or quote. */
static bool find_at_start(const char *line, int64_t near, struct stamp *stamp)
{
	size_t digits = *line == '<' ? strspn(line + 1, "0123456789") : 0;

	if (digits && line[1 + digits] == '>') {
		line += digits + 2;
		line += strncmp(line, "1 ", 2) ? 0 : 2;
	}
	return stamp_parse(line, near, stamp) ||
	       (*line && strchr("[(\"'", *line) && stamp_parse(line + 1, near, stamp));
}

/* strace -f begins with "1234  " in a file, and "[pid  1234] " on a terminal. */
static bool find_after_pid(const char *line, int64_t near, struct stamp *stamp)
{
	bool has_brackets = !strncmp(line, "[pid ", 5);
	const char *pid = has_brackets ? line + 5 + strspn(line + 5, " ") : line;
	size_t digits = strspn(pid, "0123456789");
	const char *at = pid + digits + (has_brackets && pid[digits] == ']');

	if (!digits || digits > PID_DIGITS || *at != ' ' ||
	    !stamp_parse(at + strspn(at, " "), near, stamp))
		return false;
	return stamp->form == STAMP_EPOCH
		       ? stamp->precision <= NS_PER_MS
		       : stamp->form == STAMP_TIME_OF_DAY && stamp->precision <= NS_PER_S;
}

/* level=info ts=2027-01-02T15:04:05Z */
static bool find_by_key(const char *line, int64_t near, struct stamp *stamp)
{
	for (const char *word = line; *word; word += strspn(word, " \t")) {
		size_t len = strcspn(word, "= \t");

		if (word[len] != '=')
			return false;

		const char *value = word + len + 1;
		bool is_quoted = *value == '"';

		if (is_time_key(word, len) && stamp_parse(value + is_quoted, near, stamp))
			return true;
		word = is_quoted ? strchrnul(value + 1, '"') : value;
		word += strcspn(word, " \t");
	}
	return false;
}

static bool find_inside(const char *line, int64_t near, struct stamp *stamp)
{
	for (const char *at = line + 1; *at && at < line + SEARCH_LIMIT; at++) {
		unsigned char before = at[-1], first = *at;

		if (isdigit(before) || (isalpha(before) && !isdigit(first)) ||
		    (!isalnum(first) && first != '['))
			continue;
		if (stamp_parse(at, near, stamp) &&
		    (stamp->form == STAMP_DATED || stamp->form == STAMP_SINCE_BOOT))
			return true;
	}
	return false;
}

bool log_line_time(struct log_style *style, const char *line, struct stamp *stamp,
		   struct buf *message)
{
	const char *text = line + strspn(line, " \t");
	bool is_indented = text > line;

	message->len = 0;
	if (!*text || (is_indented && style->stamps_lead))
		return false;
	if (*text == '{' ? find_in_json(text, style->near, stamp, message)
			 : find_by_key(text, style->near, stamp))
		return true;
	if (find_at_start(text, style->near, stamp) ||
	    (!style->has_dates && find_after_pid(text, style->near, stamp))) {
		/* A number that is over a day from the trace, or a time of day without decimals. */
		bool is_doubtful =
			stamp->form == STAMP_EPOCH
				? llabs(stamp->ns / 2 - style->near / 2) >
					  (int64_t)(43200 * NS_PER_S)
				: stamp->form == STAMP_TIME_OF_DAY && stamp->precision >= NS_PER_S;

		if (is_doubtful && style->has_dates)
			return false;
		style->stamps_lead |= !is_indented;
	} else if (style->stamps_lead || (is_indented && style->has_dates) ||
		   !find_inside(text, style->near, stamp)) {
		return false;
	}
	style->has_dates |= stamp->form == STAMP_DATED || stamp->form == STAMP_SINCE_BOOT;
	return true;
}

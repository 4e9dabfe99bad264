#include "lib/base/escape.h"

#include "lib/base/digits.h"

enum target {
	TERMINAL,
	JSON,
	JSON_IN_CSV,
	CSV,
	XML,
	UTF8,
};

/* The length of the well-formed character at text, or 0. */
static size_t decode_utf8(const uint8_t *text, size_t left, uint32_t *code)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t len = __builtin_clz(~((uint32_t)text[0] << 24));

	*code = text[0];
	if (len == 0)
		return 1;
	if (len == 1 || len > 4 || len > left)
		return 0;
	*code &= 0xff >> len;
	for (size_t i = 1; i < len; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (text[i] & 0x3f);
	}
	if (*code < least[len] || *code > 0x10ffff || (*code >= 0xd800 && *code < 0xe000))
		return 0;
	return len;
}

/* Characters that break a line, drive a terminal, reorder text or are barred from XML. */
static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

static inline bool is_json(enum target target)
{
	return target == JSON || target == JSON_IN_CSV;
}

static inline const char *replacement(uint32_t code, enum target target)
{
	switch (target == UTF8 ? 0 : code) {
	case '\n':
		return "\\n";
	case '\t':
		return "\\t";
	case '\r':
		return "\\r";
	case '\\':
		return is_json(target) ? "\\\\" : nullptr;
	case '"':
		return target == JSON	       ? "\\\""
		       : target == JSON_IN_CSV ? "\\\"\""
		       : target == CSV	       ? "\"\""
		       : target == XML	       ? "&quot;"
					       : nullptr;
	case '\'':
		return target == XML ? "&#39;" : nullptr;
	case '&':
		return target == XML ? "&amp;" : nullptr;
	case '<':
		return target == XML ? "&lt;" : nullptr;
	case '>':
		return target == XML ? "&gt;" : nullptr;
	default:
		return nullptr;
	}
}

static inline bool is_plain(uint8_t c, enum target target)
{
	if (c < 0x20 || c >= 0x7f)
		return false;
	return target == TERMINAL || target == UTF8 || !replacement(c, target);
}

[[gnu::always_inline]] static inline void escape(struct buf *buf, struct bytes text,
						 enum target target)
{
	char *out = buf_reserve(buf, text.len * 6 + DIGITS_ROOM);

	for (size_t i = 0; i < text.len;) {
		if (likely(is_plain(text.data[i], target))) {
			*out++ = text.data[i++];
			continue;
		}
		uint32_t code;
		size_t len = decode_utf8(text.data + i, text.len - i, &code);
		const char *known = len ? replacement(code, target) : nullptr;

		if (known) {
			out = stpcpy(out, known);
		} else if (len && (target == UTF8 || !is_control(code))) {
			out = mempcpy(out, text.data + i, len);
		} else if (len && is_json(target)) {
			out = digits_hex(stpcpy(out, "\\u"), code, 4);
		} else {
			out = digits_hex(stpcpy(out, is_json(target) ? "\\\\x" : "\\x"),
					 text.data[i], 2);
			len = 1;
		}
		i += len;
	}
	buf_commit(buf, out);
}

void escape_terminal(struct buf *out, struct bytes text)
{
	escape(out, text, TERMINAL);
}

void escape_json(struct buf *out, struct bytes text)
{
	buf_putc(out, '"');
	escape(out, text, JSON);
	buf_putc(out, '"');
}

void escape_json_in_csv(struct buf *out, struct bytes text)
{
	buf_puts(out, "\"\"");
	escape(out, text, JSON_IN_CSV);
	buf_puts(out, "\"\"");
}

void escape_csv(struct buf *out, struct bytes text)
{
	if (!text.len)
		return;
	bool quoted = memchr(text.data, ',', text.len) || memchr(text.data, '"', text.len) ||
		      memchr(text.data, ';', text.len);

	if (quoted)
		buf_putc(out, '"');
	if (text.data[0] && strchr("=+-@", text.data[0]))
		buf_putc(out, '\'');
	escape(out, text, CSV);
	if (quoted)
		buf_putc(out, '"');
}

void escape_xml(struct buf *out, struct bytes text)
{
	escape(out, text, XML);
}

void escape_utf8(struct buf *out, struct bytes text)
{
	escape(out, text, UTF8);
}

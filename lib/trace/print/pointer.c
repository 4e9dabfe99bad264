/* The extensions of %p that print data: addresses of networks, UUIDs, bytes and bitmaps. */
#include <ctype.h>

#include "lib/base/cpus.h"
#include "lib/base/digits.h"
#include "lib/trace/print/bitmap.h"
#include "lib/trace/print/spec.h"

#define HEX_BYTES_LIMIT 64
#define FAMILY_INET 2
#define FAMILY_INET6 10

enum pointer_style pointer_style(const struct spec *spec)
{
	const char *extension = spec->extension;

	if (!*extension || *extension == 'x' || *extension == 'K')
		return POINTER_ADDRESS;
	/* %pf was a function until Linux 5.5; %pfw and %pfP are firmware nodes. */
	if (strchr("sSFB", *extension) || !strcmp(extension, "f"))
		return POINTER_SYMBOL;
	if (*extension == 'I' || *extension == 'i')
		return extension[1] && strchr("46S", extension[1]) ? POINTER_DATA : POINTER_UNKNOWN;
	return strchr("MmUhba", *extension) ? POINTER_DATA : POINTER_UNKNOWN;
}

static void put_hex(struct buf *out, uint64_t value, int least)
{
	buf_commit(out, digits_hex(buf_reserve(out, DIGITS_ROOM), value, least));
}

static uint64_t load_be(const uint8_t *at, unsigned size)
{
	return load_number(at, size, !HOST_IS_BIG_ENDIAN);
}

static void put_ip4(struct buf *out, const uint8_t *address, bool padded, bool reversed)
{
	for (int i = 0; i < 4; i++) {
		uint8_t part = address[reversed ? 3 - i : i];

		if (i)
			buf_putc(out, '.');
		if (padded)
			buf_commit(out, digits_fixed(buf_reserve(out, DIGITS_ROOM), part, 3));
		else
			buf_put_unsigned(out, part);
	}
}

/* Not inet_ntop: the kernel also ends ISATAP addresses in IPv4 form, and "::1.2.3.4" in hex. */
static void put_ip6_compressed(struct buf *out, const uint8_t *address)
{
	bool mapped = !load_be(address, 8) && load_be(address + 8, 4) == 0xffff;
	bool ends_in_ip4 = mapped || (load_be(address + 8, 4) | 0x02000000) == 0x02005efe;
	int groups = ends_in_ip4 ? 6 : 8, gap_start = -1, gap_len = 1;
	bool needs_colon = false;

	for (int i = 0, zeroes = 0; i < groups; i++) {
		zeroes = load_be(address + 2 * i, 2) ? 0 : zeroes + 1;
		if (zeroes > gap_len) {
			gap_len = zeroes;
			gap_start = i + 1 - zeroes;
		}
	}
	for (int i = 0; i < groups; i += needs_colon ? 1 : gap_len) {
		buf_puts(out, i == gap_start ? "::" : needs_colon ? ":" : "");
		needs_colon = i != gap_start;
		if (needs_colon)
			put_hex(out, load_be(address + 2 * i, 2), 1);
	}
	if (ends_in_ip4) {
		buf_puts(out, needs_colon ? ":" : "");
		put_ip4(out, address + 12, false, false);
	}
}

static void put_ip6(struct buf *out, const uint8_t *address, const char *extension)
{
	if (*extension == 'I' && strchr(extension, 'c')) {
		put_ip6_compressed(out, address);
		return;
	}
	for (int i = 0; i < 8; i++) {
		if (i && *extension == 'I')
			buf_putc(out, ':');
		put_hex(out, load_be(address + 2 * i, 2), 4);
	}
}

static void put_suffix(struct buf *out, bool wanted, char mark, uint64_t value)
{
	if (wanted) {
		buf_putc(out, mark);
		buf_put_unsigned(out, value);
	}
}

static void put_socket6(struct buf *out, const uint8_t *socket, const char *extension, bool swap)
{
	bool bracketed = strpbrk(extension, "pfs");

	buf_puts(out, bracketed ? "[" : "");
	put_ip6(out, socket + 8, extension);
	buf_puts(out, bracketed ? "]" : "");
	put_suffix(out, strchr(extension, 'p'), ':', load_be(socket + 2, 2));
	put_suffix(out, strchr(extension, 'f'), '/', load_be(socket + 4, 4) & 0x0fffffff);
	put_suffix(out, strchr(extension, 's'), '%', load_number(socket + 24, 4, swap));
}

static bool put_ip(struct buf *out, const char *extension, struct bytes data,
		   const struct trace *trace)
{
	bool reversed = strchr(extension, 'l') || (strchr(extension, 'h') && !trace->big_endian);
	bool is_socket = extension[1] == 'S';

	if (data.len < (is_socket ? 2U : extension[1] == '4' ? 4 : 16))
		return false;

	unsigned family = load_number(data.data, 2, trace_swaps(trace));

	if (extension[1] == '4') {
		put_ip4(out, data.data, *extension == 'i', reversed);
	} else if (!is_socket) {
		put_ip6(out, data.data, extension);
	} else if (family == FAMILY_INET && data.len >= 8) {
		put_ip4(out, data.data + 4, *extension == 'i', reversed);
		put_suffix(out, strchr(extension, 'p'), ':', load_be(data.data + 2, 2));
	} else if (family == FAMILY_INET6 && data.len >= 28) {
		put_socket6(out, data.data, extension, trace_swaps(trace));
	} else {
		buf_puts(out, "(einval)");
		return family != FAMILY_INET && family != FAMILY_INET6;
	}
	return true;
}

static bool put_mac(struct buf *out, const char *extension, struct bytes data)
{
	uint8_t address[6];

	if (data.len < sizeof(address))
		return false;
	for (size_t i = 0; i < sizeof(address); i++)
		address[i] = data.data[extension[1] == 'R' ? 5 - i : i];
	buf_put_hex_bytes(out, (struct bytes){ address, sizeof(address) },
			  *extension == 'm'	? ""
			  : extension[1] == 'F' ? "-"
						: ":");
	return true;
}

static bool put_uuid(struct buf *out, char style, struct bytes data)
{
	static const uint8_t little_endian[8] = { 3, 2, 1, 0, 5, 4, 7, 6 };
	size_t start = out->len;

	if (data.len < 16)
		return false;
	for (int i = 0; i < 16; i++) {
		if (i == 4 || i == 6 || i == 8 || i == 10)
			buf_putc(out, '-');
		put_hex(out, data.data[i < 8 && tolower(style) == 'l' ? little_endian[i] : i], 2);
	}
	for (size_t i = start; (style == 'L' || style == 'B') && i < out->len; i++)
		out->data[i] = toupper(out->data[i]);
	return true;
}

static bool put_buffer(struct buf *out, const struct spec *spec, struct bytes data)
{
	size_t count = spec->width < 0 ? 1 : MIN(spec->width, HEX_BYTES_LIMIT);
	char style = spec->extension[1];

	if (data.len < count)
		return false;
	buf_put_hex_bytes(out, (struct bytes){ data.data, count },
			  style == 'C'	 ? ":"
			  : style == 'D' ? "-"
			  : style == 'N' ? ""
					 : " ");
	return true;
}

bool put_bitmap(struct buf *out, struct bytes data, size_t bits, const struct trace *trace)
{
	if (!bitmap_fits(data, bits, trace))
		return false;
	for (size_t end = bits; end;) {
		size_t start = (end - 1) / 32 * 32;
		uint32_t chunk = 0;

		for (size_t bit = start; bit < end; bit++)
			chunk |= (uint32_t)bitmap_has(data, bit, trace) << (bit - start);
		buf_puts(out, end < bits ? "," : "");
		put_hex(out, chunk, (end - start + 3) / 4);
		end = start;
	}
	return true;
}

static bool put_bitmap_list(struct buf *out, struct bytes data, size_t bits,
			    const struct trace *trace)
{
	struct cpus set = {};

	if (bits > CPU_LIMIT || !bitmap_fits(data, bits, trace))
		return false;
	for (size_t bit = 0; bit < bits; bit++)
		if (bitmap_has(data, bit, trace))
			cpus_add(&set, bit);
	cpus_put_list(out, &set);
	return true;
}

/* %pa: the field's size is that of the kernel's phys_addr_t or dma_addr_t. */
static bool put_bus_address(struct buf *out, struct bytes data, const struct trace *trace)
{
	if (data.len != 4 && data.len != 8)
		return false;
	buf_puts(out, "0x");
	put_hex(out, load_number(data.data, data.len, trace_swaps(trace)), 2 * data.len);
	return true;
}

bool pointer_put_data(struct buf *out, const struct spec *spec, struct bytes data,
		      const struct trace *trace)
{
	const char *extension = spec->extension;

	switch (*extension) {
	case 'I':
	case 'i':
		return put_ip(out, extension, data, trace);
	case 'M':
	case 'm':
		return put_mac(out, extension, data);
	case 'U':
		return put_uuid(out, extension[1], data);
	case 'h':
		return put_buffer(out, spec, data);
	case 'b':
		if (extension[1] == 'l')
			return put_bitmap_list(out, data, MAX(spec->width, 0), trace);
		return put_bitmap(out, data, MAX(spec->width, 0), trace);
	default:
		return put_bus_address(out, data, trace);
	}
}

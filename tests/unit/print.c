/*
 * Plain C is checked against the compiler and snprintf. What is the kernel's own is checked against
 * the examples of its printk-formats.rst; tests/vm/text.bats compares with running kernels.
 */
#include "tests/unit/print_sample.h"

#pragma GCC diagnostic ignored "-Wformat"
#pragma GCC diagnostic ignored "-Wparentheses"
#pragma GCC diagnostic ignored "-Wsign-compare"

static struct trace *trace;
static struct printer *printer;
static struct buf out;
static struct sample record, *const REC = &record;

static int set_up(void **)
{
	trace = sample_trace(8, HOST_IS_BIG_ENDIAN);
	printer = printer_new();
	record = sample_record();
	return 0;
}

static int tear_down(void **)
{
	trace_free(trace);
	printer_free(printer);
	buf_free(&out);
	return 0;
}

/* Prints twice, as the second time may come from a cache. */
static const char *text_of(struct event event)
{
	out.len = 0;
	printer_event(printer, &event, &out);

	size_t len = out.len;

	printer_event(printer, &event, &out);
	assert_int_equal(out.len, 2 * len);
	assert_memory_equal(out.data, out.data + len, len);
	out.len = len;
	return buf_string(&out);
}

static struct event_type *sample_type(const char *format)
{
	return declare(trace, "test", "sample", sample_fields, format);
}

static const char *printed(const char *format)
{
	return text_of(EVENT_OF(sample_type(format), record));
}

#define PRINTS(expected, ...) assert_string_equal(printed(#__VA_ARGS__), expected)
#define PRINTS_AS_C(...)                                  \
	(snprintf(by_libc, sizeof(by_libc), __VA_ARGS__), \
	 assert_string_equal(printed(#__VA_ARGS__), by_libc))
#define PRINTS_FIELDS(...) assert_true(is_all_fields(printed(#__VA_ARGS__)))

static char by_libc[1024];

static bool is_all_fields(const char *text)
{
	return !strncmp(text, "name=kworker/0:1 i=", 19) && strstr(text, " raw=ARRAY[01, 02, ");
}

static void conversions_match_c(void)
{
	PRINTS_AS_C("%d %u %x %X %o %i", REC->i, REC->u, REC->u, REC->u, REC->u, REC->s);
	PRINTS_AS_C("%lld %llu %llx", (long long)REC->l, (long long)REC->l, (long long)REC->ul);
	PRINTS_AS_C("%hd %hu %hhd %hhx %u %d", REC->i, REC->i, REC->i, REC->i, REC->tiny, REC->u);
	PRINTS_AS_C("%5d|%-5d|%05d|%+d|% d|%03u", REC->i, REC->i, REC->i, REC->i, REC->i, REC->u);
	PRINTS_AS_C("%08x %02x %#x %#010x %#o %.3d", REC->u, REC->byte, REC->u | 1, REC->u | 1,
		    REC->u, REC->s | 1);
	PRINTS_AS_C("%*d|%*d|%.*s|%0*x", 6, REC->i, -6, REC->i, 3, REC->name, 4, REC->byte);
	PRINTS_AS_C("%s|%16s|%-16s|%.4s|%c%%", REC->name, REC->name, REC->name, REC->name, 'x');
}

static void expressions_match_c(void)
{
	PRINTS_AS_C("%d %d", 1 + 2 * 3 << 1 | 1 & 3 ^ 8, 100 - 10 - 1 - 7 / 2 % 2);
	PRINTS_AS_C("%d %d %d", REC->i < REC->u, REC->s < REC->byte, REC->l < REC->u);
	PRINTS_AS_C("%d %u %d %u", REC->i >> 1, REC->u >> 20, REC->s / 7, REC->u % 7);
	PRINTS_AS_C("%u %x %x", REC->u & ((1U << 20) - 1), (REC->u >> 3) & 0x3ff, REC->tiny & ~3);
	PRINTS_AS_C("%lld %lld", (long long)(REC->u + 1), (long long)(short)REC->u);
	PRINTS_AS_C("%llu %d", (unsigned long long)REC->i >> 60, (signed char)(REC->u >> 4));
	PRINTS_AS_C("%d %d %d", (int)(uint8_t)REC->s, (short)(REC->i & 0xff00), (int16_t)REC->byte);
	PRINTS_AS_C("%d %d %u %d", !REC->i, ~REC->byte, -REC->u, REC->i && REC->s || !REC->u);
	PRINTS_AS_C("%lld", (long long)(REC->i < 0 ? REC->i : REC->u));
	PRINTS_AS_C("%s", REC->i < 0 ? "be"
				       "low"
			  : REC->i   ? REC->name
				     : "zero");
	PRINTS_AS_C("%d %d %d", REC->items[1], (REC)->items[REC->byte % 3], *(REC->items + 2));
	PRINTS_AS_C("%zu %zu %d", sizeof(REC->name), sizeof(uint16_t), (_Bool)REC->u);
	PRINTS_AS_C("%d %d %d", -1 < 0xffffffff, -1 < 4294967295, 010 + 'a');
	PRINTS_AS_C("%d", (int)__builtin_expect(!!(REC->i & 4), 0));
	PRINTS_AS_C("%d", ({
			    int x = (REC->i);
			    int y = (128);
			    ((x) < (y) ? (x) : (y));
		    }));
}

static void c_is_evaluated_as_the_compiler_does(void **)
{
	static const int64_t values[] = { 0,	     1,		-1,	   9,
					  10,	     127,	128,	   -128,
					  999,	     1000,	32768,	   99999999,
					  100000000, INT32_MAX, INT32_MIN, 0x123456789abcdef,
					  INT64_MIN };

	for (size_t i = 0; i < COUNT_OF(values); i++) {
		record.l = record.ul = values[i];
		record.i = record.u = values[i];
		record.s = values[i];
		record.tiny = record.byte = values[i];
		conversions_match_c();
		expressions_match_c();
	}
}

static void the_kernels_printf_differs_from_c(void **)
{
	PRINTS("0x0 0x00 0", "%#x %#04x %.0d", 0, 0, 0);
	PRINTS("ffffffff81000110 0000000000000000", "%p %px", REC->site, ((void *)0));
	PRINTS("-1234567890123", "%Ld", REC->l);
	assert_string_equal(printed("\"a=\"%s\", b=\"%d\"\n\", REC->name, REC->i"),
			    "a=\"kworker/0:1\", b=\"-5\"");
}

static void macros_print_as_in_the_kernel(void **)
{
	PRINTS("/bin/sh rel 8", "%s %s %d", __get_str(path), __get_rel_str(near),
	       __get_dynamic_array_len(path));
	PRINTS("AB|0x8", "%s", __print_flags(REC->byte, "|", { 0xc0, "AB" }, { 0x80, "A" }));
	PRINTS("[]", "[%s]", __print_flags(0, "|", { 1, "A" }));
	PRINTS("0xc8", "%s", __print_flags(REC->byte, "|", { 0, ((void *)0) }, { 8, "A" }));
	PRINTS("EIO 0xc8", "%s %s", __print_symbolic(REC->i, { -5, "EIO" }),
	       __print_symbolic_u64(REC->byte, { 1, "A" }));
	PRINTS("01 02 03 0203", "%s %s", __print_hex(REC->raw, 3),
	       __print_hex_str(&REC->raw[1], 2));
	PRINTS("{0x1,0xfffffffe,0x3}", "%s", __print_array(REC->items, 3, sizeof(int)));
	PRINTS("{0x72,0x65,0x6c,0x0}", "%s", __print_dynamic_array(near, 1));
	PRINTS("3.000000000", "%llu.%09u", __print_ns_to_secs(REC->u),
	       __print_ns_without_secs(REC->u));
	PRINTS("77", "%d", REC->ent.pid);
	if (HOST_IS_BIG_ENDIAN)
		return;
	PRINTS("00000001,0000000d", "%s", __get_cpumask(mask));
	PRINTS("0,2-3,32 00d", "%*pbl %*pb", 64, __get_dynamic_array(mask), 12,
	       __get_dynamic_array(mask));
}

static void pointers_print_as_in_the_kernel(void **)
{
	PRINTS("1.2.3.4 001.002.003.004 4.3.2.1", "%pI4 %pi4 %pI4l", REC->raw, REC->raw, REC->raw);
	PRINTS("01:02:03:04:05:06 060504030201", "%pM %pmR", REC->raw, REC->raw);
	PRINTS("01020304-0506-0708-090a-0b0c0d0e0f10", "%pU", REC->raw);
	PRINTS("04030201-0605-0807-090A-0B0C0D0E0F10", "%pUL", &REC->raw);
	PRINTS("01 02 03|01-02|", "%*ph|%2phD|%*phN", 3, REC->raw, REC->raw, 0, REC->raw);
	PRINTS("0102:0304:0506:0708:090a:0b0c:0d0e:0f10", "%pI6", REC->raw);
	PRINTS("0xfedcba9876543210", "%pa", &REC->ul);
	memset(record.raw, 0, sizeof(record.raw));
	PRINTS(":: (einval)", "%pI6c %pISpc", REC->raw, REC->raw);
	memcpy(record.raw + 10, "\xff\xff\x7f\0\0\1", 6);
	PRINTS("::ffff:127.0.0.1", "%pI6c", REC->raw);
	memcpy(record.raw, "\x20\x01\0\0\0\1\0\0\0\0\0\2\0\0\0\0", 16);
	PRINTS("2001:0:1::2:0:0", "%pI6c", REC->raw);
	memcpy(record.raw + 2, "\x30\x39\1\2\3\4\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\1", 22);
	store_number(record.raw, 2, false, 2);
	PRINTS("1.2.3.4:12345", "%pISpc", REC->raw);
	store_number(record.raw, 2, false, 10);
	PRINTS("[::1]:12345", "%pISpc", REC->raw);
}

static void symbols_follow_the_trace(void **)
{
	struct event_type *type =
		sample_type("\"%ps %pS %s\", REC->site, (void *)REC->ul, REC->label");

	assert_true(event_type_field(type, "site")->is_symbol);
	assert_true(event_type_field(type, "ul")->is_symbol);
	assert_true(event_type_field(type, "label")->is_kernel_string);
	assert_false(event_type_field(type, "label")->is_symbol);
	record.ul = MODULE_ADDRESS + 0x104;
	assert_string_equal(text_of(EVENT_OF(type, record)),
			    "vfs_read 0xffffffffc0001104 Start context switch");
	record.label = 0;
	symbols_add(&trace->symbols, MODULE_ADDRESS + 0x100, 8, 0, bytes_of("late"), bytes_of("a"));
	assert_string_equal(text_of(EVENT_OF(type, record)), "vfs_read late+0x4/0x8 [a] (null)");

	struct event later = EVENT_OF(type, record);

	later.ts = 9;
	symbols_add(&trace->symbols, MODULE_ADDRESS + 0x100, 9, 5, bytes_of("new"), bytes_of("b"));
	assert_string_equal(text_of(later), "vfs_read new+0x4/0x9 [b] (null)");
	assert_string_equal(text_of(EVENT_OF(type, record)), "vfs_read late+0x4/0x8 [a] (null)");
}

static void what_needs_a_kernel_prints_fields(void **)
{
	PRINTS_FIELDS("%lu", jiffies - REC->ul);
	PRINTS_FIELDS("%s", decode(p, REC->i));
	PRINTS_FIELDS("%p", ((struct page *)REC->site) + 1);
	PRINTS_FIELDS("%pd", REC->site);
	PRINTS_FIELDS("%s", REC->site);
	PRINTS("A 0xc8", "%s %s", __print_symbolic(1, { 1, "A" }),
	       __print_symbolic(REC->byte, { SOME_ENUM, "B" }));
}

static void fields_print_as_in_trace_cmd(void **)
{
	struct event event = EVENT_OF(sample_type("\"0x%04x %pS\", REC->byte, REC->site"), record);

	printer_fields(printer, &event, &out);
	*strstr(buf_string(&out), " items=") = '\0';
	assert_string_equal(
		out.data,
		" name=kworker/0:1 i=-5 u=3000000000 l=-1234567890123 ul=0xfedcba9876543210 s=-300 "
		"byte=0x00c8 tiny=-2 path=/bin/sh near=rel mask=ARRAY[0d, 00, 00, 00, 01, 00, 00, "
		"00] site=vfs_read+0x10 label=0xffffffff82000000");
}

static void other_machines_have_their_own_long_and_byte_order(void **)
{
	struct trace *other = sample_trace(4, true);
	const uint8_t data[16 + 32] = { [8] = 0xff, 0xff, 0xff, 0xfe, 0, 0, 1, 2 };
	struct event_type *type =
		declare(other, "test", "other",
			"\tfield:long a;\toffset:8;\tsize:4;\tsigned:1;\n\tfield:u16 "
			"b[2];\toffset:12;\tsize:4;\tsigned:0;\n",
			"\"%ld %lx %p %d %d %*pbl\", REC->a, -1UL, REC->a, REC->b[1], REC->a < 1U, "
			"32, REC->b");

	assert_string_equal(text_of(EVENT_OF(type, data)), "-2 ffffffff fffffffe 258 0 1,8");
	trace_free(other);
}

static void traced_text_stays_text(void **)
{
	for (size_t len = 0; len < 190; len++) {
		memset(record.tail, 'a', len);
		record.path = (len + 1) << 16 | offsetof(struct sample, tail);
		for (int odd = 0; odd < 2; odd++) {
			record.tail[len] = odd ? '\033' : '\0';
			snprintf(by_libc, sizeof(by_libc), "%.*s%s", (int)len, record.tail,
				 odd ? "\\x1b" : "");
			PRINTS(by_libc, "%s", __get_str(path));
		}
	}
	strcpy(record.name, "\xc3\xa9\n\x7f\xff");
	PRINTS("\xc3\xa9\\n\\x7f\\xff \\xc8", "%s %c", REC->name, REC->byte);
	PRINTS("\\x1b[2J\\x07", "\033[2J%s", "\a");
}

static const char *printed_repeatedly(const char *before, const char *part, const char *after)
{
	struct buf format = {};

	buf_puts(&format, before);
	for (int i = 0; i < 20000; i++)
		buf_puts(&format, part);
	buf_puts(&format, after);
	printed(buf_string(&format));
	buf_free(&format);
	return out.data;
}

static void damaged_formats_and_records_are_harmless(void **)
{
	static const char *const deep[] = { "(",  "-",	   "1?1:",	 "REC->i+",
					    "({", "(int)", "({int a=1;", "__print_hex(" };

	for (size_t i = 0; i < COUNT_OF(deep); i++)
		assert_true(is_all_fields(printed_repeatedly("\"%d\", ", deep[i], "1")));
	PRINTS_FIELDS("%d", 1 / (REC->i + 5));
	PRINTS_FIELDS("%d", 1 << REC->byte);
	PRINTS_FIELDS("%d", REC->items[REC->byte]);
	PRINTS_FIELDS("%s", __print_hex(REC->raw, 29));
	PRINTS_FIELDS("%pI6", REC->items);
	PRINTS_FIELDS("%d %d", REC->i);
	PRINTS_FIELDS("%n", REC->site);
	record.l = INT64_MIN;
	PRINTS("0", "%lld", REC->l % -1);
	assert_in_range(strlen(printed("\"%*d%999999999999d\", REC->u, 1, 2")), 2, 20000);
	record.path = UINT32_MAX;
	PRINTS("<>", "<%s>", __get_str(path));
}

#define LONG_FIELD(name, offset) \
	"\tfield:unsigned long " name ";\toffset:" #offset ";\tsize:8;\tsigned:0;\n"
#define TAIL_FIELD(declared, offset) \
	"\tfield:" declared ";\toffset:" #offset ";\tsize:0;\tsigned:0;\n"

static const char *special(const char *name, const char *fields, const uint64_t *words, size_t size)
{
	struct event_type *type = declare(trace, "ftrace", name, fields, "\"\"");

	return text_of(
		(struct event){ .type = type, .data = (const uint8_t *)words, .size = size });
}

static void tracer_events_have_their_own_text(void **)
{
	uint64_t words[24] = { 0, FUNCTION_ADDRESS, MODULE_ADDRESS, 0x1234 };
	const char *stack = "\tfield:unsigned long caller[8];\toffset:8;\tsize:64;\tsigned:0;\n";
	const struct {
		uint8_t c;
		int16_t h;
		char s[3];
		int32_t d;
		char ip[8];
		uint32_t all_ones[2];
	} packed = { 'x', -3, "ab", 42, "1.2.3.4", { UINT32_MAX, UINT32_MAX } };

	assert_string_equal(
		special("function", LONG_FIELD("ip", 8) LONG_FIELD("parent_ip", 16), words, 24),
		"vfs_read <-lo_open");
	assert_string_equal(special("kernel_stack", stack, words, 32),
			    "<stack trace>\n=> vfs_read\n=> lo_open\n=> 0x00001234");
	assert_string_equal(special("user_stack", stack, words + 2, 16),
			    "<user stack trace>\n=> <0000000000001234>");
	words[2] = STRING_ADDRESS;
	assert_string_equal(special("bputs", LONG_FIELD("ip", 8) LONG_FIELD("str", 16), words, 24),
			    "vfs_read: Start context switch");
	trace_add_string(trace, ++words[2], bytes_of("%c %hd %s %4d %pI4 %llx\n"));
	memcpy(words + 3, &packed, sizeof(packed));
	assert_string_equal(special("bprint",
				    LONG_FIELD("ip", 8) LONG_FIELD("fmt", 16)
					    TAIL_FIELD("u32 buf[]", 24),
				    words, 24 + sizeof(packed)),
			    "vfs_read: x -3 ab   42 1.2.3.4 ffffffffffffffff");
	words[1] = 1;
	memcpy(words + 2, "a\nb\n", 5);
	assert_string_equal(
		special("print", LONG_FIELD("ip", 8) TAIL_FIELD("char buf[]", 16), words, 24),
		"tracing_mark_write: a\\nb");
}

static void probes_name_their_place(void **)
{
	const uint64_t words[4 + 4] = { 0, FUNCTION_ADDRESS, MODULE_ADDRESS + 2 };
	const char *fields = LONG_FIELD("__probe_func", 8)
		LONG_FIELD("__probe_ret_ip",
			   16) "\tfield:__data_loc char[] s;\toffset:24;\tsize:4;\tsigned:1;\n";
	const char *format = "\"(%lx <- %lx) s=\\\"%s\\\"\", REC->__probe_func, "
			     "REC->__probe_ret_ip, __get_str(s)";
	struct event_type *kernel = declare(trace, "kprobes", "r", fields, format);
	struct event_type *user = declare(trace, "uprobes", "r", fields, format);

	assert_string_equal(text_of(EVENT_OF(kernel, words)),
			    "(lo_open+0x2/0x20 [loop] <- vfs_read) s=(fault)");
	assert_string_equal(text_of(EVENT_OF(user, words)),
			    "(0xffffffffc0001002 <- 0xffffffff81000100) s=(fault)");
	assert_true(event_type_field(kernel, "__probe_func")->is_symbol);
	assert_false(event_type_field(user, "__probe_func")->is_symbol);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(c_is_evaluated_as_the_compiler_does),
		TEST(the_kernels_printf_differs_from_c),
		TEST(macros_print_as_in_the_kernel),
		TEST(pointers_print_as_in_the_kernel),
		TEST(symbols_follow_the_trace),
		TEST(what_needs_a_kernel_prints_fields),
		TEST(fields_print_as_in_trace_cmd),
		TEST(other_machines_have_their_own_long_and_byte_order),
		TEST(traced_text_stays_text),
		TEST(damaged_formats_and_records_are_harmless),
		TEST(tracer_events_have_their_own_text),
		TEST(probes_name_their_place),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

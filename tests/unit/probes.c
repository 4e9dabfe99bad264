/* What is said to the kernel for a probe. The registers are those of each machine's ABI. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail

#include "lib/capture/elf/demangle.h"
#include "lib/capture/probe_arguments.h"
#include "lib/capture/probe_spec.h"
#include "lib/capture/variants.h"

/* expected NULL: it is refused. */
static void check_argument(const struct operands *operands, const char *typed, const char *expected)
{
	struct buf out = {};
	struct error err;

	assert_int_equal(operands_put_argument(operands, typed, &out, &err), expected ? 0 : -1);
	if (expected)
		assert_string_equal(buf_string(&out) + 1, expected);
	buf_free(&out);
}

static void arguments_follow_each_calling_convention(void **)
{
	static const struct {
		unsigned machine, kernel_long_size;
		const char *typed, *expected;
	} cases[] = {
		{ EM_X86_64, 8, "$arg4", "%cx" },
		{ EM_X86_64, 8, "a=$arg7:u8", "a=+8(%sp):u8" },
		{ EM_X86_64, 8, "a=+0(+8($arg1)):string", "a=+0(+8(%di)):string" },
		{ EM_X86_64, 8, "a=%ax", "a=%ax" },
		{ EM_X86_64, 8, "a=$arg0", nullptr },
		{ EM_X86_64, 8, "a=$arg13", nullptr },
		{ EM_X86_64, 8, "$arg*", nullptr },
		{ EM_X86_64, 8, "a=$arg1:string", nullptr },
		{ EM_AARCH64, 8, "a=$arg8", "a=%x7" },
		{ EM_AARCH64, 8, "a=$arg10", "a=+8(%sp)" },
		{ EM_ARM, 4, "a=$arg4", "a=%r3:x32" },
		{ EM_ARM, 4, "a=+0($arg5):string", "a=+0(+0(%sp)):string" },
		{ EM_386, 4, "a=+0($arg1):string", "a=+0(+4(%sp)):string" },
		{ EM_386, 8, "a=$arg2", "a=+8(%sp):x32" },
		{ EM_386, 8, "a=+0($arg1):string", nullptr },
		{ EM_S390, 8, "a=$arg1", nullptr },
	};
	struct operands operands;

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		operands_of_call(cases[i].machine, cases[i].kernel_long_size, &operands);
		check_argument(&operands, cases[i].typed, cases[i].expected);
	}
}

static void usdt_operands_become_fetches(void **)
{
	static const struct {
		unsigned machine;
		const char *operand, *expected;
	} cases[] = {
		{ EM_X86_64, "-4@%r12d", "%r12:s32" },
		{ EM_X86_64, "1@%sil", "%si:u8" },
		{ EM_X86_64, "-1@%al", "%ax:s8" },
		{ EM_X86_64, "8f@%rax", "%ax:x64" },
		{ EM_X86_64, "8@-80(%rbx)", "-80(%bx):u64" },
		{ EM_X86_64, "2@(%rdi)", "+0(%di):u16" },
		{ EM_X86_64, "-4@$-5", "\\-5:s32" },
		{ EM_X86_64, "1@%ah", nullptr },
		{ EM_X86_64, "8f@%xmm0", nullptr },
		{ EM_X86_64, "8@8(%rax,%rdx,8)", nullptr },
		{ EM_X86_64, "8@%fs:40", nullptr },
		{ EM_X86_64, "8@unknown(%rip)", nullptr },
		{ EM_X86_64, "16@%rax", nullptr },
		{ EM_X86_64, "8@%di\n-:other/probe", "%di:u64" },
		{ EM_AARCH64, "-4@w19", "%x19:s32" },
		{ EM_AARCH64, "8@[sp, 24]", "+24(%sp):u64" },
		{ EM_AARCH64, "8@[x1]", "+0(%x1):u64" },
		{ EM_AARCH64, "-4@7", "\\7:s32" },
		{ EM_AARCH64, "8@[x0, x1]", nullptr },
		{ EM_ARM, "4@[fp, #-8]", "-8(%fp):u32" },
		{ EM_ARM, "4@#3", "\\3:u32" },
		{ EM_ARM, "4@r12", "%ip:u32" },
	};
	struct operands operands;

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		char *two = mem_printf("%s %s", cases[i].operand, cases[i].operand);

		operands_of_usdt(&(struct binary){ .machine = cases[i].machine },
				 &(struct usdt_site){ .arguments = two }, 8, &operands);
		assert_int_equal(operands.len, 2);
		check_argument(&operands, "$arg2", cases[i].expected);
		free(two);
	}
}

static void events_get_plain_names(void **)
{
	static const struct {
		enum probe_kind kind;
		const char *typed, *event;
		size_t argument_count;
	} cases[] = {
		{ PROBE_KPROBE, "vfs_read a=$arg1 \t b=$arg2", "kprobe:vfs_read", 2 },
		{ PROBE_KPROBE, "vfs_read", "kprobe:vfs_read_2", 0 },
		{ PROBE_KPROBE, "ext4:ext4_sync_fs+0x10", "kprobe:ext4_sync_fs_16", 0 },
		{ PROBE_KPROBE, "vfs_read%return $retval", "kretprobe:vfs_read", 1 },
		{ PROBE_FPROBE, "vfs_read%return", "fprobe:vfs_read_return", 0 },
		{ PROBE_UPROBE, "libc:memcpy@GLIBC_2.2.5", "uprobe:memcpy", 0 },
		{ PROBE_UPROBE, "./a:b/c d:ns::f(int, char) const $arg1", "uprobe:ns_f", 1 },
		{ PROBE_UPROBE, "./a:ns::operator< $arg1 $arg2", "uprobe:ns_operator_", 2 },
		{ PROBE_UPROBE, "./a:max<unsigned int> $arg1", "uprobe:max_unsigned_int_", 1 },
		{ PROBE_USDT, "./server:provider:name", "usdt:name", 0 },
	};
	struct probe_spec spec = {};
	struct error err;

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_string_equal(probe_spec_add(&spec, cases[i].kind, cases[i].typed, &err),
				    cases[i].event);
		assert_int_equal(spec.list.items[i].arguments.len, cases[i].argument_count);
	}
	probe_spec_free(&spec);
}

static void variants_are_told_from_other_functions(void **)
{
	assert_int_equal(variant_of("f.constprop.0.isra.0", "f"), VARIANT_CLONE);
	assert_int_equal(variant_of("f.isra.0.part.1", "f"), VARIANT_PART);
	assert_int_equal(variant_of("f.isra.0.cold", "f"), VARIANT_NONE);
	assert_int_equal(variant_of("f2.isra.0", "f"), VARIANT_NONE);
	assert_int_equal(variant_of("main.main", "main"), VARIANT_NONE);
}

static void a_name_that_doubles_with_each_word_is_left_mangled(void **)
{
	struct buf symbol = {}, out = {};

	assert_string_equal(demangle(&out, "_ZN1a1bEi", true), "a::b(int)");
	buf_puts(&symbol, "_Z1f1aIiiE");
	for (int i = 0; i < 35; i++) {
		char digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[i];

		buf_printf(&symbol, "S_IS%c_S%c_E", digit, digit);
	}
	assert_string_equal(demangle(&out, buf_string(&symbol), true), buf_string(&symbol));
	buf_free(&symbol);
	buf_free(&out);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(arguments_follow_each_calling_convention),
		cmocka_unit_test(usdt_operands_become_fetches),
		cmocka_unit_test(events_get_plain_names),
		cmocka_unit_test(variants_are_told_from_other_functions),
		cmocka_unit_test(a_name_that_doubles_with_each_word_is_left_mangled),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

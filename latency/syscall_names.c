#include "latency/syscall_names.h"

#include <fnmatch.h>
#include <seccomp.h>

#include "lib/base/mem.h"

char *syscall_name_of_number(const char *machine, int number)
{
	static const char *const spellings[][2] = { { "i?86", "x86" }, { "arm*", "arm" } };

	for (size_t i = 0; i < COUNT_OF(spellings); i++)
		if (!fnmatch(spellings[i][0], machine, 0))
			machine = spellings[i][1];

	/* To the library, 0 is this machine, and a negative number one of its own inventions. */
	uint32_t architecture = seccomp_arch_resolve_name(machine);
	char *name = architecture && number >= 0
			     ? seccomp_syscall_resolve_num_arch(architecture, number)
			     : nullptr;

	return name ? name : mem_printf("syscall_%d", number);
}

const char *syscall_name_of_function(const char *function, unsigned long_size)
{
	static const char *const calls[][2] = {
		{ "newstat", "stat" },	 { "newlstat", "lstat" }, { "newfstat", "fstat" },
		{ "newuname", "uname" }, { "umount", "umount2" },
	};

	for (size_t i = 0; i < COUNT_OF(calls); i++)
		if (!strcmp(function, calls[i][0]))
			return calls[i][1];
	return long_size == 8 && !strcmp(function, "sendfile64") ? "sendfile" : function;
}

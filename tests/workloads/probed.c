/*
 * Calls to probe, with known arguments:
 *   probed open PATH N   opens PATH N times
 *   probed call N        calls each function below with 0 to N - 1
 *   probed wait N        the same, once a line has come on standard input
 *   probed load LIB...   loads each library in turn, calls its plugin_run and unloads it
 */
#define _SDT_HAS_SEMAPHORES 1 /* NOLINT: the name is sdt.h's */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sdt.h>
#include <sys/wait.h>
#include <unistd.h>

#define TEXT "a text to measure"

[[gnu::section(".probes")]] volatile unsigned short probed_step_semaphore;
[[gnu::section(".probes")]] volatile unsigned short probed_twice_semaphore;
[[gnu::section(".probes")]] volatile unsigned short probed_global_semaphore;
long global_total = 4242;

static long add_up(long i, const char *text, long c, long d, long e, long f, long g, long h)
{
	return i + c + d + e + f + g + h + !text;
}

static long implementation(long i)
{
	return i + 1;
}

[[gnu::used]] static long (*choose_implementation(void))(long)
{
	return implementation;
}

[[gnu::ifunc("choose_implementation")]] long chosen(long i);

static long cloned(long i) __asm__("cloned.isra.0");
static long cloned(long i)
{
	return i;
}

static void innermost(void)
{
	getpriority(PRIO_PROCESS, 0);
}

static void middle(void)
{
	innermost();
}

static void *in_thread(void *unused)
{
	middle();
	return unused;
}

/* The call is its last instruction, so the return address lies in the next function. */
[[noreturn]] static void leave(void)
{
	middle();
	_exit(0);
}

[[noreturn]] static void in_child(void)
{
	leave();
}

static void call_all(int count)
{
	const char *volatile text = TEXT;
	pthread_t thread;

	for (int i = 0; i < count; i++) {
		add_up(i, text, 3, 4, 5, 6, 7, -8);
		chosen(cloned(i));
		global_total += (long)strlen(text) - (long)sizeof(TEXT) + 1;
		global_total += !strchr(text, 'm');
		if (probed_step_semaphore)
			STAP_PROBE4(probed, step, -i, text, 77, global_total);
		STAP_PROBE1(probed, twice, i);
		STAP_PROBE1(probed, twice, count);
#ifdef __x86_64__
		/* clang-format off */
		__asm__ volatile(STAP_PROBE_ASM(probed, global, -8@global_total(%rip)));
		/* clang-format on */
#endif
	}
	middle();
	pthread_create(&thread, nullptr, in_thread, nullptr);
	pthread_join(thread, nullptr);
	if (fork() == 0)
		in_child();
	wait(nullptr);
}

static int load_each(char **paths)
{
	for (; *paths; paths++) {
		void *library = dlopen(*paths, RTLD_NOW);
		void (*run)(void (*)(void)) = library ? dlsym(library, "plugin_run") : nullptr;

		if (!run)
			return 1;
		run(middle);
		dlclose(library);
	}
	return 0;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;

	int count = (int)strtol(argv[argc - 1], nullptr, 10);

	if (!strcmp(argv[1], "load"))
		return load_each(argv + 2);
	if (!strcmp(argv[1], "open")) {
		while (count--)
			close(open(argv[2], O_RDONLY));
		return 0;
	}
	if (!strcmp(argv[1], "wait") && (puts("ready") < 0 || fflush(stdout) || getchar() == EOF))
		return 1;
	call_all(count);
	return 0;
}

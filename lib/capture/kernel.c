#include "lib/capture/kernel.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <tracefs.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/capture/instance.h"
#include "lib/capture/mount.h"
#include "lib/trace/trace.h"

static const char *tracefs_path;

static int open_with(int flags, struct error *err)
{
	if (tracefs_path)
		return 0;
	/* Its pids would be other tasks', and nothing would tell of a pid namespace. */
	if (access("/proc/self", F_OK))
		return fail(err, "/proc is not mounted, or is that of another pid namespace; mount "
				 "this one's with 'mount -t proc proc /proc'");

	char *path = mount_find_tracefs(flags, err);

	if (!path)
		return -1;
	tracefs_set_loglevel(TEP_LOG_NONE);
	tracefs_set_tracing_dir(path);
	tracefs_path = tracefs_tracing_dir();
	free(path);
	return 0;
}

int kernel_open(struct error *err)
{
	return open_with(O_WRONLY, err);
}

int kernel_open_to_read(struct error *err)
{
	return open_with(O_RDONLY, err);
}

int kernel_check_function_hooks(struct error *err)
{
	char *hooked = io_read_text("/proc/sys/kernel/ftrace_enabled");
	bool is_off = hooked && *hooked == '0';

	free(hooked);
	return is_off ? fail(err, "function tracing is switched off; 'sysctl "
				  "kernel.ftrace_enabled=1' allows it")
		      : 0;
}

const char *kernel_tracefs_path(void)
{
	return tracefs_path;
}

static int read_list(const char *file, const char *separators, struct strings *names,
		     struct error *err)
{
	char *text = instance_read(nullptr, file);

	if (!text)
		return fail_errno(err, "cannot read %s/%s", tracefs_path, file);
	strings_split(names, text, separators);
	free(text);
	return 0;
}

int kernel_events(struct strings *names, struct error *err)
{
	return read_list("available_events", "\n", names, err);
}

int kernel_tracers(struct strings *names, struct error *err)
{
	return read_list("available_tracers", " \n", names, err);
}

int kernel_systems(struct strings *names, struct error *err)
{
	size_t first = names->len;
	int result = kernel_events(names, err);

	for (size_t i = first; i < names->len; i++)
		names->items[i][strcspn(names->items[i], ":")] = 0;
	return result;
}

int kernel_clocks(struct strings *names, struct error *err)
{
	return read_list("trace_clock", " []\n", names, err);
}

int kernel_trace_options(struct strings *names, struct error *err)
{
	return read_list("trace_options", "\n", names, err);
}

int kernel_instances(struct strings *names, struct error *)
{
	char **found = tracefs_instances(nullptr);

	for (char **name = found; name && *name; name++)
		strings_add(names, *name);
	tracefs_list_free(found);
	return 0;
}

int kernel_functions(struct strings *names, struct error *err)
{
	size_t kept = names->len;

	if (!instance_has(nullptr, "available_filter_functions"))
		return fail(err, "this kernel cannot trace functions by name; it needs "
				 "CONFIG_FUNCTION_TRACER "
				 "and CONFIG_DYNAMIC_FTRACE");
	if (read_list("available_filter_functions", "\n", names, err))
		return -1;
	for (size_t i = kept; i < names->len; i++) {
		if (strstr(names->items[i], "__ftrace_invalid_address"))
			free(names->items[i]);
		else
			names->items[kept++] = names->items[i];
	}
	names->len = kept;
	return 0;
}

void kernel_dynamic_events(struct strings *names)
{
	struct strings lines = {};
	struct error absent;

	read_list("dynamic_events", "\n", &lines, &absent);
	vec_for_each(line, &lines) {
		char group[128], event[128];

		if (sscanf(*line, "%*[^:]:%127[^/]/%127s", group, event) == 2)
			vec_push(names, mem_printf("%s:%s", group, event));
	}
	strings_free(&lines);
}

bool kernel_has_tracer(const char *name)
{
	return tracefs_tracer_available(nullptr, name);
}

bool kernel_readme_tells(const char *text)
{
	char *readme = instance_read(nullptr, "README");
	bool tells = readme && strstr(readme, text);

	free(readme);
	return tells;
}

char *kernel_event_format(const char *full_name)
{
	return instance_read(nullptr, event_file(full_name, "format").path);
}

int kernel_declare(struct trace *trace, const char *full_name, struct error *err)
{
	char *format = kernel_event_format(full_name);

	if (!format)
		return fail_errno(err, "cannot read the format of %s", full_name);

	char *system = mem_strndup(full_name, strcspn(full_name, ":"));
	bool declared = trace_declare(trace, system, bytes_of(format), err);

	free(format);
	free(system);
	return declared ? 0 : -1;
}

int kernel_page_layout(const struct instance *instance, unsigned *long_size, size_t *page_size,
		       struct error *err)
{
	char *text = instance_read(instance, "events/header_page");

	event_parser_lock();

	struct tep_handle *tep = mem_check(tep_alloc());

	if (text && *text)
		tep_parse_header_page(tep, text, strlen(text), sizeof(long));
	*long_size = tep_get_header_page_size(tep);
	*page_size = tep_get_sub_buffer_size(tep);
	tep_free(tep);
	event_parser_unlock();
	free(text);
	if ((*long_size != 4 && *long_size != 8) || *page_size < 1024)
		return fail(err, "cannot make sense of %s/events/header_page", tracefs_path);
	return 0;
}

bool kernel_is_at_least(int major, int minor)
{
	struct utsname host;
	char *rest;

	uname(&host);

	long first = strtol(host.release, &rest, 10);

	return first != major ? first > major : strtol(rest + 1, nullptr, 10) >= minor;
}

bool kernel_is_stable_from(int major, int minor, int patch)
{
	struct utsname host;
	char series[32];
	size_t len = snprintf(series, sizeof(series), "%d.%d.", major, minor);

	uname(&host);

	const char *in_version = strstr(host.version, series);

	return !strncmp(host.release, series, len) &&
	       strtol((in_version ? in_version : host.release) + len, nullptr, 10) >= patch;
}

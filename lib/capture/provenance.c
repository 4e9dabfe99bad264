/* Says in the file where, when and how it was recorded. */
#include <inttypes.h>
#include <sys/utsname.h>

#include "lib/base/io.h"
#include "lib/base/json.h"
#include "lib/capture/kallsyms.h"
#include "lib/capture/session.h"

static void set_line_of(json_t *meta, const char *key, const char *path)
{
	char *text = io_read_text("%s", path);

	if (text)
		json_object_set_new(
			meta, key,
			json_traced((struct bytes){ (uint8_t *)text, strcspn(text, "\n") }));
	free(text);
}

static json_t *list_of(char *const *items, size_t count)
{
	json_t *list = json_array();

	for (size_t i = 0; items && i < count && items[i]; i++)
		json_array_append_new(list, json_text(items[i]));
	return list;
}

static json_t *describe_scope(const struct capture *capture)
{
	const struct scope_spec *scope = &capture->spec->scope;
	struct buf text = {};

	vec_for_each(pid, &scope->pids)
		buf_printf(&text, ", pid %d", *pid);
	vec_for_each(name, &scope->comms)
		buf_printf(&text, ", processes named %s", *name);
	vec_for_each(name, &scope->cgroups)
		buf_printf(&text, ", cgroup %s", *name);
	if (scope->command)
		buf_puts(&text, ", the command");
	if (!text.len)
		buf_puts(&text, ", the whole machine");
	if (cpus_count(&capture->spec->cpus)) {
		buf_puts(&text, SCOPE_CPUS);
		cpus_put_list(&text, &capture->spec->cpus);
	}

	json_t *result = json_text(buf_string(&text) + 2);

	buf_free(&text);
	return result;
}

/* Each process that was asked for, with its threads. */
static json_t *describe_watched(const struct scope *scope)
{
	json_t *watched = json_object();
	struct error ignored;
	char key[16];

	vec_for_each(pid, &scope->processes) {
		int process = tasks_kernel_pid(scope->tasks, *pid, &ignored);
		struct pids threads = {};

		if (process <= 0)
			continue;

		json_t *list = json_array();

		scope_add_threads(scope, *pid, &threads, &ignored);
		vec_for_each(thread, &threads)
			json_array_append_new(list, json_integer(*thread));
		vec_free(&threads);
		snprintf(key, sizeof(key), "%d", process);
		json_object_set_new(watched, key, list);
	}
	snprintf(key, sizeof(key), "%d", scope->command_pid);
	if (scope->command_pid)
		json_object_set_new(watched, key, json_pack("[i]", scope->command_pid));
	return watched;
}

/* preemptirq events give places in the kernel as offsets from this. */
static void describe_text_start(json_t *meta)
{
	uint64_t start = kallsyms_text_start();

	if (start)
		json_object_set_new(meta, "stext", json_sprintf("%" PRIx64, start));
}

/* Block events give a disk only as MAJOR:MINOR. */
static void describe_block_devices(json_t *meta)
{
	char *text = io_read_text("/proc/partitions");
	json_t *names = json_object();
	struct strings words = {};

	strings_split(&words, text ? text : "", " \n");
	/* After the heading, each line has: major, minor, size and name. */
	for (size_t i = 4; i + 4 <= words.len; i += 4) {
		char *device = mem_printf("%s:%s", words.items[i], words.items[i + 1]);

		json_object_set_new(names, device, json_text(words.items[i + 3]));
		free(device);
	}
	json_object_set_new(meta, "block_devices", names);
	strings_free(&words);
	free(text);
}

static json_t *describe_own_pids(const struct capture *capture)
{
	json_t *list = json_array();

	vec_for_each(pid, &capture->own_pids)
		json_array_append_new(list, json_integer(*pid));
	return list;
}

static void describe_kernel_layout(struct capture *capture)
{
	json_t *meta = capture->trace->meta;
	struct ring_layout layout = capture->clock.ring->layout;
	bool has_offsets = false, has_disks = false;

	json_object_set_new(meta, "page_size", json_count(layout.page_size));
	vec_for_each(type, &capture->trace->types) {
		has_offsets |= !strcmp((*type)->system, "preemptirq");
		has_disks |= !strcmp((*type)->system, "block");
	}
	if (has_disks)
		describe_block_devices(meta);
	if (has_offsets)
		describe_text_start(meta);
}

static json_t *load_average(void)
{
	double load = 0;

	getloadavg(&load, 1);
	return json_real(load);
}

void capture_describe(struct capture *capture)
{
	const struct capture_spec *spec = capture->spec;
	json_t *meta = capture->trace->meta;
	struct utsname host;

	uname(&host);
	json_object_set_new(meta, "recorder", json_string("ktrace " KTRACE_VERSION));
	json_object_set_new(meta, "recorder_pids", describe_own_pids(capture));
	json_object_set_new(meta, "command_line", list_of(spec->command_line, 1024));
	json_object_set_new(meta, "host", json_text(host.nodename));
	json_object_set_new(meta, "kernel", json_text(host.release));
	json_object_set_new(meta, "machine", json_text(host.machine));
	set_line_of(meta, "boot_id", "/proc/sys/kernel/random/boot_id");
	set_line_of(meta, "cpus_online", "/sys/devices/system/cpu/online");
	json_object_set_new(meta, "cpu_count", json_integer(capture->trace->cpu_count));
	json_object_set_new(meta, "clock", json_text(capture->clock.name));
	json_object_set_new(meta, "clock_counts_ns", json_boolean(capture->clock.counts_ns));
	json_object_set_new(meta, "tracer", json_text(spec->tracer ? spec->tracer : "nop"));
	json_object_set_new(meta, "scope", describe_scope(capture));
	json_object_set_new(meta, "whole_machine", json_boolean(!scope_is_narrowed(&spec->scope)));
	if (scope_names_tasks(&spec->scope))
		json_object_set_new(meta, "watched", describe_watched(&capture->scope));
	json_object_set_new(meta, "buffer_bytes",
			    json_integer((json_int_t)capture->result.buffer_bytes));
	describe_kernel_layout(capture);
	json_object_set_new(meta, "load_at_start", load_average());
}

void capture_describe_end(struct capture *capture, const char *reason)
{
	json_object_set_new(capture->closing_meta, "ended_by", json_string(reason));
	json_object_set_new(capture->closing_meta, "load_at_end", load_average());
}

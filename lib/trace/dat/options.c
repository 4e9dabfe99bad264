/*
 * The options of a trace.dat that describe the recording. Forks of trace-cmd and other tools have
 * given some numbers other meanings, so an option counts only if it has the documented shape.
 */
#include <ctype.h>
#include <stdio.h>

#include "lib/base/json.h"
#include "lib/trace/dat/compose.h"

#define TEXT_LIMIT 4096
#define STATS_LIMIT (1 << 19)
#define META_LIMIT (1 << 19)
/* For each byte of text, as it is parsed. */
#define META_COST 16

bool dat_spend_on_options(struct dat_file *file, size_t bytes)
{
	file->options_cost +=
		file->options_cost <= DAT_OPTIONS_LIMIT ? MIN(bytes, DAT_OPTIONS_LIMIT + 1) : 0;
	return file->options_cost <= DAT_OPTIONS_LIMIT;
}

/* The option as a string, or NULL if it is none. */
static const char *text_of(struct bytes data)
{
	struct wire in = wire_over(data);
	const char *text = dat_string(&in);

	return in.bad || strlen(text) > TEXT_LIMIT ? nullptr : text;
}

static bool is_number(const char *text)
{
	char *end = nullptr;

	if (text)
		(void)strtoll(text, &end, 0);
	return text && end != text && !*end;
}

/* A table of corrections for each CPU, and perhaps their fractions after all of the tables. */
static bool is_time_shift(const struct dat_file *file, struct bytes data)
{
	struct wire in = wire_over(data);
	uint64_t samples = 0;
	bool has_empty = false;

	wire_take(&in, 12);

	uint64_t cpus = dat_number(file, &in, 4);

	for (uint64_t cpu = 0; cpu < cpus && !in.bad; cpu++) {
		uint64_t count = dat_number(file, &in, 4);

		wire_take(&in, count * 24);
		samples += count;
		has_empty |= !count;
	}
	/* libtracecmd would take that CPU's corrections from outside its table. */
	if (!in.bad && samples && has_empty) {
		source_damage(file->source, "the guest's times cannot be put on the host's clock");
		return false;
	}
	return !in.bad && samples && (!wire_left(&in) || wire_left(&in) == samples * 8);
}

static bool changes_time(const struct dat_file *file, unsigned id, struct bytes data)
{
	if (id == DAT_DATE || id == DAT_OFFSET)
		return is_number(text_of(data));
	if (id == DAT_TSC_TO_NS)
		return data.len == 16 && load_number(data.data, 4, false) &&
		       load_number(data.data + 4, 4, dat_swaps(file)) <= 32;
	return id == DAT_TIME_SHIFT && is_time_shift(file, data);
}

void dat_take_clock(struct dat_file *file, struct bytes text)
{
	char *copy = mem_dup(text.data, MIN(text.len, TEXT_LIMIT));
	const char *chosen = strchr(copy, '[');

	if (chosen && !*file->clock)
		sscanf(chosen, "[%31[a-z0-9_-]", file->clock);
	free(copy);
}

static void take_uname(struct dat_file *file, const char *text)
{
	static const char *const keys[] = { nullptr, "host", "kernel", "machine" };
	struct strings words = {};

	strings_split(&words, text, " ");
	for (size_t i = 1; words.len == COUNT_OF(keys) && i < words.len; i++)
		json_object_set_new(file->meta, keys[i], json_text(words.items[i]));
	strings_free(&words);
}

/* ktrace keeps its provenance behind the string, where other readers do not look. */
static void take_version(struct dat_file *file, const char *text, struct bytes data)
{
	size_t used = strlen(text) + 1;

	if (isdigit((unsigned char)*text)) {
		char *name = mem_printf("trace-cmd %.*s", (int)strcspn(text, " "), text);

		json_object_set_new(file->meta, "recorder", json_text(name));
		free(name);
	} else if (!strncmp(text, "ktrace ", 7) && data.len <= META_LIMIT &&
		   dat_spend_on_options(file, META_COST * data.len)) {
		json_t *meta =
			json_loadb(text + used, data.len - used, JSON_DISABLE_EOF_CHECK, nullptr);

		json_object_update(file->meta, meta);
		json_decref(meta);
	}
}

static uint64_t number_after(const char *text, const char *label)
{
	const char *found = strstr(text, label);

	return found ? strtoull(found + strlen(label), nullptr, 10) : 0;
}

/* "CPU: 0" and the kernel's stats file, or "Buffer: NAME" for those that follow. */
static void take_stats(struct dat_file *file, const char *text)
{
	struct strings *buffers = &file->stats_buffers;
	char name[256];

	if (file->stats_text.len > STATS_LIMIT)
		return;
	if (sscanf(text, " Buffer: %255[^\n]", name) == 1)
		strings_add(buffers, name);
	else if (!strncmp(text, "CPU: ", 5) && number_after(text, "CPU: ") < CPU_LIMIT)
		vec_push(&file->stats,
			 (struct dat_cpu_stats){
				 .buffer = buffers->len ? buffers->items[buffers->len - 1] : "",
				 .cpu = number_after(text, "CPU: "),
				 .events = number_after(text, "\nentries: ") +
					   number_after(text, "\nread events: "),
				 .dropped = number_after(text, "\ndropped events: ") });
	else
		return;
	buf_printf(&file->stats_text, "%s\n", text);
}

/* An instance's name, a colon, and its last_boot_info file, whose form changed in Linux 6.15. */
static bool tells_of_last_boot(struct bytes data)
{
	char *text = mem_dup(data.data, MIN(data.len, TEXT_LIMIT));
	bool found = strstr(text, "\t[kernel]") || number_after(text, "text delta:");

	free(text);
	return found;
}

void dat_take_option(struct dat_file *file, unsigned id, struct bytes data)
{
	const char *text = text_of(data);

	if (changes_time(file, id, data)) {
		dat_put_option(&file->time_options, file->big_endian, id, data);
		file->has_date |= id == DAT_DATE;
		file->converts_tsc |= id == DAT_TSC_TO_NS;
	} else if (id == DAT_CPU_COUNT && data.len == 4) {
		uint64_t count = load_number(data.data, 4, dat_swaps(file));

		if (count && count <= CPU_LIMIT)
			file->cpu_count = file->version == 6 ? count : MAX(count, file->cpu_count);
	} else if (id == DAT_CLOCK) {
		dat_take_clock(file, data);
	} else if (id == DAT_UNAME && text) {
		take_uname(file, text);
	} else if (id == DAT_VERSION && text) {
		take_version(file, text, data);
	} else if (id == DAT_CPU_STATS && text) {
		take_stats(file, text);
	} else if (id == DAT_LAST_BOOT) {
		file->is_of_last_boot |= tells_of_last_boot(data);
	}
}

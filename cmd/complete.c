/* All of it comes from the command and option tables, and from the running kernel. */
#include "cmd/complete.h"

#include <ctype.h>
#include <mntent.h>
#include <stdio.h>

#include "latency/latency.h"
#include "lib/capture/kernel.h"

typedef int names_fn(struct strings *names, struct error *err);

struct completion {
	const struct subcommand *subcommand;
	struct strings operands;
	const struct option_row *last_flag;
	const char *word;
	const char *typed; /* the end of the word: what follows "--option=" or a list's comma */
};

static void offer(const struct completion *completion, const char *name, const char *description)
{
	if (!strncmp(name, completion->typed, strlen(completion->typed)))
		printf("%.*s%s%s%s\n", (int)(completion->typed - completion->word),
		       completion->word, name, description ? "\t" : "",
		       description ? description : "");
}

/* Pressing Tab must not change the machine, and opening tracefs would mount it. */
static bool is_tracefs_mounted(void)
{
	FILE *mounts = setmntent("/proc/mounts", "re");
	bool found = false;

	for (const struct mntent *mount; mounts && !found && (mount = getmntent(mounts));)
		found = !strcmp(mount->mnt_type, "tracefs");
	if (mounts)
		endmntent(mounts);
	return found;
}

/* An event is offered by its system and then in full, or by its own name once that is begun. */
static void add_spellings(struct strings *spellings, char *name, const char *typed)
{
	char *colon = strchr(name, ':');

	name[strcspn(name, " ")] = 0;
	if (colon && !strchr(typed, ':')) {
		if (*typed)
			strings_add(spellings, colon + 1);
		colon[1] = 0;
	}
	strings_add(spellings, name);
}

static void offer_from_kernel(struct completion *completion, names_fn *read)
{
	const char *comma = strrchr(completion->typed, ',');
	struct strings names = {}, spellings = {};
	struct error ignored;

	if (comma)
		completion->typed = comma + 1;
	if (is_tracefs_mounted() && !kernel_open_to_read(&ignored))
		read(&names, &ignored);
	vec_for_each(name, &names)
		add_spellings(&spellings, *name, completion->typed);
	strings_sort(&spellings);
	vec_for_each(name, &spellings)
		if (name == spellings.items || strcmp(name[-1], *name) != 0)
			offer(completion, *name, nullptr);
	strings_free(&names);
	strings_free(&spellings);
}

/* placeholder: the name that the help gives to a value or an operand. */
static bool offer_by_placeholder(struct completion *completion, const char *placeholder)
{
	static const struct {
		const char *start;
		names_fn *read;
		const char *shell;
	} kinds[] = {
		{ "EVENT", kernel_events, nullptr },   { "'EVENT", kernel_events, nullptr },
		{ "FUNC", kernel_functions, nullptr }, { "TRACER", kernel_tracers, nullptr },
		{ "CLOCK", kernel_clocks, nullptr },   { "OPTION", kernel_trace_options, nullptr },
		{ "FILE", nullptr, ":files" },	       { "PATH", nullptr, ":files" },
		{ "BEFORE", nullptr, ":files" },       { "AFTER", nullptr, ":files" },
		{ "PID", nullptr, ":pids" },	       { "USER", nullptr, ":users" },
	};

	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		if (strncmp(placeholder, kinds[i].start, strlen(kinds[i].start)) != 0)
			continue;
		if (kinds[i].read)
			offer_from_kernel(completion, kinds[i].read);
		else
			puts(kinds[i].shell);
		return true;
	}
	return false;
}

static bool accepts(const struct subcommand *subcommand, const struct option_row *row,
		    const char *value)
{
	char *option = row->name ? mem_printf("--%s", row->name) : mem_printf("-%c", row->letter);
	char *argv[] = { (char *)subcommand->name, option, (char *)value, nullptr };
	void *settings = mem_zalloc(1, subcommand->settings_size);
	struct arguments arguments = {};
	struct error ignored;
	int failed = parse_arguments(subcommand, 3, argv, settings, &arguments, &ignored);

	if (subcommand->release)
		subcommand->release(subcommand, settings);
	free(settings);
	free(option);
	return !failed;
}

/* An option with a few choices names them in its help, and refuses the help's other words. */
static void offer_choices(const struct completion *completion, const struct option_row *row)
{
	struct strings words = {};

	if (accepts(completion->subcommand, row, "anything"))
		return;
	strings_split(&words, row->help, " ,;()");
	vec_for_each(word, &words)
		if (isalpha((unsigned char)**word) &&
		    !strings_contain(&(struct strings){ words.items, word - words.items, 0 },
				     *word) &&
		    accepts(completion->subcommand, row, *word))
			offer(completion, *word, nullptr);
	strings_free(&words);
}

static void offer_value(struct completion *completion, const struct option_row *row)
{
	bool takes_tracer = row->letter == 'p' && !row->name && !completion->subcommand->view;

	if (takes_tracer && !isdigit((unsigned char)*completion->typed))
		offer_by_placeholder(completion, "TRACER");
	if (takes_tracer && isalpha((unsigned char)*completion->typed))
		return;
	if (!offer_by_placeholder(completion, row->value) && row->help)
		offer_choices(completion, row);
}

static void offer_options(const struct completion *completion)
{
	char name[64];

	option_for_each(completion->subcommand->groups) {
		if (row->help && row->letter)
			offer(completion, (char[]){ '-', row->letter, 0 }, row->help);
		if (row->help && row->name) {
			snprintf(name, sizeof(name), "--%s", row->name);
			offer(completion, name, row->help);
		}
	}
	offer(completion, "--help", "show examples and options");
}

static void offer_latency_operand(struct completion *completion)
{
	const struct strings *operands = &completion->operands;

	for (const struct latency_kind *const *kind = latency_kinds; *kind; kind++) {
		if (!operands->len)
			offer(completion, (*kind)->name, (*kind)->title);
		else if (!strcmp(operands->items[0], (*kind)->name) &&
			 operands->len <= (*kind)->operands)
			offer_by_placeholder(completion, *kind == &func_kind ? "FUNC" : "EVENT");
	}
}

static void offer_pattern(struct completion *completion)
{
	const struct option_row *flag = completion->last_flag;
	int letter = flag && flag->letter ? flag->letter : 'e';

	offer_by_placeholder(completion, letter == 'b' || strpbrk(completion->word, "/.") ? "FILE"
					 : letter == 'f'				  ? "FUNC"
					 : letter == 't'				  ? "TRACER"
					 : letter == 'e' || letter == 'F'		  ? "EVENT"
											  : "");
}

static void offer_operand(struct completion *completion)
{
	struct strings words = {};
	const char *placeholder = "";
	size_t seen = 0;

	strings_split(&words, completion->subcommand->usage, " []");
	vec_for_each(word, &words)
		if (isupper((unsigned char)**word) && seen++ <= completion->operands.len &&
		    (seen == 1 || !strstr(placeholder, "...")))
			placeholder = *word;
	if (!strcmp(completion->subcommand->name, "latency"))
		offer_latency_operand(completion);
	else if (!strcmp(completion->subcommand->name, "list"))
		offer_pattern(completion);
	else
		offer_by_placeholder(completion, placeholder);
	strings_free(&words);
}

/* The option that a word ends with. If its value is in the same word, *value points at that. */
static const struct option_row *option_in(const struct subcommand *subcommand, const char *word,
					  const char **value)
{
	const struct option_row *found = nullptr;
	size_t len = strcspn(word, "=");
	bool is_long = word[1] == '-';

	*value = is_long && word[len] ? word + len + 1 : nullptr;
	option_for_each(subcommand->groups)
		if (is_long && row->name && strlen(row->name) == len - 2 &&
		    !strncmp(row->name, word + 2, len - 2))
			return row;
	for (const char *letter = word + 1; !is_long && *letter && !*value; letter++)
		option_for_each(subcommand->groups)
			if (row->letter == *letter) {
				found = row;
				*value = row->value && letter[1] ? letter + 1 : nullptr;
			}
	return found;
}

static void complete_arguments(struct completion *completion, char **words, size_t count)
{
	const struct subcommand *subcommand = completion->subcommand;

	for (size_t i = 1; i < count; i++) {
		const char *value = nullptr;
		bool is_option = *words[i] == '-', is_last = i + 1 == count;
		const struct option_row *row =
			is_option ? option_in(subcommand, words[i], &value) : nullptr;
		bool dashes = !is_last && !strcmp(words[i], "--");
		bool is_extra = !is_option && completion->operands.len == subcommand->most_operands;

		if (subcommand->takes_command && (dashes || is_extra)) {
			printf(":command %zu\n", i + 1 + dashes);
			return;
		}
		if (row && row->value && is_last && value) {
			completion->typed = value;
			offer_value(completion, row);
		} else if (is_last && is_option) {
			offer_options(completion);
		} else if (is_last && !is_extra) {
			offer_operand(completion);
		} else if (row && row->value && !value) {
			if (++i + 1 == count)
				offer_value(completion, row);
		} else if (!is_option) {
			strings_add(&completion->operands, words[i]);
		} else if (row && !row->value) {
			completion->last_flag = row;
		}
	}
}

void complete_words(const struct subcommand *list, size_t count, char **words, size_t word_count)
{
	const char *word = words[word_count - 1];
	struct completion completion = { .word = word, .typed = word };
	bool names_command = word_count == 1 || (word_count == 2 && !strcmp(words[0], "help"));

	for (size_t i = 0; i < count; i++) {
		if (names_command)
			offer(&completion, list[i].name, list[i].summary);
		else if (!strcmp(list[i].name, words[0]))
			completion.subcommand = &list[i];
	}
	if (word_count == 1 && *word == '-') {
		offer(&completion, "--help", "list the commands");
		offer(&completion, "--version", "show the version");
	}
	if (completion.subcommand)
		complete_arguments(&completion, words, word_count);
	strings_free(&completion.operands);
}

/* The command table, and the one place where an error becomes a message and an exit status. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "cmd/complete.h"
#include "cmd/help.h"
#include "cmd/messages.h"
#include "cmd/view.h"
#include "lib/base/suggest.h"

extern const struct subcommand record_command, start_command, stop_command, extract_command,
	mark_command, report_command, info_command, convert_command, list_command, check_command,
	clean_command, query_command, diff_command;

static const struct subcommand *const commands[] = {
	&record_command, &report_command, &info_command,    &convert_command, &query_command,
	&diff_command,	 &start_command,  &extract_command, &stop_command,    &mark_command,
	&list_command,	 &check_command,  &clean_command,
};

static VEC(struct subcommand) table;

static const struct subcommand *find_subcommand(const char *name, struct error *err)
{
	struct suggest near = { .typed = name };

	vec_for_each(subcommand, &table) {
		if (!strcmp(subcommand->name, name))
			return subcommand;
		suggest_offer(&near, subcommand->name, subcommand->name);
	}
	if (*name == '-') {
		suggest_offer(&near, "--help", "--help");
		suggest_offer(&near, "--version", "--version");
	}
	error_format(err, "there is no command '%s'", name);
	if (!suggest_append(&near, err))
		error_append(err, "; 'ktrace --help' lists them");
	err->usage = true;
	return nullptr;
}

static int run_subcommand(const struct subcommand *subcommand, int argc, char **argv,
			  struct error *err)
{
	void *settings = mem_zalloc(1, subcommand->settings_size);
	struct arguments arguments = { .command_line = argv };
	int status = parse_arguments(subcommand, argc - 1, argv + 1, settings, &arguments, err);

	if (status)
		error_append(err, "\nSee 'ktrace %s --help'.", subcommand->name);
	else if (arguments.wants_help)
		help_subcommand(subcommand);
	else
		status = subcommand->run(subcommand, settings, &arguments, err);
	if (subcommand->release)
		subcommand->release(subcommand, settings);
	strings_free(&arguments.operands);
	free(settings);
	return status;
}

static int dispatch(int argc, char **argv, struct error *err)
{
	const char *word = argc > 1 ? argv[1] : "--help";
	bool help = !strcmp(word, "help") || !strcmp(word, "--help") || !strcmp(word, "-h");

	if (!strcmp(word, "--version") || !strcmp(word, "version")) {
		puts("ktrace " KTRACE_VERSION);
		return 0;
	}
	if (!strcmp(word, "--complete") && argc > 2) {
		complete_words(table.items, table.len, argv + 2, argc - 2);
		return 0;
	}
	if (help && argc <= 2) {
		help_overview(table.items, table.len);
		return argc > 1 ? 0 : EXIT_USAGE;
	}

	const struct subcommand *subcommand = find_subcommand(help ? argv[2] : word, err);

	if (subcommand && help)
		help_subcommand(subcommand);
	return !subcommand ? -1 : help ? 0 : run_subcommand(subcommand, argc, argv, err);
}

/* Or else a trace or a tracefs file would take the number, and get what was meant for it. */
static void fill_closed_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0) /* The wrong way round, so that use still fails. */
			open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

int main(int argc, char **argv)
{
	struct error err = {};

	fill_closed_streams();
	note_set_handler(message_print);
	result_set_writer(message_write_result);
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		vec_push(&table, *commands[i]);
	for (const struct view *const *view = views; *view; view++)
		vec_push(&table, view_subcommand(*view));

	int status = dispatch(argc, argv, &err);

	if (status >= 0 && fflush(stdout))
		status = fail_errno(&err, "cannot write the output");
	if (status >= 0)
		return status;
	message_print(err.text);
	return err.usage ? EXIT_USAGE : EXIT_FAILED;
}

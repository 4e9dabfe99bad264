/* Reads a command line by a subcommand's option tables. */
#include <getopt.h>
#include <stdio.h>

#include "cmd/subcommand.h"
#include "lib/base/buf.h"
#include "lib/base/suggest.h"

#define FIRST_LONG_CODE 256
#define OPERAND_CODE 1

struct known_option {
	const struct option_row *row;
	void *target;
	int code;
};

struct parser {
	VEC(struct known_option) known;
	VEC(struct option) long_options;
	struct buf letters;
};

static void add_option(struct parser *parser, const struct option_row *row, void *target)
{
	int code = row->letter ? row->letter : FIRST_LONG_CODE + (int)parser->known.len;

	vec_push(&parser->known, (struct known_option){ row, target, code });
	if (row->letter)
		buf_printf(&parser->letters, "%c%s", row->letter, row->value ? ":" : "");
	if (row->name)
		vec_push(&parser->long_options,
			 (struct option){ row->name, row->value ? required_argument : no_argument,
					  nullptr, code });
}

static const struct known_option *find_option(const struct parser *parser, int code)
{
	vec_for_each(option, &parser->known)
		if (option->code == code)
			return option;
	return nullptr;
}

static int blame_option(const struct option_row *row, struct error *err)
{
	if (row->letter)
		error_prefix(err, "-%c: ", row->letter);
	else
		error_prefix(err, "--%s: ", row->name);
	err->usage = true;
	return -1;
}

static int refuse_unknown(const struct parser *parser, const char *word, struct error *err)
{
	const struct known_option *misused = optopt ? find_option(parser, optopt) : nullptr;

	if (misused) {
		error_format(err, misused->row->value ? "needs a value" : "takes no value");
		return blame_option(misused->row, err);
	}
	if (optopt)
		return fail_usage(err, "there is no option -%c", optopt);

	char *typed = mem_strndup(word, strcspn(word, "="));
	struct suggest near = { .typed = typed + 2 };

	vec_for_each(option, &parser->known) {
		char dashed[64];

		if (!option->row->name || !option->row->help)
			continue;
		snprintf(dashed, sizeof(dashed), "--%s", option->row->name);
		suggest_offer(&near, option->row->name, dashed);
	}
	error_format(err, "there is no option %s", typed);
	suggest_append(&near, err);
	err->usage = true;
	free(typed);
	return -1;
}

/* "-duration" is read as letters, and the first that fails would get the blame. */
static void blame_single_dash(const struct parser *parser, const char *word, struct error *err)
{
	vec_for_each(option, &parser->known)
		if (*word == '-' && option->row->name && !strcmp(option->row->name, word + 1))
			(void)fail_usage(err, "there is no option %s; did you mean -%s?", word,
					 word);
}

/* Returns the place of the first word that is not an option or an operand, or -1. */
static int read_options(struct parser *parser, const struct subcommand *subcommand, int argc,
			char **argv, struct arguments *arguments, struct error *err)
{
	optind = opterr = 0;
	for (;;) {
		const char *word = argv[MAX(optind, 1)];
		int code = getopt_long(argc, argv, buf_string(&parser->letters),
				       parser->long_options.items, nullptr);
		const struct known_option *option = find_option(parser, code);
		int failed = 0;

		if (code == -1)
			return optind;
		if (code == OPERAND_CODE && arguments->operands.len == subcommand->most_operands)
			return optind - 1;
		if (code == OPERAND_CODE)
			strings_add(&arguments->operands, optarg);
		else if (!option)
			failed = refuse_unknown(parser, word, err);
		else if (option->row->set(option->target, optarg, err))
			failed = blame_option(option->row, err);
		if (failed) {
			blame_single_dash(parser, word, err);
			return -1;
		}
		if (arguments->wants_help)
			return argc;
	}
}

int parse_arguments(const struct subcommand *subcommand, int argc, char **argv, void *settings,
		    struct arguments *arguments, struct error *err)
{
	static const struct option_row help = { 'h', "help", nullptr, "", option_flag, 0 };
	struct parser parser = {};

	buf_puts(&parser.letters, "-");
	add_option(&parser, &help, &arguments->wants_help);
	option_for_each(subcommand->groups)
		add_option(&parser, row, (char *)settings + group->offset + row->offset);
	vec_push(&parser.long_options, (struct option){});

	int rest = read_options(&parser, subcommand, argc, argv, arguments, err);

	vec_free(&parser.known);
	vec_free(&parser.long_options);
	buf_free(&parser.letters);
	if (rest < 0)
		return -1;
	if (subcommand->takes_command) {
		arguments->command = rest < argc ? argv + rest : nullptr;
		return 0;
	}
	while (rest < argc && arguments->operands.len < subcommand->most_operands)
		strings_add(&arguments->operands, argv[rest++]);
	return rest < argc ? fail_usage(err, "'%s' is one word too many", argv[rest]) : 0;
}

#include "cmd/help.h"

#include <stdio.h>

#define HELP_COLUMN 28

void help_overview(const struct subcommand *list, size_t count)
{
	puts("ktrace: a front end for Linux ftrace\n\n"
	     "  ktrace record -p 1234 -e sched:sched_switch   record one process until Ctrl-C\n"
	     "  ktrace report                                 print what was recorded\n"
	     "  ktrace latency wakeup                         who waits for a CPU, and behind "
	     "what\n"
	     "  ktrace graph do_sys_open -- cat /etc/passwd   where a kernel function's time "
	     "goes\n\n"
	     "usage: ktrace COMMAND [options]\n\n"
	     "When a program stalls:\n"
	     "  ktrace sched -p 1234                          see which column holds the time\n"
	     "  ktrace latency wakeup -p 1234                 WAIT: what had its CPU\n"
	     "  ktrace offcpu -p 1234                         SLEEP or BLOCKED: where, and who "
	     "woke it\n"
	     "  ktrace latency block                          BLOCKED: how slow the disks are\n\n"
	     "Commands:");
	for (size_t i = 0; i < count; i++)
		printf("  %-9s %s\n", list[i].name, list[i].summary);
	puts("\n'ktrace COMMAND --help' gives examples and options, and 'man ktrace-COMMAND' the "
	     "rest.");
}

static void print_row(const struct option_row *row)
{
	int used = row->letter ? printf("  -%c%s", row->letter, row->name ? ", " : "")
			       : printf("      ");

	if (row->name)
		used += printf("--%s", row->name);
	if (row->value)
		used += printf(" %s", row->value);
	printf("%*s%s\n", MAX(HELP_COLUMN - used, 2), "", row->help);
}

void help_subcommand(const struct subcommand *subcommand)
{
	printf("ktrace %s: %s\n\n", subcommand->name, subcommand->summary);
	for (const char *line = subcommand->examples; *line; line += *line == '\n') {
		int len = (int)strcspn(line, "\n");

		printf("  %.*s\n", len, line);
		line += len;
	}
	printf("\nusage: ktrace %s %s\n", subcommand->name, subcommand->usage);
	for (const struct option_group *group = subcommand->groups; group && group->rows; group++) {
		if (group->title)
			printf("\n%s:\n", group->title);
		for (const struct option_row *row = group->rows; row->set; row++)
			if (row->help)
				print_row(row);
	}
}

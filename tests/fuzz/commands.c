#include "tests/fuzz/commands.h"

#include "cmd/view.h"
#include "tests/fuzz/fuzz.h"

extern const struct subcommand report_command, info_command, query_command, diff_command;

static const char *const lines[COMMAND_COUNT] = {
	"report",
	"report -R -l -t --time wall",
	"report --format trace-cmd -w",
	"report --format jsonl --host",
	"report --format csv --columns pid,comm,ip --time delta",
	"report --format ktr",
	"report --format dat",
	"report --format dat --file-version 7 --time wall",
	"report --format pftrace",
	"report --redact --format ktr",
	"report --redact -R",
	"report --summary",
	"report --from +1ms --to +1s --cpu 0-1 -F common_pid>1",
	"info",
	"info --json",
	"query SELECT(count(*))FROM(events),(tasks),(event_types)LIMIT(1)",
	"diff",
	"graph * --irqs",
	"graph do_sys_openat2 --summary --json",
	"latency wakeup",
	"latency wakeup --format svg",
	"latency wakeup_rt --interval 1s --json",
	"latency irqsoff --functions",
	"latency irqsoff --verbose --json",
	"latency irq",
	"latency syscall --threshold 1us",
	"latency block",
	"latency lock",
	"latency func vfs_read",
	"latency span marker:begin marker:end --key id",
	"sched --timeline",
	"sched --format svg",
	"offcpu",
	"profile",
	"profile --hits --json",
	"flame",
	"flame -e * --format folded",
	"count",
	"count sched_switch --by comm,next_comm,stack --sum prev_prio",
	"count sys_exit --hist ret --json",
};

static const struct subcommand *find_command(const char *name)
{
	static VEC(struct subcommand) table;

	if (!table.len) {
		vec_push(&table, report_command);
		vec_push(&table, info_command);
		vec_push(&table, query_command);
		vec_push(&table, diff_command);
		for (const struct view *const *view = views; *view; view++)
			vec_push(&table, view_subcommand(*view));
	}
	vec_for_each(command, &table)
		if (!strcmp(command->name, name))
			return command;
	abort();
}

/* A regular file that is not read from its start counts as a pipe. */
static void feed(struct bytes file, bool as_pipe)
{
	int fd = memory_file((struct bytes){ (const uint8_t *)"", as_pipe });

	REQUIRE(pwrite(fd, file.data, file.len, as_pipe) == (ssize_t)file.len);
	REQUIRE(lseek(fd, as_pipe, SEEK_SET) >= 0 && dup2(fd, STDIN_FILENO) >= 0);
	close(fd);
}

void run_command_on(uint8_t choice, struct bytes file)
{
	struct strings words = {};
	struct error err = {};

	strings_split(&words, lines[choice % 128 % COMMAND_COUNT], " ");

	const struct subcommand *command = find_command(words.items[0]);
	void *settings = mem_zalloc(1, command->settings_size);

	/* Every line gets an input, so no view ever runs live. */
	strings_split(&words, command->run == diff_command.run ? "/dev/stdin /dev/stdin" : "-i -",
		      " ");
	vec_push(&words, nullptr);
	feed(file, choice >= 128 && command->run != diff_command.run);

	struct arguments arguments = { .command_line = words.items };

	REQUIRE(!parse_arguments(command, (int)words.len - 1, words.items, settings, &arguments,
				 &err));
	REQUIRE(command->run(command, settings, &arguments, &err) >= 0 || *err.text);
	if (command->release)
		command->release(command, settings);
	strings_free(&arguments.operands);
	strings_free(&words);
	free(settings);
}

#!/usr/bin/env bats
# The help, the manual pages and the completions agree with the option tables.
load ../helpers
load ../examples

setup_file() {
	for source in "$CHECKOUT"/man/*.scd; do
		"$CHECKOUT/man/page" "$source" ktrace >"$BATS_FILE_TMPDIR/$(basename "$source" .scd)"
	done
}

# page NAME: as a reader sees it.
page() {
	mandoc -Tascii -Owidth=200 "$BATS_FILE_TMPDIR/$1" | sed 's/.\x08//g'
}

# The options at the start of lines that are indented by so many spaces.
options_in() {
	grep -Eo "^ {$1}(-[A-Za-z](, --[a-z-]+)?|--[a-z-]+)\\b" | tr -s ', ' '\n' | grep . | sort
}

candidates() {
	ktrace --complete "$@" | cut -f1 | paste -sd ' '
}

@test "each command's help, page and completion give the same options" {
	between "$(ktrace_commands | wc -l)" 20 40
	for command in $(ktrace_commands); do
		in_tables=$(ktrace --complete "$command" - | cut -f1 | grep -vx -- --help | sort)
		equal "$(ktrace "$command" --help | options_in 2,6)" "$in_tables"
		equal "$(page "ktrace-$command.1" | sed -n '/^OPTIONS/,/^[A-Z]/p' | options_in 7)" "$in_tables"
		equal "$(uniq -d <<<"$in_tables")" ''
	done
	contains " $(candidates record -) " ' -e --event -f --filter '
}

@test "every command has a page, is in ktrace(1) and completes, and no other page exists" {
	equal "$(cd "$BATS_FILE_TMPDIR" && printf '%s\n' ktrace-*.1 | sort)" \
		"$(ktrace_commands | sed 's/.*/ktrace-&.1/' | sort)"
	equal "$(page ktrace.1 | sed -n '/^COMMANDS/,/^[A-Z]/s/^ *ktrace-\(.*\)(1)$/\1/p')" "$(ktrace_commands)"
	equal "$(candidates '')" "$(ktrace_commands | xargs)"
}

@test "the pages are clean under mandoc, and section 5 holds every word of the format" {
	mandoc -Tlint "$BATS_FILE_TMPDIR"/*.[15]
	words() { grep -Eo '[A-Za-z0-9_]+' | tr '[:upper:]' '[:lower:]' | sort -u; }
	page ktrace-ktr.5 | words >shown
	# A table's headings become labels, or are left out; so are the numbers of a list.
	sed -E 's/^[0-9]+\. //; s/^```.*//' "$CHECKOUT/docs/file-format.md" |
		awk '!/^\|/ { rows = 0 } !/^\|/ || rows++' | words >written
	equal "$(comm -13 shown written)" ''
}

@test "help starts with examples, and fits 100 columns and two screens" {
	for command in '' $(ktrace_commands); do
		ktrace ${command:+"$command"} --help >help
		contains "$(sed -n 3p help)" "  ktrace $command"
		between "$(wc -l <help)" 5 64
		equal "$(awk 'length > 100' help)" ''
	done
}

@test "a mistyped command, option or choice gets a suggestion" {
	suggests() {
		run -2 ktrace "${@:2}"
		contains "$output" "did you mean $1?"
	}
	suggests report reprot
	suggests report help reprot
	suggests --version --verison
	suggests --summary report --sumary
	suggests --format report --formt=csv
	suggests --summary report -summary
	suggests wait sched -i none --sort wiat
	suggests wakeup latency wakup -i none
}

@test "completion knows each option's choices, and where operands and a command go" {
	equal "$(candidates report --format '')" 'text trace-cmd jsonl csv ktr dat pftrace db'
	equal "$(candidates flame --format f)" folded
	equal "$(candidates sched --sort=w)" --sort=wait
	equal "$(candidates offcpu --state '')" 'S D T R I'
	equal "$(candidates latency --top 3 wakeup_)" 'wakeup_rt wakeup_dl'
	equal "$(candidates count x --by '')" ''
	equal "$(candidates sched -qi '')" :files
	equal "$(candidates diff a.ktr '')" :files
	equal "$(candidates diff a.ktr b.ktr '')" ''
	equal "$(candidates sched -p '')" :pids
	equal "$(candidates sched -F -- make -)" ':command 4'
	equal "$(candidates sched --top 3 make -)" ':command 4'
	equal "$(candidates nonsense --)" ''
}

@test "bash and zsh complete commands, options, choices, files and the command to run" {
	touch stall.ktr
	for shell in bash zsh; do
		equal "$("$CHECKOUT/tests/press-tab" $shell 'ktrace rep' 'ktrace record --dur' 'ktrace sched --sort=w' \
			'ktrace latency sys' 'ktrace report sta' 'ktrace report --input=sta' \
			'ktrace record -e a:b -- ktrace conv')" \
			"$(printf '%s \n' 'ktrace report' 'ktrace record --duration' 'ktrace sched --sort=wait' \
				'ktrace latency syscall' 'ktrace report stall.ktr' 'ktrace report --input=stall.ktr' \
				'ktrace record -e a:b -- ktrace convert')"
	done
}

@test "on a terminal a message is broken between words, and elsewhere it stays one line" {
	script -qec 'stty cols 40; ktrace sched -i none --duration 1s' /dev/null </dev/null | tr -d '\r' >shown || true
	run -2 ktrace sched -i none --duration 1s
	equal "${#lines[@]}" 1
	equal "$(awk 'length > 40' shown)" ''
	equal "$(tr -s ' \n' ' ' <shown)" "$output "
}

@test "a reader that leaves early ends every output at once, and quietly" {
	for form in report 'report --format jsonl' 'sched --timeline -i' 'graph -i'; do
		# shellcheck disable=SC2086 # several words
		equal "$({ ktrace $form "$FIXTURES/graph.ktr" | head -n 1 >first; } 2>&1)" ''
		[ -s first ]
	done
}

@test "closed standard streams are not reused for files" {
	ktrace convert "$FIXTURES/sched-gaps.ktr" -o open.ktr
	ktrace convert "$FIXTURES/sched-gaps.ktr" -o closed.ktr <&- >&- 2>&-
	cmp open.ktr closed.ktr
	run -1 sh -c "ktrace report '$FIXTURES/sched-gaps.ktr' >&-"
}

@test "a view that is given a trace as its command points to -i" {
	cp "$FIXTURES/sched-gaps.ktr" stall
	ktrace convert stall -o stall.dat
	for line in 'sched stall' 'latency wakeup stall.dat'; do
		# shellcheck disable=SC2086 # several words
		run -2 ktrace $line
		contains "$output" "read it with -i ${line##* }"
	done
}

@test "with nothing to offer, or no ktrace to ask, bash and zsh leave the line alone" {
	for shell in bash zsh; do
		equal "$("$CHECKOUT/tests/press-tab" $shell 'ktrace nonsense --x' 'ktrace mark zz' '/none/ktrace rep')" \
			$'ktrace nonsense --x\nktrace mark zz\n/none/ktrace rep'
	done
}

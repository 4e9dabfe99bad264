#!/usr/bin/env bats
# report and info on two small recordings:
#   report-basic: record -F -e sys_enter_getpriority -e sys_exit_wait4 -e sched_switch
#                 -e sched_process_fork -- renamer 5
#   report-gaps:  record -b 8 -e ftrace:print -- numbered 1000 46 500 stop
load ../helpers

BASIC=$FIXTURES/report-basic.ktr
GAPS=$FIXTURES/report-gaps.ktr

count() {
	ktrace report --format jsonl "$@" | wc -l
}

@test "text equals trace-cmd's for the same records, in each layout" {
	ktrace convert "$BASIC" -e sched -e sys_exit_wait4 --from +0.2s -o part.ktr
	ktrace convert part.ktr -o part.dat
	for flags in "" -t -R; do
		# trace-cmd knows one name for each pid.
		# shellcheck disable=SC2086 # one word or none
		equal "$(ktrace report $flags part.ktr | cut -c 17-)" "$(trace-cmd report -N $flags part.dat | cut -c 17-)"
	done
	between "$(count part.ktr)" 10 100
}

@test "-e, -F and -v choose events" {
	equal "$(count -e sys_enter_getpriority "$BASIC")" 10
	equal "$(count -e 'SYSCALLS:sys_e*' "$BASIC")" 15
	equal "$(count -F 'sys_enter_getpriority: which == 1 && (who < 3 || who == 5)' "$BASIC")" 3
	equal "$(count -F 'COMM ~ "task-[12]" && which == 1' "$BASIC")" 2
	equal "$(count -e syscalls -v -F 'which == 0' "$BASIC")" 10
	equal "$(count -v -e sched "$BASIC")" 15
}

@test "--pid, --cpu, --from and --to agree with the events' own values" {
	ktrace report --json "$BASIC" >all
	pid=$(jq 'select(.comm == "task-3") | .pid' all | head -n 1)
	equal "$(count --pid "$pid" "$BASIC")" "$(jq -c "select(.pid == $pid or .fields.next_pid == $pid)" all | wc -l)"
	equal "$(count --cpu 1 "$BASIC")" "$(jq -c 'select(.cpu == 1)' all | wc -l)"
	ktrace report "$BASIC" >text
	from=$(awk 'NR == 11 { print $3 }' text) to=$(awk 'NR == 30 { print $3 }' text)
	equal "$(ktrace report --from "${from%:}" --to "${to%:}" "$BASIC" | sed 1d)" "$(sed -n 11,30p text)"
}

@test "time styles, in text and in JSON" {
	start=$(ktrace info --json "$BASIC" | jq .start_ts)
	equal "$(ktrace report --json --time relative "$BASIC" | jq '.ts - .relative_ns' | uniq)" "$start"
	equal "$(ktrace report --json --time delta "$BASIC" | jq -s '(map(.delta_ns) | add) == .[-1].ts - .[0].ts')" true
	wall=$(ktrace report --format csv --time wall "$BASIC" | awk -F, 'NR == 2 { print $2 }')
	contains "$(TZ=UTC ktrace report -t --time wall "$BASIC" | sed -n 2p)" \
		"$(date -u -d "@${wall:0:10}.${wall:10}" '+%F %T.%N'): "
}

@test "-l shows that a switch has interrupts off" {
	equal "$(ktrace report -l -e sched_switch "$BASIC" | awk 'NR > 1 { print substr($2, 2, 1) }' | uniq)" d
}

@test "CSV has fixed columns, and those that are asked for" {
	ktrace report --format csv --columns who -F 'which == 1' "$BASIC" >rows
	equal "$(head -n 1 rows)" ts,cpu,pid,comm,event,who,fields
	equal "$(cut -d, -f4,6 rows | sed 1d | xargs)" "task-5,5 task-4,4 task-3,3 task-2,2 task-1,1"
}

@test "gaps are in every form, under any filter, and add up" {
	equal "$(ktrace info --json "$GAPS" | jq -c '[.complete, [.cpus[] | .events + .lost]]')" '[true,[1000,1000]]'
	lost=$(ktrace info --json "$GAPS" | jq .lost)
	equal "$(ktrace report --json -F 'buf == "none"' "$GAPS" | jq -s 'map(.lost) | add')" "$lost"
	equal "$(ktrace report "$GAPS" | awk '/EVENTS DROPPED/ { sum += substr($2, 2) } END { print sum }')" "$lost"
	equal "$(ktrace report --format csv "$GAPS" | grep -c ',gap,')" 4
}

@test "a cut file prints what is sound and exits 1; a damaged one names the time" {
	head -c -40 "$GAPS" >cut.ktr
	run -1 --separate-stderr ktrace report cut.ktr
	equal "$(head -n -2 <<<"$output")" "$(ktrace report "$GAPS")"
	equal "$(tail -n 2 <<<"$output" | grep -c '^CPU:[01] .*the file is damaged here')" 2
	# shellcheck disable=SC2154 # set by run
	contains "$stderr" "cut short"
	cp "$GAPS" flipped.ktr
	last_events=$(LC_ALL=C grep -abo $'\xc7KTE' flipped.ktr | tail -n 1 | cut -d: -f1)
	printf 'junk' | dd of=flipped.ktr bs=1 seek=$((last_events + 200)) conv=notrunc status=none
	run -1 ktrace convert flipped.ktr -o mended.ktr
	[[ $output =~ events\ of\ CPU\ 1\ from\ [0-9.]+\ to\ [0-9.]+\ are\ damaged ]]
	equal "$(ktrace info --json mended.ktr | jq -c '[.complete, [.cpus[] | .events + .lost]]')" '[true,[1000,1000]]'
	contains "$(ktrace report mended.ktr)" "the file is damaged here"
}

@test "mistakes are named" {
	run -1 ktrace report -e sched_swich "$BASIC"
	contains "$output" "did you mean sched:sched_switch"
	run -2 ktrace report -F 'sched_switch: colour == 1' "$BASIC"
	contains "$output" "^"
	run -2 ktrace report -F 'prev_pid ==' "$BASIC"
	run -2 ktrace report --form=xml "$BASIC"
	run -2 ktrace report --fromm 1 "$BASIC"
	contains "$output" "did you mean --from"
	run -2 ktrace reprot
	contains "$output" "did you mean report"
	run -1 ktrace report
	contains "$output" "ktrace record"
	echo hello >notes
	run -1 ktrace info notes
	contains "$output" "is not a trace"
}

@test "an extension that names no format never gives a binary file" {
	ktrace convert "$BASIC" -o out.json
	ktrace report "$BASIC" --json | cmp out.json
	run -2 ktrace convert "$BASIC" -o out.xml
	contains "$output" ".xml names no format; give --format"
	[ ! -e out.xml ]
	mkdir a.folder
	ktrace convert "$BASIC" -o a.folder/plain
	ktrace convert "$BASIC" --format ktr -o out.xml
	ktrace convert "$BASIC" -o out.ktr
	cmp out.ktr out.xml
	cmp out.ktr a.folder/plain
}

@test "an option that would have no effect is refused by name" {
	while read -r option words; do
		# shellcheck disable=SC2086
		run -2 ktrace $words -i "$BASIC"
		contains "${lines[0]}" "$option"
	done <<-END
		--columns report --columns who
		--host report --host
		--file-version report --file-version 7
		-l report --json -l
		--time report --summary --time wall
		--time convert --time delta -o out.dat
		-R convert -R -o out.ktr
		--top graph --summary --top 1
		--sort sched --timeline --sort run
		--top sched --format svg --top 1
		--sort profile --hits --sort self
		--by latency wakeup --format svg --by cpu
		--table-size count sched_switch --events --table-size 128
	END
	run -1 ktrace profile -i "$FIXTURES/function.ktr" --sort max
	contains "$output" "no times for --sort"
}

@test "info and the summary list an event once, however many instances or files have it" {
	"$WORKLOADS/make-dat" instance >two.dat
	expected=$(trace-cmd report -N two.dat | grep -oP ' \d+\.\d+: \K\w+' | sort | uniq -c | awk '{ print $1, $2 }' | sort)
	for command in info 'report --summary'; do
		# shellcheck disable=SC2086
		equal "$(ktrace $command --json two.dat | jq -r '.types[] | "\(.count) \(.event | sub(".*:"; ""))"' | sort)" "$expected"
	done
	equal "$(ktrace report --summary --json "$BASIC" "$BASIC" | jq -c .types)" \
		"$(ktrace info --json "$BASIC" | jq -c '.types | map(.count *= 2)')"
}

@test "info wraps a long command line, and keeps all its words" {
	ktrace info "$FIXTURES/hostile.ktr" >shown
	between "$(wc -L <shown)" 60 100
	contains "$(tr -s ' \n' ' ' <shown)" "$(ktrace info --json "$FIXTURES/hostile.ktr" | jq -r '.command_line[:14] | join(" ")')"
}

@test "usage mistakes of record need no tracefs" {
	for line in "" "-f x>1" "-e a -b 1x" "-e a -p 1x" "-e a -F" "-e a --duration soon" "-e a -M 0" "-e a --keep 2"; do
		# shellcheck disable=SC2086 # several words
		run -2 ktrace record $line
	done
}

@test "a closed pipe ends a report quietly, and a full device is a failure" {
	equal "$(ktrace report "$GAPS" 2>&1 | head -n 1)" cpus=2
	run -1 sh -c "ktrace report '$GAPS' >/dev/full"
}

@test "a converted cut file keeps the cut as a gap, and a converted range has its own length" {
	head -c -40 "$BASIC" >cut.ktr
	run -1 ktrace convert cut.ktr -o mended.ktr
	equal "$(ktrace info --json mended.ktr | jq -c '[.complete, .uncounted_gaps]')" '[true,2]'
	ktrace convert "$BASIC" --from +100ms --to +250ms -o range.ktr
	equal "$(ktrace info --json range.ktr | jq '.end_ts - .start_ts')" 150000000
}

@test "convert does not move its output over its input" {
	cp "$BASIC" t.ktr.old
	echo newer >t.ktr
	run -1 ktrace convert t.ktr.old -o t.ktr
	cmp "$BASIC" t.ktr.old
}

@test "a reader of a pipe outlives Ctrl-C, to take what the recorder still sends" {
	mkfifo pipe
	ktrace convert - -o copy.ktr <pipe 3>&- &
	reader=$!
	{
		head -c -100 "$GAPS"
		eventually test -e copy.ktr
		kill -INT "$reader"
		tail -c 100 "$GAPS"
	} >pipe
	wait "$reader"
	equal "$(ktrace report copy.ktr)" "$(ktrace report "$GAPS")"
}

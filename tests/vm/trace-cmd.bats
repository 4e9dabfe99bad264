#!/usr/bin/env bats
# trace-cmd's command lines and files, on a running kernel.
load helpers

squeeze() {
	tr -s ' ' | sed 's/^ //'
}

# Task, CPU, time and event of each line.
columns() {
	grep -aoE '^.* \[[0-9]+\] +[0-9.]+: \w+:' | squeeze
}

@test "record -o x.dat gives trace-cmd every marker and gap, and leaves no other file" {
	mkdir out
	ktrace record -b 8 -e ftrace:print -o out/x.dat -- "$WORKLOADS/numbered" 2000 46 1000 stop
	equal "$(ls -A out)" x.dat
	equal "$(stat -c %a out/x.dat) $(head -c 11 out/x.dat | tail -c 8)" '600 tracing6'
	trace-cmd report out/x.dat >text
	grep -q 'numbered-.* print: *tracing_mark_write: 1999 ' text
	equal "$(awk '/EVENTS DROPPED/ { sum += substr($2, 2); gaps++ } / print: / { sum++ }
		END { print sum, (gaps > 0) }' text)" '4000 1'
}

@test "--date and --file-version reach the file, and the command's status passes through" {
	before=$(date +%s)
	run -7 ktrace record --date --file-version 7 -i -e no_such_event -e sched_process_exit sh -c 'exit 7'
	equal "$(head -c 11 trace.dat | tail -c 1)" 7
	seconds=$(trace-cmd report | awk '/sched_process_exit: *comm=sh / { print int($3) }')
	between "$seconds" "$before" "$(date +%s)"
}

@test "a file that trace-cmd records, with an instance, gives its events and scheduler lines" {
	# trace-cmd drops the names after one with a newline, which other tests leave in this cache.
	change "$TRACEFS/saved_cmdlines_size" "$(<"$TRACEFS/saved_cmdlines_size")"
	trace-cmd record -e sched_switch -e sched_wakeup -B second -e sys_enter_write \
		"$WORKLOADS/pingpong" 50 1 >/dev/null
	trace-cmd report -t >theirs
	ktrace report -t --format trace-cmd -i trace.dat >ours
	between "$(grep -c '^second: *pingpong.*sys_enter_write' ours)" 100 110
	diff <(columns <theirs) <(columns <ours)
	diff <(grep -E 'sched_wakeup|\] [RSD] ==>' theirs | squeeze) \
		<(grep -E 'sched_wakeup|\] [RSD] ==>' ours | squeeze)
}

@test "record lines from trace-cmd's manual" {
	ktrace record -q -s 1000 -b 2048 -M 3 -C local -B mine -r 1 -e sched -v -e 'sched_stat*' -F -c true
	ktrace info --json >facts
	equal "$(jq -r '.clock, ([.types[].event | select(test("process_exit|_stat_"))] | join(" "))' facts | xargs)" \
		'local sched:sched_process_exit'
	# A serve, and ten returns by each side.
	ktrace record -e sys_enter_write -f 'count == 1' -T -F "$WORKLOADS/pingpong" 10 1
	equal "$(ktrace info --json | jq -c '[.types[].count]')" '[21,21]'
}

@test "report -w adds wake-up latencies to the events" {
	ktrace record -e sched_switch -e 'sched_wak*' "$WORKLOADS/pingpong" 20 1
	ktrace report -w -F sched_switch >actual
	diff <(ktrace report -F sched_switch && ktrace latency wakeup -i trace.ktr) actual
	grep -q 'p99' actual
}

@test "list takes trace-cmd's flags and regular expressions" {
	diff <(ktrace list -s) <(cut -d: -f1 "$TRACEFS/available_events" | LC_ALL=C sort -u)
	diff <(ktrace list -C) <(tr -d '[]' <"$TRACEFS/trace_clock" | tr ' ' '\n' | LC_ALL=C sort)
	diff <(ktrace list -e '^sched:.*wak') <(grep -E '^sched:.*wak' "$TRACEFS/available_events" | LC_ALL=C sort)
	equal "$(ktrace list -o '^(no)?overwrite$')" overwrite
	mkdir "$TRACEFS/instances/listed"
	run ktrace list -B
	rmdir "$TRACEFS/instances/listed"
	contains "$output" listed
}

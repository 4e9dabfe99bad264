#!/usr/bin/env bats
# Hard use: kept + lost = written, with the right names and times. LONG=1 gives the full sizes.
load helpers
load counting

CPU1=/sys/devices/system/cpu/cpu1/online

teardown_file() {
	grep -q 1 $CPU1 || echo 1 >$CPU1
}

# size SHORT LONG
size() {
	if [ -n "${LONG:-}" ]; then echo "$2"; else echo "$1"; fi
}

totals() {
	jq -r '"\(.events) kept, \(.lost) lost in \(.gaps) gaps"' info.json
}

@test "events and function tracing overflow tiny buffers, and all is counted" {
	if [ -n "${LONG:-}" ]; then
		start_ktrace record -b 8 -e all -p function
	else
		start_ktrace record -b 8 -e sched -e raw_syscalls -p function -l 'vfs_*'
	fi
	"$WORKLOADS/pingpong" 50 2
	stop_and_check_counters
	ktrace report >/dev/null
	figures "$(totals)"
}

@test "when one CPU wraps and the other does not, the file says from when all are complete" {
	start_ktrace record -b 8 -e ftrace:print
	export KTRACE_MARKER
	KTRACE_MARKER=$(ktrace_instance)/trace_marker
	kill -STOP "$KTRACE"
	taskset -c 0 "$WORKLOADS/numbered" 20 46 20
	taskset -c 1 "$WORKLOADS/numbered" 2000 46 2000
	sleep "$(size 0 5)"
	kill -CONT "$KTRACE"
	stop_ktrace INT
	equal "$(ktrace info --json | jq -c '[.cpus[] | [.events + .lost, .lost > 0]]')" '[[20,false],[2000,true]]'
	gap_end=$(ktrace report -t | awk '/EVENTS DROPPED/ { print $8 }')
	contains "$(ktrace info)" "every CPU is complete from ${gap_end%.*}."
}

@test "in a fork storm every event has its task's name" {
	count=$(size 60 2500)
	start_ktrace record -e sys_enter_getpriority
	for _ in 1 2 3 4; do "$WORKLOADS/renamer" "$count" & storm+=($!); done
	wait "${storm[@]}"
	stop_and_check_counters
	equal "$(rightly_named)" $((4 * count))
	figures "$((4 * count)) forks: $(totals)"
}

start_crowd() {
	: >ready
	"$WORKLOADS/crowd" "$1" >ready 3>&- &
	CROWD=$!
	until [ -s ready ]; do sleep 0.2 && kill -0 $CROWD; done
}

@test "-p follows every one of a crowd of threads" {
	count=$(size 200 5000)
	start_crowd "$count"
	start_ktrace record -p "$CROWD" -e sys_enter_getpriority
	kill -USR1 "$CROWD"
	wait "$KTRACE"
	equal "$(rightly_named)" "$count"
	equal "$(ktrace report --pid "$CROWD" | grep -c getpriority)" "$count"
}

@test "threads that end in a recording of the whole machine still belong to their process" {
	start_crowd 20
	start_ktrace record -e sys_enter_getpriority
	kill -STOP "$KTRACE"
	kill -USR1 "$CROWD"
	wait "$CROWD"
	kill -CONT "$KTRACE"
	stop_ktrace
	equal "$(ktrace report --pid "$CROWD" | grep -c getpriority)" 20
}

@test "threads that end before an extract still belong to their process" {
	afterwards 'ktrace clean --all'
	start_crowd 20
	older=$CROWD
	ktrace start -e sys_enter_getpriority
	start_crowd 30
	kill -USR1 "$older"
	wait "$older"
	ktrace extract
	equal "$(ktrace report --pid "$older" | grep -c getpriority)" 20
	kill -USR1 "$CROWD"
	wait "$CROWD"
	ktrace stop -o trace.ktr
	equal "$(ktrace report --pid "$CROWD" | grep -c getpriority)" 30
}

@test "an id that passes to another process unseen does not stay with the old one" {
	[ -e /proc/sys/kernel/ns_last_pid ] || skip "this kernel cannot be told the next pid"
	afterwards 'ktrace clean --all'
	start_crowd 1
	id=$(cd "/proc/$CROWD/task" && printf '%s\n' * | grep -vx "$CROWD")
	ktrace start -e sys_enter_write
	echo 8 >"$(echo "$TRACEFS"/instances/*-names)/buffer_size_kb"
	kill -USR1 "$CROWD"
	wait "$CROWD"
	mkfifo go
	echo $((id - 1)) >/proc/sys/kernel/ns_last_pid
	sh -c 'read -r _ <go; printf heir >/proc/self/comm; echo >named; read -r _ <go' 3>&- &
	[ $! = "$id" ] || skip "another task took the id"
	for cpu in 0 1; do taskset -c $cpu "$WORKLOADS/renamer" 200; done
	echo >go
	eventually test -s named
	ktrace stop -o trace.ktr
	contains "$(ktrace report --pid "$id")" heir
	equal "$(ktrace report --pid "$CROWD" | grep -c heir)" 0
}

@test "a CPU goes off and on, and all that it ran is kept under its number" {
	rounds=$(size 2 20)
	start_ktrace record -e sys_enter_getpriority -e sched_switch
	for _ in $(seq "$rounds"); do
		taskset -c 1 "$WORKLOADS/renamer" 5
		echo 0 >$CPU1
		"$WORKLOADS/renamer" 1
		echo 1 >$CPU1
	done
	stop_and_check_counters
	equal "$(rightly_named --cpu 1) $(rightly_named --cpu 0)" "$((5 * rounds)) $rounds"
}

@test "a module that is loaded and unloaded during the run has its names" {
	module=dummy event=--kprobe=ether_setup function=dummy_setup
	[ -f /kernel/modules/dummy.ko ] || module=preemptirq_delay_test event=--event=sched_switch function=preemptirq_delay_run
	[ ! -d /sys/module/$module ] || /boot/busybox rmmod $module
	rounds=$(size 1 10)
	start_ktrace record -T $event
	for _ in $(seq "$rounds"); do
		load_module $module
		# The recorder has read the module's symbols once it holds them in the file.
		eventually bash -c "ktrace report 2>/dev/null | grep -q '=> $function'"
		/boot/busybox rmmod $module
	done
	stop_and_check_counters
	between "$(ktrace report | grep -c "=> $function")" "$rounds" 1000
}

@test "a module that is older than the run has its names after it is unloaded" {
	[ -f /kernel/modules/loop.ko ] || skip "this kernel has no loop module"
	load_module loop
	start_ktrace record -e kmem:kfree
	kill -STOP "$KTRACE"
	/boot/busybox rmmod loop
	kill -CONT "$KTRACE"
	stop_ktrace
	contains "$(ktrace report | grep -o 'call_site=loop_[a-z]*' | sort -u)" loop_
}

@test "four runs at once each account for every event" {
	count=$(size 10 1000)
	for buffer in 8 16 1024 4096; do
		start_ktrace record -o $buffer.ktr -b $buffer -e sys_enter_getpriority -f 'which == 1'
		runs+=("$KTRACE")
	done
	"$WORKLOADS/renamer" "$count"
	kill -INT "${runs[@]}"
	for run in "${runs[@]}"; do wait "$run"; done
	for buffer in 8 16 1024 4096; do
		equal "$(ktrace info --json $buffer.ktr | jq '.events + .lost')" "$count"
	done
	equal "$(rightly_named 4096.ktr)" "$count"
}

@test "a step of the wall clock is a step in wall time, and none in the trace's" {
	for flight in '' --flight; do
		start_ktrace record $flight -e ftrace:print
		marker=$(ktrace_instance)/trace_marker
		for step in '1 hour' '1 hour ago'; do
			date -s "$step" >/dev/null
			sleep 0.4
			echo "$EPOCHSECONDS" >"$marker"
		done
		stop_ktrace INT
		file=trace${flight:+.1}.ktr
		ktrace report --time wall --format csv "$file" | awk -F, 'NR > 1 {
			match($0, /[0-9]+[^0-9]*$/); off = $2 / 1e9 - substr($0, RSTART); right += off > -1 && off < 60
		} END { exit right != 2 }'
		between "$(ktrace report --json "$file" | jq -s '(.[1].ts - .[0].ts) / 1e9 | floor')" 0 60
	done
}

@test "if the guardian is killed too, the instance for task names stops as well" {
	start_ktrace record -e sched_switch
	names=$(ktrace_instance)-names
	grep -q 1 "$names/tracing_on"
	kill -KILL "$(pgrep -P "$KTRACE")" "$KTRACE"
	wait "$KTRACE" || true
	grep -q 0 "$names/tracing_on"
	ktrace clean
}

#!/usr/bin/env bats
# Choosing events, tasks and CPUs, and the ways a recording ends.
load helpers

event_names() {
	ktrace info --json | jq -r '[.types[].event] | sort | join(" ")'
}

count_of() {
	ktrace report "$@" | grep -vc '^cpus='
}

start_family() {
	"$@" "$WORKLOADS/family" >ready 3>&- &
	FAMILY=$!
	eventually test -s ready
}

@test "record -p PID -e sched:sched_switch has every switch that /proc counts, and no others" {
	mkfifo gate
	# shellcheck disable=SC2016 # for the inner shell
	bash -c 'exec 9<>gate; read -r -u 9; for _ in {1..20}; do read -r -t 0.02 -u 9; done; : >done; read -r -u 9' 3>&- &
	pid=$!
	switches() { awk '/ctxt_switches/ { sum += $2 } END { print sum }' "/proc/$pid/status"; }
	start_ktrace record -p "$pid" -e sched:sched_switch
	before=$(switches)
	echo >gate
	eventually test -e "done"
	sleep 0.2
	after=$(switches)
	stop_ktrace
	between $((after - before)) 20 1000
	equal "$(count_of -F "prev_pid == $pid")" $((after - before))
	equal "$(count_of -F "prev_pid != $pid && next_pid != $pid")" 0
}

@test "-p follows old threads, new threads and children, and ends when the last exits" {
	start_family env
	start_ktrace record -p "$FAMILY" -e sys_enter_getpriority
	nice true
	kill -USR1 "$FAMILY"
	wait "$KTRACE"
	equal "$(count_of)" 70
	equal "$(count_of --pid "$FAMILY")" 60
	equal "$(ktrace info --json | jq -r .ended_by)" "processes exited"
}

@test "--comm and --cgroup pick processes" {
	start_family env
	start_ktrace record --comm family -e sys_enter_getpriority
	nice true
	kill -USR1 "$FAMILY"
	wait "$KTRACE"
	equal "$(count_of)" 70

	mkdir -p /sys/fs/cgroup/box/inner
	rm ready
	# shellcheck disable=SC2016 # for the inner shell
	start_family bash -c 'echo $$ >/sys/fs/cgroup/box/inner/cgroup.procs; exec "$0"'
	start_ktrace record --cgroup /box -e sys_enter_getpriority
	nice true
	kill -USR1 "$FAMILY"
	wait "$KTRACE"
	equal "$(count_of)" 70
}

@test "-F traces the command from its exec, and its status passes through" {
	run -7 ktrace record -F -e 'sys_enter_*' -v -e sys_enter_write -- sh -c 'exit 7'
	ktrace report >text
	contains "$(sed -n 2p text)" sys_enter_execve
	contains "$(tail -n 1 text)" "sys_enter_exit_group: error_code: 0x00000007"
	equal "$(awk 'NR > 2 { sub(/-[0-9]+$/, "", $1); print $1 }' text | uniq)" sh
}

@test "each event has the name that its task had then, for short-lived tasks too" {
	ktrace record -e sys_enter_getpriority -F -- "$WORKLOADS/renamer" 400
	ktrace report --json >events
	equal "$(jq -s 'map(select(.comm == if .fields.which == 0 then "renamer" else "task-\(.fields.who)" end))
		| length' events)" 800
}

@test "a rare event among many has the same lines alone as in the whole report" {
	# shellcheck disable=SC2016 # for the inner shell
	ktrace record -F -e sys_enter_getppid -e sched_process_exec -- \
		sh -c 'for _ in 1 2 3 4 5; do "$0" 30000 10000000; done' "$WORKLOADS/paced" >/dev/null
	ktrace report -e sched_process_exec >alone
	equal "$(grep -c /paced alone)" 5
	diff alone <(ktrace report | grep -v sys_enter_getppid)
}

@test "names agree with the ones that sched_switch itself records" {
	ktrace record -e sched_switch -- sh -c 'for _ in 1 2 3; do ls /; sleep 0.1; done' >/dev/null
	equal "$(ktrace report --json | jq -c 'select(.pid != 0 and .comm != .fields.prev_comm)')" ""
}

@test "-e takes systems, names and globs; -v and -f narrow them" {
	ktrace record -F -e task -e 'sched:sched_process_e*' -v -e task_rename -- sh -c '/bin/true; :'
	equal "$(event_names)" "sched:sched_process_exec sched:sched_process_exit task:task_newtask"
	ktrace record -e 'sys_enter_getprio*' -e sys_enter_getpriority -f 'which == 1 && who > 15' -- "$WORKLOADS/renamer" 20
	equal "$(count_of)" 5
}

@test "the recorder leaves out its own system calls" {
	start_ktrace record -e raw_syscalls -e syscalls:sys_enter_readv --duration 1200ms
	wait "$KTRACE"
	equal "$(ktrace report | grep -c ' ktrace-[0-9]')" 0
	equal "$(ktrace info --json | jq -r .ended_by)" duration
}

@test "-T and --user-stack add stacks, with kernel names" {
	ktrace record -T --user-stack -F -e sched_switch -- sleep 0.1
	contains "$(ktrace report)" "=> do_nanosleep"
	contains "$(event_names)" ftrace:user_stack
	# All of kallsyms would take a megabyte.
	between "$(stat -c %s trace.ktr)" 1 20000
}

@test "--cpu and -M choose CPUs" {
	ktrace record --cpu 1 -e sched_switch -- "$WORKLOADS/pingpong" 50 4
	equal "$(ktrace info --json | jq -c '[.cpus[].events > 0]')" "[false,true]"
	ktrace record -M 1 -e sched_switch -- "$WORKLOADS/pingpong" 50 4
	equal "$(ktrace info --json | jq -c '[.cpus[].events > 0]')" "[true,false]"
}

@test "a CPU that comes online during the run is recorded under its own number" {
	echo 0 >/sys/devices/system/cpu/cpu1/online
	start_ktrace record -e sys_enter_getpriority || { echo 1 >/sys/devices/system/cpu/cpu1/online && false; }
	echo 1 >/sys/devices/system/cpu/cpu1/online
	taskset -c 1 "$WORKLOADS/renamer" 30
	stop_ktrace
	equal "$(count_of --cpu 1 -F 'which == 1')" 30
}

@test "SIGINT, SIGTERM and SIGHUP each end it with a whole file" {
	for signal in INT TERM HUP; do
		start_ktrace record -e sys_enter_getpriority
		"$WORKLOADS/renamer" 3
		stop_ktrace $signal
		equal "$(count_of -F 'which == 1')" 3
	done
}

@test "other clocks work, and wall time is right with each" {
	for clock in mono boot local; do
		before=$(date +%s%N)
		ktrace record -C $clock -F -e sched_process_exit -- true
		wall=$(ktrace report --time wall --format csv | awk -F, 'NR == 2 { print $2 }')
		between "$wall" "$before" "$(date +%s%N)"
	done
	ktrace record -C counter -F -e sched_process_exit -- true
	run -1 ktrace report --time wall
	contains "$output" "does not count time"
}

@test "-o - pipes into report, with the command's output kept out" {
	ktrace record -o - -F -e sys_enter_getpriority -- sh -c "echo hello; $WORKLOADS/renamer 5" 2>errors |
		ktrace report - >text
	equal "$(grep -c getpriority text)" 10
	contains "$(cat errors)" hello
}

@test "a terminal gets a progress line" {
	script -qec 'ktrace record -e sched_switch --duration 600ms' /dev/null >screen
	grep -qE '[0-9.]+ s  [0-9,]+ events  [0-9,]+/s  [0-9.]+ K?B  0 lost' screen
}

@test "list and check tell what the kernel has" {
	equal "$(ktrace list 'sched:*')" "$(grep ^sched: "$TRACEFS/available_events" | LC_ALL=C sort)"
	contains "$(ktrace list sched:sched_switch)" next_prio
	equal "$(ktrace list -t | xargs)" "$(xargs -n 1 <"$TRACEFS/available_tracers" | LC_ALL=C sort | xargs)"
	contains "$(ktrace list -f 'vfs_rea?')" vfs_read
	ktrace check --json | jq -r '.features[] | "\(.feature) \(.present) \(.needs)"' >features
	for pair in irqsoff:IRQSOFF_TRACER wakeup:SCHED_TRACER hist:HIST_TRIGGERS fprobes:FPROBE_EVENTS; do
		expected="${pair%:*} false CONFIG_${pair#*:}"
		! grep -q "^CONFIG_${pair#*:}=y" /kernel/config || expected="${pair%:*} true null"
		equal "$(grep "^${pair%:*} " features)" "$expected"
	done
}

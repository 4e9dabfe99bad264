#!/usr/bin/env bats
# The kernel's latency tracers, against sections of known length.
load helpers

setup_file() {
	CLOCK=$(sed 's/.*\[\(.*\)\].*/\1/' "$TRACEFS/trace_clock")
	export CLOCK
}

teardown() {
	kill -KILL "${KTRACE:-}" "${BUSY:-}" 2>/dev/null || true
	[ ! -d "$TRACEFS/instances/theirs" ] || rmdir "$TRACEFS/instances/theirs"
	[ ! -d /sys/module/preemptirq_delay_test ] || /boot/busybox rmmod preemptirq_delay_test
	echo 0 >"$TRACEFS/events/sched/sched_process_exec/enable"
	echo 0 >"$TRACEFS/tracing_thresh"
	echo 1 >"$TRACEFS/tracing_on"
	echo "$CLOCK" >"$TRACEFS/trace_clock"
}

needs() {
	grep -qw "$1" "$TRACEFS/available_tracers" || skip "this kernel has no $1 tracer"
}

# hold MODE MS...: the test module keeps interrupts or preemption off on CPU 0 for each time.
hold() {
	local ms
	for ms in "${@:2}"; do
		/boot/busybox insmod /kernel/modules/preemptirq_delay_test.ko \
			test_mode="$1" delay="${ms}000" cpu_affinity=0
		# Its addresses have names only while it is loaded.
		sleep 1
		/boot/busybox rmmod preemptirq_delay_test
	done
}

# held FILE MS...: the module's sections are these, in this order. Emulation only lengthens one.
# On a slow machine the module can be gone before its names are read.
held() {
	local -a found
	mapfile -t found < <(jq '[.tracer_worst[] | select(.began | test("preemptirq_delay_test|^0x"))] |
		sort_by(.ts)[].ns / 1e6 | round' "$1")
	equal ${#found[@]} $(($# - 1))
	for ((i = 0; i < ${#found[@]}; i++)); do
		between "${found[i]}" "${@:i+2:1}" $((${@:i+2:1} + 400))
	done
}

card() {
	jq -c "[.tracer_worst[] | select(.began | test(\"preemptirq_delay_test\"))][0] | $2" "$1"
}

@test "irqsoff: a long section does not hide the later ones, whatever the top level is set to" {
	needs irqsoff
	echo counter >"$TRACEFS/trace_clock"
	echo 0 >"$TRACEFS/tracing_on"
	echo 500000 >"$TRACEFS/tracing_thresh"
	before=$(tracing_state)
	start_ktrace record -p irqsoff
	from=$(date +%s%N)
	hold irq 200 50 100
	to=$(date +%s%N)
	stop_ktrace
	state_is "$before"

	ktrace latency irqsoff --top 20 --json -i trace.ktr >out.json
	held out.json 200 50 100
	equal "$(card out.json '[.comm, .cpu, (.began, .ended, .stack[0] | sub("\\+.*"; ""))]')" \
		'["irq_test",0,"execute_preemptirqtest","execute_preemptirqtest","preemptirq_delay_run"]'
	between "$(card out.json '.wall_ns / 1e6 | floor')" $((from / 1000000)) $((to / 1000000))
}

@test "preemptoff: every section above the threshold, with the other CPU busy" {
	needs preemptoff
	taskset -c 1 sh -c 'while :; do read -r _ </proc/uptime; done' 3>&- &
	BUSY=$!
	start_ktrace record -p preemptoff -b 16M
	hold preempt 200 50 100
	hold irq 60
	stop_ktrace
	kill "$BUSY"
	ktrace latency preemptoff --threshold 40ms --json -i trace.ktr >out.json
	held out.json 200 50 100
}

@test "preemptirqsoff: the calls that took the time, and every line" {
	needs preemptirqsoff
	load_module preemptirq_delay_test test_mode=irq delay=20000 cpu_affinity=0
	ktrace record -q -p preemptirqsoff -O function-trace --cpu 0 -- \
		/boot/busybox sh -c 'echo >/sys/kernel/preemptirq_delay_test/trigger'
	ktrace latency preemptirqsoff --functions --verbose --threshold 19ms --json -i trace.ktr >out.json
	equal "$(card out.json '.calls[0] | [.function, .caller]')" '["kthread_should_stop","execute_preemptirqtest"]'
	equal "$(card out.json '(.lines | length) - .calls[0].calls')" 2
}

@test "wakeup_rt: the wait behind a task of higher priority, with the waker's stack" {
	needs wakeup_rt
	before=$(tracing_state)
	# On PREEMPT_RT the kernel's tracer itself misses this wait about one time in ten.
	for _ in 1 2 3 4 5; do
		ktrace latency wakeup_rt --threshold 100ms --json -q -o saved.ktr -F -- "$WORKLOADS/outranked" 200 >out.json
		[[ $KTRACE_GUEST == *-rt && $(jq -c .tracer_worst out.json) == '[]' ]] || break
	done
	equal "$(ktrace latency wakeup_rt --threshold 100ms --json -i saved.ktr | jq -c .tracer_worst)" \
		"$(jq -c .tracer_worst out.json)"
	equal "$(jq -c '.tracer_worst[0] | [.comm, .cpu, .prio, .ran_before.comm, .woken_by.cpu]' out.json)" \
		'["waiter",0,89,"spinner",1]'
	between "$(jq '.tracer_worst[0].ns / 1e6 | round' out.json)" 200 2000
	contains "$(jq -c '.tracer_worst[0].woken_by.stack' out.json)" pipe_write
	equal "$(jq -c '.tracer_worst | map(.comm) - ["waiter", "spinner", "outranked"]' out.json)" '[]'
	state_is "$before"
}

@test "a tracer that is in use is left alone, and its holder is named" {
	needs wakeup
	tracer=wakeup_dl
	! grep -qw irqsoff "$TRACEFS/available_tracers" || tracer=irqsoff
	mkdir "$TRACEFS/instances/theirs"
	echo 0 >"$TRACEFS/instances/theirs/options/function-trace"
	echo $tracer >"$TRACEFS/instances/theirs/current_tracer"
	before=$(tracing_state)
	run -1 ktrace record -p $tracer true
	contains "$output" "the instance theirs runs the $tracer tracer"
	run -0 --separate-stderr ktrace latency $tracer --json -- true
	# shellcheck disable=SC2154
	contains "$stderr" "measuring from events alone"
	equal "$(jq -c .sources <<<"$output")" '["events"]'
	state_is "$before"
}

@test "a top level that is in use is not changed" {
	needs irqsoff
	echo 0 >"$TRACEFS/tracing_on"
	echo 1 >"$TRACEFS/events/sched/sched_process_exec/enable"
	before=$(tracing_state)
	run -1 ktrace record -p irqsoff true
	contains "$output" "tracing_on is 0, and "
	contains "$output" "has events enabled"
	state_is "$before"
}

@test "lost records and a change at the top level are told" {
	needs irqsoff
	start_ktrace record -p irqsoff -b 8
	kill -STOP "$KTRACE"
	ls /proc >/dev/null
	kill -CONT "$KTRACE"
	echo 0 >"$TRACEFS/tracing_on"
	sleep 0.5
	echo 1 >"$TRACEFS/tracing_on"
	stop_ktrace
	notes=$(ktrace latency irqsoff --json -i trace.ktr | jq -r '.tracer_notes[]')
	contains "$notes" "of the tracer's records were lost"
	contains "$notes" "changed the top level"
}

@test "after kill -9 the tracer is free and the top level as it was" {
	needs wakeup
	echo 7 >"$TRACEFS/tracing_thresh"
	before=$(tracing_state)
	start_ktrace record -p wakeup
	equal "$(cat "$TRACEFS/tracing_thresh" "$(ktrace_instance)-latency/current_tracer")" $'0\nwakeup'
	kill -KILL "$KTRACE"
	eventually state_is "$before"
}

@test "record keeps only the sections of the tasks that it was given" {
	needs wakeup_rt
	ktrace record -q -p wakeup_rt -F -- "$WORKLOADS/outranked" 50
	contains "$(ktrace report -e ktrace:section)" waiter
	ktrace record -q -p wakeup_rt -P 1 -- "$WORKLOADS/outranked" 50
	equal "$(ktrace report | grep -c waiter)" 0
}

@test "record keeps the sections of tasks that have gone before it reads them" {
	needs wakeup_rt
	# The kernel takes a task off its pid list some time after it has been reaped.
	# shellcheck disable=SC2016 # the traced shell's own variables
	ktrace record -q -p wakeup_rt -F -- sh -c '
		kill -STOP $PPID; "$WORKLOADS/outranked" 50; sleep 1; kill -CONT $PPID'
	contains "$(ktrace report -e ktrace:section)" waiter
}

@test "sections of tasks whose forks were lost are told as missing" {
	needs wakeup_rt
	mkfifo go
	# shellcheck disable=SC2016 # the traced shell's own variables
	sh -c 'read -r _ <go; "$WORKLOADS/outranked" 50; taskset -c 1 "$WORKLOADS/renamer" 300' 3>&- &
	BUSY=$!
	start_ktrace record -p wakeup_rt -P "$BUSY"
	kill -STOP "$KTRACE"
	echo 8 >"$(ktrace_instance)-names/buffer_size_kb"
	echo >go
	wait "$BUSY"
	sleep 1
	kill -CONT "$KTRACE"
	wait "$KTRACE"
	contains "$(ktrace latency wakeup_rt --json -i trace.ktr | jq -r '.tracer_notes[]')" \
		'fell behind the forks'
}

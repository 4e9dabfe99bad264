#!/usr/bin/env bats
# tracer-irqsoff.ktr: the kernel's test module held interrupts off on CPU 0 for 200, 50 and 100 ms.
# tracer-wakeup.ktr: the workload "outranked" kept a task waiting for 200 ms.
load ../helpers

IRQSOFF=$FIXTURES/tracer-irqsoff.ktr
WAKEUP=$FIXTURES/tracer-wakeup.ktr

# cards FILTER ARGS...
cards() {
	ktrace latency "${@:2}" --json | jq -c ".tracer_worst | $1"
}

@test "the worst sections come first, as short cards" {
	equal "$(cards 'map(.ns / 5e7 | floor)' irqsoff --top 3 -i "$IRQSOFF")" '[4,2,1]'
	run -0 ktrace latency irqsoff -i "$IRQSOFF"
	[[ ${lines[1]} == " 1. 200 ms  irq_test-"*" on CPU 0, at "* ]]
	equal "${lines[2]}" "    began at   execute_preemptirqtest+0x55 [preemptirq_delay_test]"
	between ${#lines[@]} 20 60
}

@test "a threshold, a task and a CPU narrow the cards" {
	equal "$(cards length irqsoff --threshold 90ms -i "$IRQSOFF")" 2
	pid=$(cards '.[2].pid' irqsoff -i "$IRQSOFF")
	equal "$(cards '[(map(.pid) | unique), (.[0].ns / 5e7 | floor)]' irqsoff -p "$pid" -i "$IRQSOFF")" "[[$pid],1]"
	equal "$(cards 'map(.cpu)' irqsoff --cpu 1 -i "$IRQSOFF")" '[1,1,1,1,1]'
}

@test "a file says what its recording did not keep" {
	run -0 ktrace latency irqsoff --top 100 --functions -i "$IRQSOFF"
	contains "$output" "kept the 20 longest sections of each CPU"
	contains "$output" "made without --functions"
}

@test "rows come with the tracer's notes" {
	for format in csv jsonl; do
		ktrace latency irqsoff --top 100 --format $format -i "$IRQSOFF" 2>notes >rows
		contains "$(cat notes)" "kept the 20 longest sections of each CPU"
	done
}

@test "what needs every section is refused where only the worst were kept" {
	for option in '--interval 1s' '--by cpu' '--format svg'; do
		# shellcheck disable=SC2086
		run -1 ktrace latency irqsoff $option -i "$IRQSOFF"
		[[ ${lines[0]} == "ktrace: ${option%% *}"*" needs more than a tracer's worst sections"* ]]
	done
}

@test "a wake-up names the waker and the task that was in the way" {
	equal "$(cards '.[0] | [.comm, .woken_by.comm, .ran_before.comm, (.lines | map(.event))]' \
		wakeup_rt --verbose -i "$WAKEUP")" '["waiter","outranked","spinner",["wakeup","switch"]]'
}

@test "one tracer's sections are not taken for another's" {
	run -1 ktrace latency preemptoff -i "$IRQSOFF"
	contains "$output" "ktrace record"
}

@test "report shows the sections on the timeline" {
	contains "$(ktrace report "$IRQSOFF" | grep irq_test)" " irqsoff for 200"
}

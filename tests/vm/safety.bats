#!/usr/bin/env bats
# Mistakes are refused, and the machine is left as it was found.
load helpers

# refused STATUS MESSAGE ARGS...
refused() {
	echo precious >trace.ktr
	run "-$1" ktrace record "${@:3}"
	contains "$output" "$2"
	equal "$(cat trace.ktr)" precious
	[ ! -e trace.ktr.old ]
}

@test "mistakes are named before anything is traced or overwritten" {
	before=$(tracing_state)
	refused 1 "did you mean sched:sched_switch" -e sched:sched_swich true
	refused 1 "there is no process 999999" -p 999999 -e sched_switch
	refused 1 "no process is named 'nobody-home'" --comm nobody-home -e sched_switch
	refused 1 "there is no cgroup /absent" --cgroup /absent -e sched_switch
	refused 1 "there is no CPU 77" --cpu 77 -e sched_switch true
	refused 2 "no such clock" -C sundial -e sched_switch true
	refused 1 "no such command" -e sched_switch -- no-such-program
	refused 1 "free memory" -b 10G -e sched_switch true
	refused 1 "cannot write /absent/x.ktr" -o /absent/x.ktr -e sched_switch true
	refused 1 "Field not found" -e sched_switch -f 'prev_pid > 1 && colour == 2' true
	equal "${lines[1]}" "  prev_pid > 1 && colour == 2"
	[[ ${lines[2]} =~ ^\ {18,25}\^$ ]]
	state_is "$before"
}

@test "-f after --trigger is refused, rather than given to the event before" {
	run -2 ktrace record -e sys_exit_read --trigger sys_exit_fsync -f 'ret < 0' true
	contains "$output" "write 'EVENT if FILTER'"
}

@test "an event or a tracer that the kernel lacks comes with its config option" {
	! grep -q IRQSOFF_TRACER=y /kernel/config || skip "this kernel has them all"
	refused 1 CONFIG_PREEMPTIRQ_TRACEPOINTS -e preemptirq:irq_disable true
	refused 1 CONFIG_IRQSOFF_TRACER -p irqsoff true
}

@test "another user's settings, probe, instance and events are untouched" {
	echo 'p:theirs/probe vfs_read' >>"$TRACEFS/kprobe_events"
	echo 'next_pid == 1' >"$TRACEFS/events/sched/sched_switch/filter"
	echo 1 >"$TRACEFS/events/sched/sched_process_exec/enable"
	mkdir "$TRACEFS/instances/theirs"
	echo precious >"$TRACEFS/trace_marker"
	before=$(tracing_state)
	start_ktrace record -e sched -e '*:*ro*e'
	ktrace clean
	stop_ktrace
	after=$(tracing_state)
	kept=$(grep -c precious "$TRACEFS/trace")
	run -1 ktrace record -B theirs -e sched_switch true
	rmdir "$TRACEFS/instances/theirs"
	echo 0 >"$TRACEFS/events/sched/sched_process_exec/enable"
	echo 0 >"$TRACEFS/events/sched/sched_switch/filter"
	echo '-:theirs/probe' >>"$TRACEFS/kprobe_events"
	equal "$after" "$before"
	equal "$kept" 1
	contains "$output" "exists already"
}

@test "two recorders at once each get every event" {
	start_ktrace record -o outer.ktr -e sys_enter_getpriority -f 'which == 1'
	run -1 ktrace record -o outer.ktr -e sched_switch true
	contains "$output" "another ktrace is writing"
	ktrace record -o inner.ktr -e sys_enter_getpriority -f 'which == 1' -- "$WORKLOADS/renamer" 50
	stop_ktrace
	equal "$(ktrace info --json outer.ktr | jq .events) $(ktrace info --json inner.ktr | jq .events)" "50 50"
}

@test "after kill -9 the kernel is put back, and the file reads up to its last second" {
	before=$(tracing_state)
	start_ktrace record -e sys_enter_getpriority -f 'which == 1'
	"$WORKLOADS/renamer" 25
	sleep 1
	guardian=$(pgrep -P "$KTRACE")
	# The name would match 'pkill ktrace'.
	[[ $(<"/proc/$guardian/comm") != *ktrace* ]]
	kill -KILL "$KTRACE"
	eventually state_is "$before"
	eventually has_ended "$guardian"
	run -1 ktrace report
	equal "$(grep -c 'task-' <<<"$output")" 25
	contains "$output" "cut short"
}

@test "if the guardian dies too, tracing stops, and clean or the next run removes the rest" {
	before=$(tracing_state)
	for cleaner in "clean" "record -e sched_switch true"; do
		start_ktrace record -e sched_switch
		instance=$(ktrace_instance)
		pkill -KILL -P "$KTRACE"
		kill -KILL "$KTRACE"
		eventually grep -q 0 "$instance/tracing_on"
		wait "$KTRACE" || true
		# shellcheck disable=SC2086 # several words
		run -0 ktrace $cleaner
		contains "$output" "${instance##*/}"
		state_is "$before"
	done
}

@test "the old file becomes .old, and the new one is private to the sudo user" {
	echo old >trace.ktr
	SUDO_UID=1000 SUDO_GID=1000 ktrace record -e sched_switch true
	equal "$(cat trace.ktr.old)" old
	equal "$(stat -c '%a %u' trace.ktr)" "600 1000"
}

@test "a full disk keeps the old file, and one that fills stops the run with a readable file" {
	mkdir small
	mount -t tmpfs -o size=1m tmpfs small
	echo precious >small/t.ktr
	head -c 2M /dev/zero >small/filler || true
	run -1 ktrace record -o small/t.ktr -e sched_switch true
	contains "$output" "disk is full"
	equal "$(cat small/t.ktr)" precious
	rm small/filler
	run -1 ktrace record -o small/t.ktr -e sched_switch -- sh -c 'head -c 900k /dev/zero >small/filler; exec sleep 20'
	contains "$output" "disk is nearly full"
	ktrace info small/t.ktr
	umount small
}

@test "SIGKILL at seeded moments leaves the machine as it was, and a file that reads" {
	run -0 "$CHECKOUT/tests/vm/kill-campaign" 7 2 function_graph stop
	equal "$(grep -c '^ok|' <<<"$output")" 4
}

@test "a function that never runs is told of" {
	run -0 ktrace record -p function -l kernel_restart --kprobe kernel_halt true
	contains "$output" "can be listed and yet never run"
	contains "$output" "it was not called"
}

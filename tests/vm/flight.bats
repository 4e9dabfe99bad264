#!/usr/bin/env bats
# Recorders that keep their events in the kernel, markers, and the size limit.
load helpers
load counting

markers_in() {
	ktrace report "$1" | awk '$4 == "print:" { print $6 }' | xargs
}

@test "extract gives each event once while the recorder runs on, and stop keeps the rest" {
	before=$(tracing_state)
	ktrace start -e sys_enter_getpriority -f 'which == 1' --kprobe 'do_exit code=%di'
	run -1 pgrep '^ktrace'
	run -1 ktrace start -e sched_switch
	contains "$output" "runs already"
	ktrace clean
	"$WORKLOADS/renamer" 3
	ktrace mark one
	run -0 ktrace extract -o a.ktr
	contains "$output" "every CPU is complete"
	run -1 ktrace stop -o /absent/x.ktr
	ktrace mark two
	ktrace extract -o b.ktr
	ktrace mark three
	ktrace stop
	state_is "$before"
	ktrace extract -o c.dat
	equal "$(markers_in a.ktr) $(markers_in b.ktr) $(markers_in c.dat)" "one two three"
	equal "$(ktrace report -e sys_enter_getpriority -e kprobe:do_exit a.ktr | grep -c 'task-[123]')" 6
	run -1 ktrace extract
	run -1 ktrace mark nowhere
}

@test "each extract counts what was overwritten since the one before" {
	before=$(tracing_state)
	ktrace start -B small -b 8 -e ftrace:print
	for count in 900 2000; do
		KTRACE_MARKER=$TRACEFS/instances/small/trace_marker "$WORKLOADS/numbered" $count 46 $count
		run -0 ktrace extract -B small
		contains "$output" "had been overwritten"
		equal "$(ktrace info --json | jq -c '[.cpus[] | .events + .lost]')" "[$count,$count]"
	done
	ktrace clean --all
	state_is "$before"
}

@test "events that a failed extract took are counted by the next, with those overwritten before" {
	afterwards 'ktrace clean --all'
	ktrace start -B small -b 8 -e ftrace:print
	write() { KTRACE_MARKER=$TRACEFS/instances/small/trace_marker "$WORKLOADS/numbered" "$1" 46 "$1"; }
	write 900
	# Room for the file's start, and none for its events.
	ktrace extract -B small -o first.ktr
	start=$(LC_ALL=C grep -obaP '\xc7KTF' first.ktr | head -n 1 | cut -d : -f 1)
	write 700
	run -1 prlimit --fsize=$((start + 100)) ktrace extract -B small -o cut.ktr
	write 5
	run -0 ktrace extract -B small
	contains "$output" "they count as lost"
	totals_are 705
	write 3
	ktrace stop -B small -o trace.ktr
	equal "$(ktrace info --json | jq -c '[.events, .lost]')" '[6,0]'
}

@test "a trigger that fires three times gives three files, each with the events before it" {
	cat >job <<-'END'
		for n in 1 2 3; do
			echo "before-$n" >"$KTRACE_MARKER"
			"$WORKLOADS/renamer" 2
			until [ -s "trace.$n.ktr" ] && grep -q 1 "${KTRACE_MARKER%/*}/tracing_on"; do sleep 0.05; done
		done
	END
	ktrace record --trigger 'sys_enter_getpriority if which == 1 && who == 1' -- sh job
	equal "$(echo trace.*)" "trace.1.ktr trace.2.ktr trace.3.ktr"
	for n in 1 2 3; do
		equal "$(markers_in trace.$n.ktr)" "before-$n"
		contains "$(ktrace report trace.$n.ktr | tail -n 1)" task-1
	done
}

@test "--flight saves at SIGUSR1 and at the end, and keeps at most --keep files" {
	start_ktrace record --flight --keep 2 -e ftrace:print
	for n in 1 2; do
		ktrace mark "m$n"
		kill -USR1 "$KTRACE"
		eventually grep -q "trace.$n.ktr" ktrace.err
	done
	ktrace mark m3
	stop_ktrace
	equal "$(echo trace.*)" "trace.2.ktr trace.3.ktr"
	equal "$(markers_in trace.2.ktr) $(markers_in trace.3.ktr)" "m2 m3"
}

@test "a later file of --flight has the names of tasks that ended just after the one before" {
	start_ktrace record --flight -e sys_enter_getpriority
	for n in 1 2; do
		taskset -c 0 "$WORKLOADS/renamer" $((n == 1 ? 1 : 70))
		sleep $((n - 1))
		kill -USR1 "$KTRACE"
		eventually grep -q "trace.$n.ktr" ktrace.err
	done
	stop_ktrace
	equal "$(rightly_named trace.2.ktr)" 70
}

@test "--max-size ends a recording with a whole file" {
	ktrace record --max-size 8k -e sched_switch -- "$WORKLOADS/pingpong" 30000 1
	pkill pingpong || true
	equal "$(ktrace info --json | jq -r .ended_by)" "size limit"
}

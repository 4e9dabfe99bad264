#!/usr/bin/env bats
# Other programs use tracefs before, during and after a run.
load helpers

GRAPH=(-p function_graph -l "__x64_sys_getpriority" -g "__x64_sys_getpriority")

borrows_top_level() {
	[[ $KTRACE_GUEST == 5.10 || $KTRACE_GUEST == 6.1* ]]
}

# hold FILE: keeps it open in process $HOLDER.
hold() {
	# shellcheck disable=SC2217
	sleep 200 <"$1" 3>&- &
	HOLDER=$!
	eventually grep -qx sleep "/proc/$HOLDER/comm"
}

@test "another user's trace keeps its task names" {
	theirs=$TRACEFS/instances/theirs
	mkdir "$theirs"
	afterwards "rmdir $theirs"
	echo 1 >"$theirs/events/syscalls/sys_enter_getpriority/enable"
	run -0 ktrace record -e sched_switch -O norecord-cmd true
	contains "$output" "left as it is"
	: >"$theirs/trace"
	bash -c 'echo newcomer >/proc/$$/comm; ulimit -e >/dev/null; exec nice sleep 0.1'
	equal "$(grep -c '<\.\.\.>' "$theirs/trace")" 0
	grep -q 'sleep-.*getpriority\|nice-.*getpriority' "$theirs/trace"
}

@test "a reader of the top level is no obstacle, and one of the run's instance is named and waited for" {
	before=$(tracing_state)
	hold "$TRACEFS/trace_pipe"
	start_ktrace record -e sys_enter_getpriority -f 'which == 1' --kprobe kernel_halt
	hold "$(ktrace_instance)/trace_pipe"
	"$WORKLOADS/renamer" 5
	stop_ktrace
	contains "$(cat ktrace.err)" "sleep (pid $HOLDER) has its trace_pipe open"
	equal "$(ktrace info --json | jq .events)" 5
	kill "$HOLDER"
	eventually state_is "$before"
}

@test "a graph tracer that a reader keeps from ending stays off, and keeps its filters" {
	before=$(tracing_state)
	start_ktrace record "${GRAPH[@]}"
	folder=$(ktrace_instance)
	! borrows_top_level || folder=$TRACEFS
	hold "$folder/trace_pipe"
	stop_ktrace
	contains "$(cat ktrace.err)" "sleep (pid $HOLDER)"
	equal "$(cat "$folder"/{tracing_on,set_ftrace_filter} "$TRACEFS/set_graph_function" | xargs)" \
		"0 __x64_sys_getpriority __x64_sys_getpriority"
	kill "$HOLDER"
	eventually state_is "$before"
}

@test "what someone has set since a run died is not undone" {
	before=$(tracing_state)
	start_ktrace record "${GRAPH[@]}" --max-graph-depth 3
	pkill -KILL -P "$KTRACE"
	kill -KILL "$KTRACE"
	wait "$KTRACE" || true
	echo 7 >"$TRACEFS/max_graph_depth"
	ktrace clean
	depth=$(<"$TRACEFS/max_graph_depth")
	echo 0 >"$TRACEFS/max_graph_depth"
	equal "$depth" 7
	state_is "$before"
}

@test "two runs that change one tracer option leave it as it was, whichever ends first" {
	kernel=$(uname -r)
	[[ $kernel == 6.12.* ]] || skip "on $kernel an instance has no graph tracer, or has options of its own"
	before=$(tracing_state)
	for name in first second; do
		start_ktrace record -o $name.ktr -p function_graph -l vfs_write -O nofuncgraph-irqs
		runs+=("$KTRACE")
	done
	for run in "${runs[@]}"; do kill -INT "$run" && wait "$run"; done
	state_is "$before"
}

@test "a run straight after kill -9 finds nothing busy" {
	start_ktrace record "${GRAPH[@]}" -B mine
	kill -KILL "$KTRACE"
	wait "$KTRACE" || true
	ktrace record "${GRAPH[@]}" -B mine -F "$WORKLOADS/renamer" 2
	equal "$(ktrace graph __x64_sys_getpriority -i trace.ktr --json | jq .calls)" 4
}

@test "flight recorders hold call graphs, at a borrowed top level too" {
	calls() { ktrace graph __x64_sys_getpriority -i "$1" --json | jq .calls; }
	before=$(tracing_state)
	ktrace start "${GRAPH[@]}"
	"$WORKLOADS/renamer" 3
	ktrace extract -o first.ktr
	run -1 ktrace record "${GRAPH[@]}" true
	contains "$output" "another ktrace"
	"$WORKLOADS/renamer" 2
	ktrace stop -o second.ktr
	state_is "$before"
	ktrace record --flight "${GRAPH[@]}" -F "$WORKLOADS/renamer" 4
	state_is "$before"
	equal "$(calls first.ktr) $(calls second.ktr) $(calls trace.1.ktr)" "6 4 8"
}

@test "someone's snapshot survives, and none can take a run's events away" {
	[ -e "$TRACEFS/snapshot" ] || skip "this kernel has no snapshots"
	echo precious >"$TRACEFS/trace_marker"
	echo 1 >"$TRACEFS/snapshot"
	afterwards "echo 0 >$TRACEFS/snapshot"
	run ktrace record "${GRAPH[@]}" true
	if borrows_top_level; then contains "$status $output" "holds a snapshot"; else equal "$status" 0; fi
	grep -q precious "$TRACEFS/snapshot"
	run -2 ktrace record -e sched_switch -R snapshot true
	contains "$output" "use --trigger"
}

@test "a run that another program switches off does not pass for whole" {
	start_ktrace record -e sched_switch
	echo 0 >"$(ktrace_instance)/tracing_on"
	wait "$KTRACE" || status=$?
	equal "$status" 1
	contains "$(cat ktrace.err)" "something else wrote 0"
	ktrace start -B mine -e sched_switch
	echo 0 >"$TRACEFS/instances/mine/tracing_on"
	run -0 ktrace stop -B mine -o rest.ktr
	contains "$output" "events end early"
}

#!/usr/bin/env bats
# From the nobpf kernel and tests/workloads/caller.c:
#   graph.ktr       -g do_sys_openat2,hrtimer_nanosleep: sh, open 10 2, miss 3, sleep 3
#   graph-gaps.ktr  open 1000, into a buffer of 8 KB that nobody drained
#   function.ktr    -p function: open 10
load ../helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp "$FIXTURES/graph.ktr" trace.ktr
}

# trees JQ-FILTER [OPTION...]
trees() {
	ktrace graph -i trace.ktr --json "${@:2}" 2>/dev/null | jq -c "$1"
}

# The duration of each call of a function, as trace-cmd reads it from the kernel's records.
durations_by_trace_cmd() {
	local call back
	ktrace convert trace.ktr -o trace.dat 2>/dev/null
	trace-cmd report -R trace.dat | sed -n "s/.*funcgraph_exit: .*func=$1 .*calltime=\([^ ]*\) rettime=\([^ ]*\).*/\1 \2/p" |
		while read -r call back; do echo $((back - call)); done
}

@test "each call is a tree, with its task and return value" {
	run -0 --separate-stderr ktrace graph do_sys_open -i trace.ktr
	# shellcheck disable=SC2154
	equal "$stderr" 'ktrace: following do_sys_openat2, which does the work of do_sys_open on this kernel'
	equal "$(grep -c '^caller-' <<<"$output")" 23
	equal "$(grep -c '} /\* do_sys_openat2 = -2 \*/' <<<"$output")" 3
	equal "$(grep -c '() {' <<<"$output")" "$(grep -c '} /\*' <<<"$output")"
	equal "$(trees '[.trees[] | select(.comm == "caller").pid] | group_by(.) | map(length)' do_sys_open)" '[10,10,3]'
}

@test "durations and figures are those of the records, in a trace.dat too" {
	expected=$(durations_by_trace_cmd do_sys_openat2)
	equal "$(trees '.trees[].ns' do_sys_openat2)" "$expected"
	equal "$(trees '[.calls, .max_ns, .total_ns]' do_sys_openat2)" "$(jq -sc '[length, max, add]' <<<"$expected")"
	median=$(jq -s 'sort[12]' <<<"$expected")
	between "$(trees .p50_ns do_sys_openat2)" $((median * 99 / 100)) $((median * 101 / 100))
	equal "$(ktrace graph do_sys_openat2 -i trace.dat --json | jq '.trees[].ns')" "$expected"
}

@test "profile's figures are those of the records" {
	expected=$(durations_by_trace_cmd do_filp_open | jq -sc '[length, add, (add / length | floor), max]')
	for file in trace.ktr trace.dat; do
		equal "$(ktrace profile -i $file --json | jq -c '.functions[] | select(.function == "do_filp_open") |
			[.calls, .total_ns, .mean_ns, .max_ns]')" "$expected"
	done
	equal "$(ktrace profile -i trace.ktr --sort calls --format jsonl | jq -s 'map(.calls) | . == (sort | reverse)')" true
	equal "$(ktrace profile -i trace.ktr -g hrtimer_nanosleep --format csv | grep -c '^[0-9,]*\(do_filp_open\|do_nanosleep\)$')" 1
}

@test "sleep is marked where it happened, also below the last level" {
	equal "$(trees '[.trees[] | .asleep_ns / 1e7 | floor] | [.[0] >= 1, .[1] >= 2, .[2] >= 3]' hrtimer_nanosleep)" '[true,true,true]'
	equal "$(ktrace graph hrtimer_nanosleep -i trace.ktr | grep -c '} /\* schedule = .* asleep\]')" 3
	equal "$(ktrace graph hrtimer_nanosleep -i trace.ktr --depth 2 | grep -c 'do_nanosleep();.* asleep\]')" 3
}

@test "interrupts show only if asked for, and times add up either way" {
	equal "$(ktrace graph -i trace.ktr | grep -c 'irq_enter\|irq_exit\|_interrupt(')" 0
	between "$(ktrace graph -i trace.ktr --irqs | grep -c 'irq_enter_rcu.*\[interrupt\]')" 1 1000
	parts='([.. | .self_ns? // 0] | add)'
	equal "$(trees "[.trees[] | ($parts + .interrupt_ns) / .ns | . > 0.98 and . < 1.02] | unique" hrtimer_nanosleep)" '[true]'
	equal "$(trees "[.trees[] | $parts / .ns | . > 0.98 and . < 1.02] | unique" hrtimer_nanosleep --irqs)" '[true]'
}

@test "--top, --threshold, --depth, -p and --cpu choose among the calls" {
	all=$(trees .trees do_sys_openat2)
	equal "$(trees '[.calls, [.trees[].ns]]' do_sys_openat2 --top 4)" "$(jq -c '[25, (map(.ns) | sort | reverse[:4])]' <<<"$all")"
	equal "$(trees '[.trees[].ns]' do_sys_openat2 --threshold 1ms)" "$(jq -c 'map(.ns | select(. > 1e6))' <<<"$all")"
	equal "$(trees '[.trees[].children | length] | unique' do_sys_openat2 --depth 1)" '[0]'
	equal "$(trees .calls do_sys_openat2 -p "$(jq 'last.pid' <<<"$all")")" 3
	equal "$(trees .calls do_sys_openat2 --cpu 1)" "$(jq 'map(select(.cpu == 1)) | length' <<<"$all")"
}

@test "--summary merges the trees" {
	equal "$(trees '[.trees, (.merged[] | select(.depth == 1 and (.function | test("fd_install|put_unused"))).calls)]' \
		do_sys_openat2 --summary)" '[[],22,3]'
	run -0 ktrace graph do_sys_openat2 -i trace.ktr --summary
	contains "${lines[0]}" 'do_sys_openat2: 25 calls, p50 '
	contains "${lines[2]}" '100.0%'
}

@test "CSV has a row for each call, and JSON lines one for each tree" {
	calls=$(trees '[.trees[] | .. | .function? // empty] | length' hrtimer_nanosleep)
	equal "$(ktrace graph hrtimer_nanosleep -i trace.ktr --format csv | wc -l)" $((calls + 1))
	equal "$(ktrace graph hrtimer_nanosleep -i trace.ktr --format jsonl | jq -sc 'map(.function // .calls)')" \
		'["hrtimer_nanosleep","hrtimer_nanosleep","hrtimer_nanosleep",3]'
}

@test "a tree that a gap cuts is marked, and is in no figure" {
	cp "$FIXTURES/graph-gaps.ktr" trace.ktr
	equal "$(trees '[.cut, .lost, .calls - ([.trees[] | select(.cut | not)] | length)]' do_sys_openat2)" '[2,5752,0]'
	run -0 ktrace graph do_sys_openat2 -i trace.ktr
	equal "$(grep -c 'CUT: events were lost' <<<"$output")" 2
	run -0 ktrace profile -i trace.ktr
	contains "$output" '5,752 events were lost'
}

@test "the figures of several functions fit 100 columns" {
	run -0 --separate-stderr ktrace graph -i "$FIXTURES/graph-gaps.ktr" --summary
	between "$(wc -L <<<"$output")" 40 100
	contains "${lines[1]}" ' calls, p50 '
}

@test "no calls come with reasons, and no graphs with the line that records them" {
	run -0 ktrace graph do_filp_opne -i trace.ktr
	contains "$output" 'inlined'
	contains "$output" 'did you mean do_filp_open'
	run -1 ktrace graph vfs_read -i "$FIXTURES/function.ktr"
	contains "$output" 'ktrace record -p function_graph -g vfs_read'
	run -1 ktrace profile -i "$FIXTURES/hostile.ktr"
	contains "$output" 'ktrace record -p function_graph'
	run -2 ktrace graph -- true
}

@test "profile gives hits and callers from a function trace" {
	equal "$(ktrace profile -i "$FIXTURES/function.ktr" -l do_filp_open | tr -s ' ' | tail -n 1)" \
		' 11 do_filp_open do_sys_openat2 10, do_open_execat 1'
}

@test "report joins the leaves that trace-cmd joins, and -R keeps both records" {
	ktrace convert trace.ktr -o trace.dat
	equal "$(ktrace report | grep -c '();')" "$(trace-cmd report trace.dat | grep -c '();')"
	equal "$(ktrace report -R | grep -c funcgraph_)" "$(trace-cmd report -R trace.dat | grep -c funcgraph_)"
}

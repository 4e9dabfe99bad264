#!/usr/bin/env bats
# count-events.ktr holds 200 calls of the workload "counted", with stacks. count-tables.ktr holds
# what the kernel counted of 1,000 with: count sys_exit_pwrite64 --hist ret --sum ret.
load ../helpers

EVENTS=$FIXTURES/count-events.ktr
TABLES=$FIXTURES/count-tables.ktr

# answer FILTER ARGS...
answer() {
	ktrace count "${@:2}" --json | jq -c "$1"
}

@test "rows are sorted by their sum, and a filter applies" {
	equal "$(answer '[.count, .sum, .distinct, (.rows | map([.by_count, .count, .sum]))]' \
		sys_enter_pwrite64 --by count --sum count -f 'count < 50' --top 2 -i "$EVENTS")" \
		'[100,2450,50,[[49,2,98],[48,2,96]]]'
}

@test "a pattern gives a row for each event, and each event its own stack" {
	equal "$(answer '.rows | map([.event, .count, .stack[0]]) | sort' syscalls --by stack -i "$EVENTS")" \
		'[["syscalls:sys_enter_pwrite64",200,"ftrace_syscall_enter"],["syscalls:sys_exit_pwrite64",200,"ftrace_syscall_exit"]]'
}

@test "in a merge each host has its own CPUs, and each event still its stack" {
	equal "$(answer '.rows | map(select(.host == "guest#2") | [.cpu, .count])' sys_exit_pwrite64 --by cpu -i "$EVENTS" -i "$EVENTS")" \
		"$(answer '.rows | map([.cpu, .count])' sys_exit_pwrite64 --by cpu -i "$EVENTS")"
	equal "$(answer '.rows | map([.count, .stack[0]])' sys_exit_pwrite64 --by stack -i "$EVENTS" -i "$EVENTS")" \
		'[[400,"ftrace_syscall_exit"]]'
	equal "$(answer '.rows | map([.host, .count])' sys_exit_pwrite64 --by host -i "$TABLES" -i "$TABLES")" \
		'[["guest",1000],["guest#2",1000]]'
}

@test "-p picks tasks" {
	pid=$(answer '.rows[0].pid' sys_exit_pwrite64 --by pid -i "$EVENTS")
	equal "$(answer .count sys_exit_pwrite64 -p "$pid" -i "$EVENTS")" 200
	equal "$(answer .count sys_exit_pwrite64 -p 1 -i "$EVENTS")" 0
}

@test "intervals add up, and CSV has one heading" {
	run -0 ktrace count sys_exit_pwrite64 --interval 1ms --format csv -i "$EVENTS"
	equal "${lines[0]}" ts,count,share,event
	between ${#lines[@]} 3 100
	equal "$(awk -F, 'NR > 1 { all += $2; bad += $2 < 1 } END { print all, bad }' <<<"$output")" "200 0"
}

@test "the kernel's tables read as text" {
	run -0 ktrace count sys_exit_pwrite64 --hist ret --sum ret -i "$TABLES"
	equal "${lines[0]}" "sys_exit_pwrite64: 1,000 events, counted in the kernel"
	contains "${lines[2]}" 48,420
	[[ ${lines[3]} =~ negative\ +10\  ]]
	[[ ${lines[12]} =~ 65\ -\ 128\ +340\ +#{40}$ ]]
}

@test "the kernel's tables refuse what they were not counted by" {
	for option in '--by pid' '-f ret>1' '-p 1' '--cpu 0'; do
		# shellcheck disable=SC2086
		run -1 ktrace count sys_exit_pwrite64 $option -i "$TABLES"
		contains "$output" "cannot serve ${option%% *}"
	done
}

@test "a trace that lacks the events gives the line that records them" {
	run -1 ktrace count sched_switch --by stack -i "$EVENTS"
	contains "$output" "ktrace record -e 'sched_switch' --stack"
	run -1 ktrace count kprobe:vfs_read -i "$EVENTS"
	contains "$output" "ktrace record --kprobe 'vfs_read'"
	run -1 ktrace count sys_exit_pwrite64 --by user_stack -i "$EVENTS"
	contains "$output" "--user-stack"
}

@test "mistakes are refused" {
	run -2 ktrace count -i "$EVENTS"
	run -2 ktrace count a --by b,b -i "$EVENTS"
	run -2 ktrace count --kprobe vfs_read ls
	contains "$output" "put -- before a command"
	run -1 ktrace count sys_exit_pwrite64 --sum comm -i "$EVENTS"
	contains "$output" "has no number field 'comm'; it has __syscall_nr, ret"
}

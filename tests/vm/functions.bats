#!/usr/bin/env bats
load helpers

# What do_sys_openat2 calls to open a file.
OPENER=do_filp_open
[ "$KTRACE_GUEST" != newest ] || OPENER=do_file_open

# hits FUNC: in trace.ktr
hits() {
	ktrace report | grep -c " function: *$1 <-" || true
}

@test "the function tracer takes names, globs, modules and -n, beside events" {
	variant=$(grep -m1 -E '^[a-z_]+\.isra\.[0-9]+$' "$TRACEFS/available_filter_functions")
	modules=()
	[ "$KTRACE_GUEST" = nobpf ] || modules=(-l :mod:9p)
	before=$(tracing_state)
	run -0 ktrace record -p function -l do_sys_openat2 -l 'do_fil?_ope*,path_open*' -n path_openat \
		-l "${variant%%.*}" "${modules[@]}" -e sys_enter_openat -F "$WORKLOADS/caller" open 50 2
	equal "$(tracing_state)" "$before"
	contains "$output" "the compiler's $variant"
	# The exec opens the program.
	equal "$(hits do_sys_openat2) $(hits "$OPENER") $(hits path_openat)" '100 101 0'
	equal "$(ktrace report | grep -c sys_enter_openat)" 100
	equal "$(ktrace report | grep -c ' function: .*0x')" 0
	# The program itself comes from a 9p share.
	[ "$KTRACE_GUEST" = nobpf ] || between "$(hits 'v9fs_[a-z_]*')" 1 10000
	equal "$(ktrace profile -i trace.ktr -l "$OPENER" --json |
		jq -c '.functions[] | [.hits, .callers[0]]')" \
		'[101,{"function":"do_sys_openat2","hits":100}]'
	between "$(stat -c %s trace.ktr)" 100 20000
}

@test "a name that matches nothing is refused with near names" {
	before=$(tracing_state)
	run -1 ktrace record -p function -l vfs_write -l vfs_raed true
	contains "$output" "no function 'vfs_raed' to trace; did you mean vfs_read"
	equal "$(tracing_state)" "$before"
	[ ! -e trace.ktr ]
}

@test "graph tells how to give a command that it took for a function" {
	run -1 ktrace graph do_sys_open cat /etc/passwd
	contains "$output" "no function 'cat'"
	contains "$output" "put -- before it"
	run -1 ktrace graph vfs_raed
	[[ $output != *"put --"* ]]
}

@test "stacks need a filter, and no other user of the function tracer gets them" {
	run -2 ktrace record -p function --func-stack true
	contains "$output" freeze
	run -2 ktrace record -p function -O func_stack_trace true
	run -1 ktrace record -p function --func-stack -l '*' true
	contains "$output" freeze
	WAIT=1 "$WORKLOADS/caller" open 7 3>&- &
	caller=$!
	eventually grep -q 'T (stopped)' "/proc/$caller/status"
	start_ktrace record -p function -l "$OPENER" --func-stack -p "$caller"
	equal "$(cat "$TRACEFS/options/func_stack_trace")" 0
	kill -CONT "$caller"
	wait "$KTRACE"
	equal "$(hits "$OPENER")" 7
	equal "$(ktrace report | grep -c '^=> do_sys_openat2')" 7
	run -0 ktrace record -q -p function -l "$OPENER" -O func_stack_trace -F cat "$TRACEFS/options/func_stack_trace"
	equal "$output" 0
	contains "$(ktrace report)" '=> do_sys_openat2'
}

@test "hidden addresses are said and shown as numbers, and the recorder leaves itself out" {
	old=$(cat /proc/sys/kernel/kptr_restrict)
	echo 2 >/proc/sys/kernel/kptr_restrict
	run ktrace graph vfs_read -- true
	refusal=$output
	run ktrace record -p function -l vfs_read,vfs_write -- dd if=/dev/zero of=/dev/null count=9
	echo "$old" >/proc/sys/kernel/kptr_restrict
	contains "$refusal" kptr_restrict
	equal "$status" 0
	contains "$output" kptr_restrict
	between "$(hits '0x[0-9a-f]*')" 18 1000
	equal "$(hits '[a-z_]*')" 0
	# The command is named ktrace too, until its exec.
	equal "$(ktrace report --format jsonl | jq -s '(map(select(.comm == "dd").pid) | first) as $dd |
		map(select(.pid != $dd and (.comm | startswith("ktrace")))) | length')" 0
}

@test "profile counts the calls of a live command" {
	ktrace profile --json -g do_sys_open -l "do_sys_open,$OPENER" -F "$WORKLOADS/caller" open 25 2 >out
	equal "$(jq -c '.functions | sort_by(.function) | map(.calls),
		[.[0].total_ns + .[1].self_ns == .[1].total_ns]' out)" \
		$'[50,50]\n[true]'
}

#!/usr/bin/env bats
# Names for user stacks and uprobe addresses, read after the processes and their files have gone.
# shellcheck disable=SC2016 # for the inner shell
load helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp "$WORKLOADS"/probed{,-fixed,-first.so,-other.so,-stripped} .
	randomize_addresses
}

# The callers of middle(), from each user stack in turn.
callers() {
	ktrace report --format jsonl "$@" |
		jq -r '.fields.caller_sym // empty | .[1:] | map(. // "?") | .[:3] | join("<")' | xargs
}

CALLS='middle<call_all<main middle<in_thread<start_thread middle<leave<in_child'

# The C library has no frame pointers, and may have no name for its start_thread.
known_callers() {
	callers "$@" | sed 's/in_thread<[^ ]*/in_thread<start_thread/g'
}

@test "stacks of threads, forks, execs and replaced libraries have names, in any copy of the trace" {
	ktrace record -q -o - --user-stack -e sys_enter_getpriority -F -- sh -c \
		'./probed call 1; ./probed load ./probed-first.so ./probed-other.so; exec ./probed-fixed call 1' \
		>trace.ktr
	rm probed*
	expected="$CALLS middle<first<plugin_run middle<other<plugin_run $CALLS"
	equal "$(known_callers)" "$expected"
	equal "$(ktrace convert trace.ktr -o - --format ktr | known_callers -)" "$expected"
	text=$(ktrace report)
	[[ $text =~ '=> getpriority+0x'[0-9a-f]+' [libc.so.6]' ]]
	[[ $text =~ '=> other+0x'[0-9a-f]+' [probed-other.so]' ]]
	# Both libraries were at one address.
	equal "$(ktrace report --format jsonl |
		jq -s 'map(.fields | select(.caller_sym[3]? == "plugin_run") | .caller[2]) | unique | length')" 1
}

@test "a process that ran before the recording has names for its uprobes" {
	mkfifo gate
	./probed wait 3 <>gate >ready 3>&- &
	eventually test -s ready
	start_ktrace record -p $! --user-stack --uretprobe ./probed:innermost --uprobe ./probed:add_up
	echo >gate
	wait "$KTRACE"
	text=$(ktrace report)
	equal "$(grep -c '(add_up+0x0 \[probed\])' <<<"$text")" 3
	equal "$(grep -cE '\(middle\+0x[0-9a-f]+ \[probed\] <- innermost\)' <<<"$text")" 3
	equal "$(ktrace report -e uprobe:add_up --format jsonl | jq -r '.fields.__probe_ip_sym // empty' | uniq)" add_up
}

@test "a stripped program gets places, and one that was overwritten gets nothing: never wrong names" {
	ktrace record -q --user-stack -e sys_enter_getpriority -F -- sh -c \
		'./probed-stripped call 1; kill -STOP $PPID; ./probed call 1; cat probed-fixed >probed; kill -CONT $PPID'
	equal "$(callers | sed 's/start_thread/?/g')" '?<?<? ?<?<? ?<?<? ?<?<? ?<?<? ?<?<?'
	# addr2line knows the places that the stripped program was at.
	equal "$(ktrace report | grep -oP '\[probed-stripped\+\K0x\w+' | head -n 3 |
		addr2line -fe "$WORKLOADS/probed" | grep -v : | xargs)" 'middle call_all main'
	run ! grep -F '[probed]' <(ktrace report)
}

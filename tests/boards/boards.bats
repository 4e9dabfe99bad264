#!/usr/bin/env bats
# The Arm builds on Debian's Arm kernels. This machine reads what they record.
load ../packages/helpers

# traces_well BOARD MACHINE
traces_well() {
	cp "$BATS_TEST_DIRNAME/job" .
	"$CHECKOUT/tests/vm/guest" -k "$1" -s . bash job
	for name in events graph kprobe uprobe wakeup; do
		equal "$(ktrace info --json $name.ktr | jq -c '[.machine, .complete]')" "[\"$2\",true]"
		ktrace report $name.ktr | cmp - $name.txt
		ktrace report --format jsonl $name.ktr | cmp - $name.jsonl
	done
	equal "$(grep -c 'sys_enter_openat: ' events.txt)" 10
	equal "$(jq -c '[.functions[0], .calls]' graph.json)" '["do_sys_openat2",10]'
	equal "$(ktrace graph do_sys_openat2 --json -i graph.ktr | jq -c .trees)" "$(jq -c .trees graph.json)"
	equal "$(jq -cs 'map(.fields.path // empty) | [length, unique[]]' kprobe.jsonl)" '[10,"/dev/null"]'
	equal "$(jq -cs 'map([.fields.round, .fields.last])' uprobe.jsonl)" '[[0,-8],[1,-8],[2,-8]]'
	jq '.worst[] | select(.comm == "waiter")' wakeup.json | jq -s '.[0]' >waiter
	between "$(jq .ns waiter)" 190000000 20000000000
	equal "$(jq -r '.ran_instead[0].comm' waiter)" spinner
}

@test "arm64: events, a call graph, probes and wake-ups" {
	traces_well arm64 aarch64
}

@test "armhf: events, a call graph, probes and wake-ups" {
	traces_well armhf armv7l
}

@test "arm64: the static binary runs with nothing but busybox" {
	alone_with_busybox "$CHECKOUT/build/arm64/static/ktrace" -k arm64
}

@test "armhf: the static binary runs with nothing but busybox" {
	alone_with_busybox "$CHECKOUT/build/armhf/static/ktrace" -k armhf
}

#!/usr/bin/env bats
# The kernel empties a run's buffers, or changes its function lists, when a module is unloaded.
load helpers

has_uncounted_gap() {
	ktrace report | grep '^CPU:[0-9]* \[EVENTS DROPPED\]'
}

markers() {
	ktrace report | awk '$4 == "print:" { print $6 }' | xargs
}

load_ext4() {
	[ -f /kernel/modules/ext4.ko ] || skip "this kernel has no module with events"
	while read -r module; do load_module "${module%.ko}"; done </kernel/test-modules
}

@test "unloading a module with enabled events gives a gap, and fails --fail-on-loss" {
	load_ext4
	run -3 ktrace record --fail-on-loss -e ext4_sync_fs -- /boot/busybox rmmod ext4
	contains "$output" 'more that cannot be counted'
	has_uncounted_gap
}

@test "a flight recorder tells that the unloading of a module took its history" {
	load_ext4
	afterwards 'ktrace clean --all'
	ktrace start -e ext4_sync_fs
	ktrace mark before
	/boot/busybox rmmod ext4
	ktrace mark after
	run -0 ktrace extract
	contains "$output" 'emptied the buffers'
	equal "$(markers)" after
	has_uncounted_gap
	ktrace extract
	run -1 has_uncounted_gap
}

@test "buffers that someone clears give a gap, and counting goes on after it" {
	start_ktrace record -e ftrace:print
	ktrace mark before
	eventually bash -c 'ktrace report 2>/dev/null | grep -q before'
	: >"$(ktrace_instance)/trace"
	ktrace mark after
	stop_ktrace
	equal "$(markers)" 'before after'
	has_uncounted_gap
	contains "$(cat ktrace.err)" '2 events, 0 lost and more that cannot be counted'
}

@test "unloading a module that a call graph follows leaves no filter behind" {
	[ -f /kernel/modules/dummy.ko ] || skip "this kernel has no module with functions to trace"
	load_module dummy
	before=$(tracing_state)
	ktrace record -p function_graph -g dummy_xmit -l dummy_xmit -- /boot/busybox rmmod dummy
	state_is "$before"
}

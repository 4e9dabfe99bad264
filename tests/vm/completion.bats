#!/usr/bin/env bats
# Completing the kernel's names. tests/cli/manual.bats has the rest.
load helpers

@test "completion offers the kernel's own events, tracers and functions" {
	equal "$(ktrace --complete record -e sched:)" "$(grep ^sched: "$TRACEFS/available_events" | LC_ALL=C sort)"
	equal "$(ktrace --complete record -e '')" "$(sed 's/:.*/:/' "$TRACEFS/available_events" | LC_ALL=C sort -u)"
	equal "$(ktrace --complete list -t '')" "$(tr ' ' '\n' <"$TRACEFS/available_tracers" | LC_ALL=C sort)"
	equal "$(ktrace --complete graph vfs_)" \
		"$(grep -o '^vfs_[^ ]*' "$TRACEFS/available_filter_functions" | LC_ALL=C sort -u)"
}

@test "bash and zsh complete events, tracers and functions" {
	[ "$KTRACE_GUEST" = nobpf ] || skip "the shells start slowly here, and act alike on every kernel"
	for shell in bash zsh; do
		equal "$("$CHECKOUT/tests/press-tab" $shell 'ktrace record -e sched:sched_swi' 'ktrace record -e raw_sys' \
			'ktrace record --event=irq,sched_migrate_t' 'ktrace record -p function_g' 'ktrace graph do_sys_opena')" \
			"$(printf '%s\n' 'ktrace record -e sched:sched_switch ' 'ktrace record -e raw_syscalls:' \
				'ktrace record --event=irq,sched_migrate_task ' 'ktrace record -p function_graph ' \
				'ktrace graph do_sys_openat2 ')"
	done
}

@test "completion mounts nothing and says nothing, without tracefs or without privilege" {
	run -0 unshare -m sh -c "umount $TRACEFS && ktrace --complete record -e sched && ! grep tracefs /proc/mounts"
	equal "$output" ''
	run -0 setpriv --reuid 65534 ktrace --complete graph vfs_
	equal "$output" ''
}

#!/usr/bin/env bats
# On an odd machine ktrace works, or refuses with the cause.
# shellcheck disable=SC2016 # scripts for inner shells
load helpers

# works SCRIPT: after the script, in a mount namespace of its own, a recording has its known answer.
works() {
	run -0 unshare -m sh -ec "$1"'
		ktrace record -F -e sys_enter_getpriority -f "which == 1" -- "$WORKLOADS/renamer" 5'
	equal "$(ktrace report | grep -c ' task-[1-5]-')" 5
}

# refuses CAUSE SCRIPT
refuses() {
	run -1 unshare -m sh -ec "$2"'
		${AS:-} ktrace record -o refused.ktr -e sched_switch true'
	contains "$output" "$1"
	[ ! -e refused.ktr ]
}

# Lets other users run ktrace and the workloads, and write here.
open_to_others() {
	local open=/tmp/open-$BATS_TEST_NUMBER
	mkdir -m 777 "$open"
	cp "$(command -v ktrace)" "$WORKLOADS/renamer" "$open"
	PATH=$open:$PATH WORKLOADS=$open
	cd "$open" || return
}

in_container() {
	unshare -pf --mount-proc bash -ec "$1"
}

@test "tracefs is mounted if it is not, and found wherever a usable one is" {
	works 'umount $TRACEFS'
	contains "$output" "mounted tracefs"
	mkdir hidden 'a b'
	works 'mount -o remount,bind,ro $TRACEFS
		mount -t tracefs none hidden && mount -t tmpfs none hidden
		mount -t tracefs none "a b"'
	[[ $output != *mounted* ]]
}

@test "tracefs is found under debugfs, and switched-off kprobes are refused" {
	grep -q debugfs /proc/filesystems || skip "this kernel has no debugfs"
	mount -t debugfs none /sys/kernel/debug
	afterwards 'umount -R /sys/kernel/debug'
	change /sys/kernel/debug/kprobes/enabled 0
	run -1 ktrace record --kprobe vfs_read true
	contains "$output" "kprobes are switched off"
	! grep -q '^# CONFIG_TRACEFS_AUTOMOUNT' /kernel/config || return 0
	works 'umount $TRACEFS'
	[[ $output != *mounted* ]]
}

@test "a tracefs that is read-only, partial or out of reach is refused with the cause" {
	refuses "mounted read-only" 'mount -o remount,bind,ro $TRACEFS'
	run -0 unshare -m sh -ec 'mount -o remount,bind,ro $TRACEFS; ktrace check'
	refuses "add CAP_SYS_ADMIN" 'umount $TRACEFS; AS="setpriv --bounding-set -sys_admin"'
	refuses "/proc is not mounted" 'umount -l /proc'
	mkdir "$TRACEFS/instances/part"
	afterwards "rmdir $TRACEFS/instances/part"
	refuses "only a part of tracefs" 'mount --bind $TRACEFS/instances/part $TRACEFS'
}

@test "a member of the tracing group is told what is missing, and records once it is given" {
	open_to_others
	export AS='setpriv --reuid 4242 --regid 4242 --groups 77'
	refuses "needs privilege" :
	afterwards "chown 0 $TRACEFS/instances; chmod g-w $TRACEFS/{instances,tracing_on}
		mount -o remount,uid=0,gid=0,mode=700 $TRACEFS"
	mount -o remount,gid=77,mode=750 "$TRACEFS"
	$AS ktrace check >/dev/null
	refuses "may not write" :
	chmod g+w "$TRACEFS"/{instances,tracing_on}
	before=$(tracing_state)
	refuses "only the owner" :
	state_is "$before"
	eval "$(sed -n 's/.*give this user.*: //p' <<<"$output")"
	$AS ktrace record -F -e sys_enter_getpriority -f 'which == 1' -- renamer 5
	equal "$(ktrace report | grep -c ' task-[1-5]-')" 5
	run -1 sh -c "$AS ktrace record --kprobe vfs_read true"
	contains "$output" "Permission denied"
	state_is "$before"
}

@test "a top level in a strange state changes nothing in a recording" {
	for setting in tracing_on=0 tracing_cpumask=0 tracing_thresh=9999999 options/{markers,overwrite}=0 \
		options/{block,bin,stacktrace,userstacktrace,event-fork,latency-format}=1; do
		change "$TRACEFS/${setting%=*}" "${setting#*=}"
	done
	echo 1 >"$TRACEFS/set_event_pid"
	afterwards ": >$TRACEFS/set_event_pid"
	before=$(tracing_state)
	works :
	equal "$(ktrace info --json | jq .events)" 5
	state_is "$before"
}

@test "with function hooks switched off, what needs them is refused" {
	change /proc/sys/kernel/ftrace_enabled 0 || skip "this kernel does not let them be switched off"
	for wish in '-p function -l vfs_read' '--kprobe vfs_read'; do
		# shellcheck disable=SC2086 # several words
		run -1 ktrace record $wish true
		contains "$output" "kernel.ftrace_enabled=1"
	done
}

@test "in a pid namespace -F, -p and --comm pick the right tasks" {
	in_container 'ktrace record -F -e sys_enter_getpriority -- "$WORKLOADS/renamer" 5'
	equal "$(ktrace report | grep -c 'task-')" 5
	for choice in '-p $family' '--comm family'; do
		rm -f ready errors
		in_container '"$WORKLOADS/family" >ready &
			family=$!
			until [ -s ready ]; do sleep 0.05; done
			ktrace record '"$choice"' -e sys_enter_getpriority 2>errors &
			until grep -qs recording errors; do sleep 0.05; kill -0 $!; done
			nice true
			kill -USR1 $family
			wait $!'
		equal "$(ktrace report | grep -c ' family-.*getpriority')" 70
		equal "$(ktrace info --json | jq -r '"\(.events) \(.ended_by)"')" "70 processes exited"
	done
}

@test "a view in a pid namespace shows the process under the host's pid" {
	in_container 'tail -f --pid=1 -s 0.02 /dev/null &
		ktrace sched -p $! --duration 300ms --json >out 2>errors
		touch seen
		until [ -e checked ]; do sleep 0.05; done' 3>&- &
	eventually test -e seen
	expected=$(pgrep -x tail)
	touch checked
	wait $!
	equal "$(jq -r '.tasks[] | "\(.pid) \(.comm)"' out)" "$expected tail"
	contains "$(cat errors)" "is $expected in the trace"
}

@test "a pid namespace's threads belong to their process in a recording of the whole machine" {
	afterwards 'ktrace clean --all'
	in_container '"$WORKLOADS/crowd" 20 >ready &
		crowd=$!
		until [ -s ready ]; do sleep 0.05; done
		ktrace start -e sys_enter_getpriority
		ktrace record -e sys_enter_getpriority sh -c "touch recording
			until [ -e ended ]; do sleep 0.05; done" &
		until [ -e seen ]; do sleep 0.05; done
		kill -USR1 $crowd
		wait $crowd
		touch ended
		wait $!
		ktrace stop -o kept.ktr' 3>&- &
	eventually test -e recording
	crowd=$(pgrep -x crowd)
	touch seen
	wait $!
	equal "$(ktrace report --pid "$crowd" | grep -c ' task-.*getpriority')" 20
	equal "$(ktrace report --pid "$crowd" kept.ktr | grep -c ' task-.*getpriority')" 20
}

@test "an output in a folder that may not be entered is refused with that cause" {
	open_to_others
	ktrace record -e sched_switch true
	chmod 644 trace.ktr
	mkdir -m 700 closed
	cd closed
	run -1 setpriv --reuid 65534 ktrace convert "$OLDPWD/trace.ktr" -o out.csv
	contains "$output" "cannot write out.csv: Permission denied"
}

@test "tasks that a pid namespace cannot see are refused" {
	run -1 unshare -pf ktrace record -p 1 -e sched_switch
	contains "$output" "another pid namespace"
	run -1 unshare -pf --mount-proc ktrace record --cgroup / -e sched_switch
	contains "$output" "outside this pid namespace"
}

@test "what a killed container left is named by clean, and removed by clean --all" {
	before=$(tracing_state)
	unshare -pf --mount-proc sh -c 'mount -t tmpfs -o mode=755 none /run
		exec ktrace record --kprobe vfs_read' 2>errors 3>&- &
	eventually grep -q recording errors
	live=$(tracing_state)
	ktrace clean --all
	state_is "$live"
	pkill -KILL -P $!
	wait $! || true
	run -0 ktrace clean
	contains "$output" "ktrace clean --all"
	ktrace clean --all
	state_is "$before"
}

#!/usr/bin/env bats
# What others can plant, or put into a name, does not get to act as root.
# shellcheck disable=SC2016 # scripts for inner shells, and the kernel's $arg2
load helpers

@test "nothing is opened in the home folder, nor where the environment points" {
	mkdir -p planted/{.local/lib/traceevent,.traceevent,.trace-cmd}/plugins
	touch planted/{.sqliterc,.traceevent/plugins/x.so,x.so}
	printf '#!/bin/sh\ntouch %s/paged\n' "$PWD" >planted/pager
	chmod +x planted/pager
	run_planted() {
		local folder=$PWD/planted
		HOME=$folder XDG_CONFIG_HOME=$folder XDG_CACHE_HOME=$folder TRACEEVENT_PLUGIN_DIR=$folder \
			TRACECMD_PLUGIN_DIR=$folder DEBUGINFOD_URLS=file://$folder DEBUGINFOD_CACHE_PATH=$folder \
			PAGER=$folder/pager "$@"
	}
	echo 'p:theirs/open do_sys_openat2 path=+0($arg2):ustring' >>"$TRACEFS/kprobe_events"
	mkdir "$TRACEFS/instances/opens"
	afterwards "rmdir $TRACEFS/instances/opens; echo -:theirs/open >>$TRACEFS/kprobe_events"
	echo 'path ~ "*/planted*"' >"$TRACEFS/instances/opens/events/theirs/open/filter"
	echo 1 >"$TRACEFS/instances/opens/events/theirs/open/enable"

	run_planted ktrace record -o trace.dat --uprobe libc:exit --user-stack -F true
	run_planted script -qec 'ktrace report trace.dat' /dev/null | grep ' exit: '
	run -1 run_planted ktrace query -i trace.dat "select load_extension('$PWD/planted/x.so')"
	equal "$(grep -c planted "$TRACEFS/instances/opens/trace")" 0
	[ ! -e paged ]
	# The probe does see a program that loads plugins.
	run_planted trace-cmd report trace.dat >/dev/null 2>&1 || true
	grep -q planted "$TRACEFS/instances/opens/trace"
}

@test "a planted link, or a folder that others can write, is not taken for the run folder" {
	mkdir target
	for plant in 'ln -s $PWD/target /run/ktrace' 'mkdir -m 777 /run/ktrace' \
		'mkdir /run/ktrace; chown 4242 /run/ktrace' \
		'mount -o remount,ro /run; mount -t tmpfs none /dev/shm; ln -s $PWD/target /dev/shm/ktrace-0'; do
		run -1 unshare -m sh -ec "mount -t tmpfs none /run; $plant; ktrace record -e sched_switch true"
		contains "$output" "is a link or is open to another user"
	done
	equal "$(ls target)" ""
}

@test "a link that is planted while ktrace waits or records redirects nothing" {
	mkdir -p theirs/sub secret
	mkfifo theirs/sub/pipe
	echo precious | tee secret/pipe secret/t.1.ktr >/dev/null
	ktrace record -o theirs/sub/pipe -e sched_switch true 2>errors 3>&- &
	eventually grep -q "waiting for a reader" errors
	mv theirs/sub theirs/moved
	ln -s ../secret theirs/sub
	chown -h 4242 theirs/sub
	ktrace info - <theirs/moved/pipe
	wait $!

	start_ktrace record --flight -o theirs/moved/t.ktr -e sched_switch
	mv theirs/moved theirs/again
	mv theirs/sub theirs/moved
	kill -INT "$KTRACE"
	wait "$KTRACE" || status=$?
	equal "$status" 1
	contains "$(cat ktrace.err)" "a link that user 4242 made"
	equal "$(grep -r '' secret | sort | xargs)" "secret/pipe:precious secret/t.1.ktr:precious"
}

@test "a signal ends the wait for a FIFO's reader" {
	before=$(tracing_state)
	mkfifo pipe
	ktrace record -o pipe -e sched_switch 2>errors 3>&- &
	eventually grep -q "waiting for a reader" errors
	kill -TERM $!
	wait $! || status=$?
	equal "$status" 1
	state_is "$before"
}

@test "the command inherits no descriptor, and --user drops every privilege" {
	run -0 setpriv --groups 77 ktrace record -q --user nobody -e sched_switch -- \
		sh -c 'grep -E "^(Uid|Gid|Groups|CapPrm|CapAmb)" /proc/$$/status'
	equal "$(xargs <<<"$output")" "Uid: 65534 65534 65534 65534 Gid: 65534 65534 65534 65534 Groups: 65534 \
CapPrm: 0000000000000000 CapAmb: 0000000000000000"
	list='ls -l /proc/$$/fd >"$0"; :'
	ktrace record --uprobe libc:exit -F -- sh -c "$list" traced
	sh -c "$list" plain
	equal "$(awk '{ print $9 }' traced)" "$(awk '{ print $9 }' plain)"
	ktrace record -e sched_switch -o - -- sh -c "$list" closed <&- 2>&- >trace.ktr
	run -1 grep -E 'tracing|/run/ktrace|anon_inode|socket|trace.ktr' closed
	ktrace info
}

@test "no name or filter can carry a second command to tracefs" {
	echo 'p:theirs/probe vfs_read' >>"$TRACEFS/kprobe_events"
	afterwards "echo -:theirs/probe >>$TRACEFS/kprobe_events"
	before=$(tracing_state)
	refused() {
		run ktrace record "$@" true
		between "$status" 1 2
	}
	refused --kprobe $'vfs_write\n-:theirs/probe'
	refused --kprobe $'vfs_write x=%di\n-:theirs/probe'
	refused --uprobe $'libc:exit x=%di\np:extra/probe vfs_write'
	refused -p function -l vfs_read:traceoff
	refused -p function -l $'vfs_read\nvfs_write:traceoff'
	refused -p function -l 'vfs_read:mod:x:traceoff'
	refused -e ../../events/sched
	refused -e sys_enter_write -f 'fd == 1) || (fd != 1'
	refused -e sched_switch -R $'traceoff\nenable_event:theirs:probe'
	refused -e sched_switch -B ../escape
	refused -e sched_switch -O ../../tracing_on
	refused -e sched_switch -C $'mono\nlocal'
	state_is "$before"
	[ ! -e trace.ktr ]
}

#!/usr/bin/env bats
# When the output fails: the old file survives, the new one reads, and what is missing is counted.
load helpers
load counting

setup_file() {
	head -c $((400 * 720)) /dev/urandom | base64 -w 959 >"$BATS_FILE_TMPDIR/noise"
}

teardown_file() {
	awk '$1 == "small" { print $2 }' /proc/mounts | xargs -r umount -l
}

small_disk() {
	mkdir disk
	mount -t tmpfs -o size=1m small disk
	echo precious >disk/trace.ktr
}

# noise COUNT: markers that do not compress, into the instance of $KTRACE.
noise() {
	dd if="$BATS_FILE_TMPDIR/noise" of="$(ktrace_instance)/trace_marker" bs=960 count="$1" status=none
}

# summary_total: events + lost, from the closing summary.
summary_total() {
	tr -d , <ktrace.err | awk '/ events? [0-9]+ lost/ { print $2 + $4 }'
}

ends_with_status() {
	local status=0
	wait "$KTRACE" || status=$?
	cat ktrace.err
	equal "$status" "$1"
}

tracing_is_off() {
	grep -q 0 "$(ktrace_instance)/tracing_on"
}

@test "a disk that fills at a stroke gives a whole file that counts the rest" {
	small_disk
	start_ktrace record -o disk/trace.ktr -e ftrace:print
	noise 10
	eventually bash -c 'ktrace report disk/trace.ktr 2>/dev/null | grep -c print: | grep -qx 10'
	kill -STOP "$KTRACE"
	noise 200
	run -1 dd if=/dev/zero of=disk/filler
	kill -CONT "$KTRACE"
	ends_with_status 1
	contains "$(cat ktrace.err)" "10 events, 200 lost"
	contains "$(cat ktrace.err)" "free some space"
	equal "$(cat disk/trace.ktr.old)" precious
	equal "$(ktrace info --json disk/trace.ktr | jq -c '[.events, .lost, .ended_by]')" '[10,200,"failure"]'
}

@test "a disk that is full and then freed loses nothing uncounted" {
	small_disk
	start_ktrace record -o disk/trace.ktr -e ftrace:print
	kill -STOP "$KTRACE"
	run -1 dd if=/dev/zero of=disk/filler
	noise 100
	kill -CONT "$KTRACE"
	rm disk/filler
	kill -INT "$KTRACE" || true
	status=0
	wait "$KTRACE" || status=$?
	ktrace info --json disk/trace.ktr >info.json
	equal "$(jq '.events + .lost' info.json)" 100
	[ "$status" = 1 ] || equal "$status $(jq .lost info.json)" "0 0"
}

@test "a limit on file size gives a whole file that counts the rest" {
	start_ktrace record -e ftrace:print
	prlimit --pid "$KTRACE" --fsize=65536
	kill -STOP "$KTRACE"
	noise 200
	kill -CONT "$KTRACE"
	ends_with_status 1
	contains "$(cat ktrace.err)" "ulimit -f"
	equal "$(ktrace info --json | jq '.events + .lost')" 200
	equal "$(summary_total)" 200
}

@test "of two runs that start together on one file, one is refused and the old file survives" {
	echo precious >trace.ktr
	for name in first second; do
		ktrace record -q -e sched_switch --duration 3s 2>$name.err 3>&- &
		runs+=($!)
	done
	failed=0
	for run in "${runs[@]}"; do wait "$run" || failed=$((failed + 1)); done
	equal $failed 1
	contains "$(cat ./*.err)" 'another ktrace is writing'
	equal "$(cat trace.ktr.old)" precious
}

@test "a command's output stays out of a trace that goes to /dev/stdout" {
	ktrace record -q -e sched_process_exit -F -o /dev/stdout echo hello 2>err | ktrace report - >text
	equal "$(cat err) $(grep -c sched_process_exit: text)" 'hello 1'
}

@test "a read-only folder is refused, and keeps its file" {
	small_disk
	mount -o remount,ro disk
	run -1 ktrace record -o disk/trace.ktr -e sched_switch true
	contains "$output" "Read-only file system"
	equal "$(grep -r '' disk)" disk/trace.ktr:precious
}

@test "a closed pipe ends the run with status 1, and the summary counts the rest" {
	before=$(tracing_state)
	mkfifo pipe
	# shellcheck disable=SC2217 # it only holds the pipe open
	sleep 1000 <pipe 3>&- &
	reader=$!
	start_ktrace record -o pipe -e ftrace:print
	kill -STOP "$KTRACE"
	noise 20
	kill "$reader"
	wait "$reader" || true
	kill -CONT "$KTRACE"
	ends_with_status 1
	contains "$(cat ktrace.err)" "Broken pipe"
	equal "$(summary_total)" 20
	state_is "$before"
}

# Starts a recording into a pipe that is open as descriptor 8, and fills the pipe.
stall() {
	mkfifo pipe
	exec 7<>pipe
	exec 8<pipe 7>&-
	start_ktrace record -o pipe -e ftrace:print "$@"
	noise 200
}

@test "a reader that stalls does not hold up --duration, and then gets a whole file" {
	stall --duration 4s
	eventually tracing_is_off
	kill -0 "$KTRACE"
	cat <&8 >trace.ktr
	ends_with_status 0
	equal "$(ktrace info --json | jq -c '[.events, .lost, .ended_by]')" '[200,0,"duration"]'
}

@test "a reader that stalls does not hold up a signal, and is given up on" {
	before=$(tracing_state)
	stall
	sleep 1
	kill -TERM "$KTRACE"
	eventually grep -q "another signal" ktrace.err
	tracing_is_off
	[ -n "${LONG:-}" ] || kill -TERM "$KTRACE"
	ends_with_status 1
	contains "$(cat ktrace.err)" "reader has stalled"
	equal "$(summary_total)" 200
	state_is "$before"
	run -1 ktrace report - <&8
	contains "$output" "cut short"
}

@test "no more of the disk is taken during a run than at its end" {
	small_disk
	start_ktrace record -o disk/trace.ktr -e ftrace:print
	noise 400
	eventually bash -c 'ktrace report disk/trace.ktr 2>/dev/null | grep -c print: | grep -qx 400'
	during=$(stat -f -c '%b - %f' disk)
	stop_ktrace INT
	between $((during - ($(stat -f -c '%b - %f' disk)))) 0 4
}

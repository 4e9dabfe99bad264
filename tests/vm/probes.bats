#!/usr/bin/env bats
# Probes on kernel and user functions, against programs whose calls are known.
# shellcheck disable=SC2016 # $argN and $retval are the probes' own
load helpers

# A uprobe belongs to an inode, which a shared folder does not keep.
setup_file() {
	cp "$WORKLOADS"/probed{,-fixed,-stripped,-stripped.debug,-shapes} "$BATS_FILE_TMPDIR"
	# Older kernels give the top level its full buffer when any instance first enables an event.
	echo 1408 >"$TRACEFS/buffer_size_kb"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	BIN=$BATS_FILE_TMPDIR
	randomize_addresses
}

# record ARGS...: leaves the messages in $stderr and the events in a file.
record() {
	run --separate-stderr ktrace record "$@"
	# shellcheck disable=SC2154 # set by run
	[ "$status" = 0 ] || { echo "$stderr" >&2 && false; }
	ktrace report --format jsonl >events
}

# about EVENT EXPRESSION: jq's answer for the array of that event's fields.
about() {
	jq -cs --arg event "$1" "map(select(.event == \$event).fields) | $2" events
}

# refused MESSAGE ARGS...
refused() {
	run -1 ktrace record "${@:2}" -- true
	contains "$output" "$1"
	[ ! -e trace.ktr ]
}

start_waiting() {
	mkfifo gate
	"$@" wait 10 <>gate >ready 3>&- &
	WAITING=$!
	eventually test -s ready
}

finish_waiting() {
	echo >gate
	wait "$KTRACE"
	ktrace report --format jsonl >events
}

@test "100 opens give 100 kprobe events with that path, beside other events and another's probe" {
	echo 'p:other/theirs vfs_write' >>"$TRACEFS/kprobe_events"
	before=$(tracing_state)
	record --kprobe 'do_sys_openat2 path=+0($arg2):ustring' -f 'path == "/no/such/file"' \
		--kretprobe 'do_sys_openat2 ret=$retval:s32' -f 'ret == -2' \
		--kprobe do_sys_openat2 --kprobe do_sys_open -e sys_enter_openat \
		-F -- "$BIN/probed" open /no/such/file 100
	state_is "$before"
	echo '-:other/theirs' >>"$TRACEFS/kprobe_events"
	equal "$(about kprobe:do_sys_openat2 '[length, (map(.path) | unique[])]')" '[100,"/no/such/file"]'
	between "$(about kretprobe:do_sys_openat2 length)" 100 105
	equal "$(about kprobe:do_sys_openat2_2 length)" "$(about syscalls:sys_enter_openat length)"
	contains "$stderr" 'kprobe:do_sys_openat2: 100 recorded, '
	contains "$stderr" ' hits on the whole machine, 0 missed'
	contains "$stderr" 'kprobe:do_sys_open: 0 recorded, 0 hits'
	contains "$stderr" 'try do_sys_openat2'
	contains "$(ktrace report -e kprobe:do_sys_openat2)" '(do_sys_openat2+0x0/0x'
}

@test "an fprobe sees the same 100 opens, or the kernel's lack is named" {
	if ! grep -qF 'f[:[<group>/]' "$TRACEFS/README"; then
		refused CONFIG_FPROBE_EVENTS --fprobe do_sys_openat2
		return
	fi
	record --fprobe 'do_sys_openat2 path=+0($arg2):ustring' -f 'path == "/no/such/file"' \
		--fprobe 'do_sys_openat2%return ret=$retval:s32' -f 'ret == -2' \
		-F -- "$BIN/probed" open /no/such/file 100
	equal "$(about fprobe:do_sys_openat2 length)" 100
	between "$(about fprobe:do_sys_openat2_return length)" 100 105
	equal "$(cat "$TRACEFS/dynamic_events")" ''
}

@test "a return probe follows more sleeping calls than the kernel's default of ten" {
	record --kretprobe hrtimer_nanosleep -F -- sh -c 'for i in $(seq 16); do sleep 1.5 & done; wait'
	equal "$(about kretprobe:hrtimer_nanosleep length)" 16
}

@test "the recorder's own calls are left out" {
	record --kprobe vfs_write --uprobe libc:write --duration 1500ms
	equal "$(jq -s 'map(select(.comm | startswith("ktrace"))) | length' events)" 0
	[[ $stderr =~ vfs_write:\ [0-9]+\ recorded,\ [1-9] ]]
}

@test "a kernel function that exists only as a variant is found under its plain name" {
	name=$(awk '{ split($1, part, "."); count[part[1]]++ }
		/^[a-z_]+\.isra\.0$/ { clone[part[1]] }
		END { for (name in clone) if (count[name] == 1 && name ~ /^(tcp|vfs|pipe|do)_/) print name }' \
		"$TRACEFS/available_filter_functions" | sort | head -n 1)
	start_ktrace record --kprobe "$name"
	contains "$(cat "$TRACEFS/kprobe_events")" " $name.isra.0"
	stop_ktrace
	contains "$(cat ktrace.err)" "only as $name.isra.0, which is probed; its arguments may differ"
}

@test "a rejected probe gets its reason and leaves nothing, not even the good probe before it" {
	before=$(tracing_state)
	refused 'Invalid register name' --kprobe vfs_read --kprobe 'vfs_write x=%nope'
	contains "$output" 'vfs_write x=%nope'
	refused 'did you mean vfs_read' --kprobe vfs_raed
	refused 'its fields are __probe_ip, id' --uprobe "$BIN/probed:add_up id=\$arg1" -f 'di == 1'
	refused 'did you mean add_up' --uprobe "$BIN/probed:add_pu"
	refused 'did you mean probed:step' --usdt "$BIN/probed:stpe"
	refused 'there are $arg1 to $arg4' --usdt "$BIN/probed:step x=\$arg5"
	refused 'use $retval' --uretprobe "$BIN/probed:add_up x=\$arg1"
	state_is "$before"
}

@test "after kill -9 the probes are gone" {
	before=$(tracing_state)
	start_ktrace record --kprobe vfs_read --usdt "$BIN/probed:step"
	equal "$(cut -d' ' -f1 "$TRACEFS/dynamic_events" | grep -c "^p:ktrace_$KTRACE")" 2
	kill -KILL "$KTRACE"
	eventually state_is "$before"
}

@test "1,000 calls give 1,000 events with the right arguments, in PIE and non-PIE programs" {
	before=$(tracing_state)
	for program in "$BIN/probed" "$BIN/probed-fixed"; do
		record --uprobe "$program"':add_up i=$arg1:s64 text=+0($arg2):string c=$arg3:u8 d=$arg4:u8 e=$arg5:u8 f=$arg6:u8 g=$arg7:u8 h=$arg8:s64' \
			-- "$program" call 1000
		equal "$(about uprobe:add_up 'map(.i) == [range(1000)]')" true
		equal "$(about uprobe:add_up 'map([.text, .c, .d, .e, .f, .g, .h]) | unique[]')" \
			'["a text to measure",3,4,5,6,7,-8]'
		contains "$stderr" 'uprobe:add_up: 1,000 recorded, 1,000 hits'
	done
	state_is "$before"
}

@test "returns, IFUNCs, variants, and USDT probes with semaphores and several sites" {
	for program in "$BIN/probed" "$BIN/probed-fixed"; do
		record --uretprobe "$program"':add_up sum=$retval:s64' \
			--uprobe "$program:chosen" --uprobe "$program:cloned" \
			--usdt "$program:probed:step" --usdt "$program:twice" --usdt "$program:global" \
			--usdt "$program"':step text=+0($arg2):string i=$arg1' -f 'i > -10' \
			-- "$program" call 20
		equal "$(about uretprobe:add_up 'map(.sum) == [range(17; 37)]')" true
		equal "$(about uprobe:chosen length) $(about uprobe:cloned length)" '20 20'
		equal "$(about usdt:step 'map([.arg1, .arg3, .arg4]) == [range(20) | [0 - ., 77, 4242]]')" true
		equal "$(about usdt:twice 'map(.arg1) == [range(20) | ., 20]')" true
		equal "$(about usdt:step_2 '[length, .[9].i, .[9].text]')" '[10,-9,"a text to measure"]'
		equal "$(about usdt:global 'map(.arg1) | unique')" '[4242]'
	done
}

@test "libc by its short name: an IFUNC fires, and a version can be chosen" {
	record --uprobe 'libc:strlen text=+0($arg1):string' -f 'text == "a text to measure"' \
		--uprobe 'libc:strchr text=+0($arg1):string c=$arg2:u8' -f 'text == "a text to measure"' \
		--uprobe libc:pthread_create --uprobe libc:pthread_join@GLIBC_2.34 \
		-F -- "$BIN/probed" call 20
	equal "$(about uprobe:strlen length)" 20
	# It starts with an AVX instruction.
	equal "$(about uprobe:strchr '[length, .[0].c]')" '[20,109]'
	equal "$(about uprobe:pthread_create length) $(about uprobe:pthread_join length)" '1 1'
}

@test "C++ names, a stripped file with a debug file, and a path that the kernel could misread" {
	odd='./a:b/x y # z'
	mkdir a:b
	cp "$BIN/probed-shapes" "$odd"
	record --uprobe "$odd:shapes::Square::area" --uprobe "$odd:shapes::scale" \
		--uprobe "$odd"':shapes::scale(long, int) by=$arg2:s32' \
		--uprobe "$odd:shapes::Square::area() const" --uprobe "$odd:shapes::twice" \
		--uprobe "$BIN/probed-stripped:add_up" \
		-- sh -c '"$0"; "$1" call 7' "$odd" "$BIN/probed-stripped"
	equal "$(about uprobe:shapes_Square_area length) $(about uprobe:shapes_scale length)" '10 20'
	equal "$(about uprobe:shapes_scale_2 '[length, .[0].by]')" '[10,3]'
	equal "$(about uprobe:shapes_Square_area_2 length)" 10
	equal "$(about uprobe:shapes_twice length) $(about uprobe:add_up length)" '20 7'
}

@test "-p finds the files of a process in another mount namespace, its own libc too" {
	mkdir inside
	cp "$BIN/probed-fixed" inside/server
	libc=$(ldd "$BIN/probed" | awk '/libc\.so/ { print $3 }')
	start_waiting unshare -m sh -c 'mount -t tmpfs none inside && cp "$0" inside/server &&
		cp "$1" inside && shift && LD_LIBRARY_PATH=$PWD/inside exec inside/server "$@"' \
		"$BIN/probed" "$libc"
	start_ktrace record -p "$WAITING" --uprobe "$PWD/inside/server:add_up" --usdt server:step \
		--uprobe 'libc:strlen text=+0($arg1):string' -f 'text == "a text to measure"'
	finish_waiting
	equal "$(about uprobe:add_up length) $(about usdt:step length)" '10 10'
	equal "$(about uprobe:strlen length)" 10
}

@test "-p probes the file that runs, after an upgrade has replaced it" {
	cp "$BIN/probed" server
	start_waiting ./server
	rm server
	cp "$BIN/probed-fixed" server
	start_ktrace record -p "$WAITING" --uprobe ./server:add_up
	finish_waiting
	equal "$(about uprobe:add_up length)" 10
}

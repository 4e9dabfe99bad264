# shellcheck shell=bash
# For tests that trace. They run only in a guest: see tests/vm/guest.
# shellcheck source=tests/helpers.bash
source "$BATS_TEST_DIRNAME/../helpers.bash"

export TRACEFS=/sys/kernel/tracing
if [ -z "${KTRACE_GUEST:-}" ]; then
	echo "These tests change the kernel's tracing. Run them with tests/vm/guest." >&2
	exit 1
fi

# afterwards COMMAND: a line of shell for the test's end, however that comes. The last runs first.
afterwards() {
	AFTERWARDS="$1"$'\n'"${AFTERWARDS:-}"
}

# change FILE VALUE: sets a file of the kernel until the test ends.
change() {
	afterwards "echo '$(<"$1")' >$1"
	echo "$2" >"$1"
}

# For tests of user addresses, which would otherwise be the same in every process.
randomize_addresses() {
	change /proc/sys/kernel/randomize_va_space 2
}

has_ended() {
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

teardown() {
	local job
	for job in $(jobs -p); do
		# One job is bats's own timer.
		[ "$job" = "${BATS_killer_pid:-}" ] || { kill -KILL "$job" && wait "$job"; } 2>/dev/null || true
	done
	eval "${AFTERWARDS:-}"
}

# Every setting that ktrace could disturb.
tracing_state() {
	(
		cd "$TRACEFS" || exit
		grep -s '' current_tracer tracing_on trace_clock trace_options buffer_size_kb tracing_cpumask \
			set_event set_event_pid set_ftrace_pid set_ftrace_notrace_pid set_ftrace_filter \
			set_ftrace_notrace set_graph_function set_graph_notrace max_graph_depth tracing_thresh \
			dynamic_events buffer_percent options/func* events/sched/*/filter \
			instances/*/{current_tracer,tracing_on,set_event}
		echo instances/* /run/ktrace/*.{undo,left,flight}
	)
}

# state_is SAVED
state_is() {
	[ "$(tracing_state)" = "$1" ]
}

# start_ktrace ARGS...: runs a capture in the background, as $KTRACE, and waits until it traces.
start_ktrace() {
	: >ktrace.err
	ktrace "$@" >ktrace.out 2>ktrace.err 3>&- &
	KTRACE=$!
	eventually is_recording_or_gone
	grep -q 'recording' ktrace.err || { cat ktrace.err >&2 && false; }
}

is_recording_or_gone() {
	grep -q 'recording' ktrace.err || ! kill -0 "$KTRACE" 2>/dev/null
}

stop_ktrace() {
	kill -"${1:-INT}" "$KTRACE"
	wait "$KTRACE" || { cat ktrace.err >&2 && false; }
}

# The folder of the instance that process $KTRACE traces in.
ktrace_instance() {
	echo "$TRACEFS"/instances/ktrace-"$KTRACE"-??????
}

# load_module NAME: from the test kernel's folder, unless it is built in.
load_module() {
	local file=/kernel/modules/$1.ko
	[ ! -f "$file" ] || [ -d "/sys/module/${1//-/_}" ] || /boot/busybox insmod "$file" "${@:2}"
}

# shellcheck shell=bash
# Timing and memory. Output goes to /dev/null.

# measure RUNS COMMAND...: the least wall seconds and the mean CPU seconds of the fastest command.
measure() {
	hyperfine -N --output null --runs "$1" --export-json "${work:?}/times" "${@:2}" >/dev/null 2>&1
	jq -r '.results | min_by(.min) | "\(.min) \(.user + .system)"' "$work/times"
}

# ktrace_time ARGUMENTS
ktrace_time() {
	measure 10 "ktrace $*"
}

# trace_cmd_time DAT SIZE: of the faster of its two modes.
trace_cmd_time() {
	local known=$work/${1##*/}.time runs=3
	[ "$2" != large ] || runs=1
	[ "$2" != tiny ] || runs=30
	[ -s "$known" ] || measure $runs "trace-cmd report -N -i $1" "trace-cmd report -i $1" >"$known"
	cat "$known"
}

peak_mb() {
	/usr/bin/time -f %M -o "$work/peak" "$@" >/dev/null 2>&1
	awk '{ printf "%.0f", $1 / 1024 }' "$work/peak"
}

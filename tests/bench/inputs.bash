# shellcheck shell=bash
# The benchmark's inputs. trace-cmd records each kind once and cuts the smaller sizes from it.
inputs=${KTRACE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/ktrace}/bench
mkdir -p "$inputs"

# Rounds of each workload that give about 5 million events.
declare -A rounds=([sched]=480 [mixed]=108 [stacks]=330 [function]=14 [graph]=6 [held-out]=490
	[latency]=300 [sections]=58)
declare -A cut_at=([tiny]=100 [small]=50000 [medium]=500000)

# time_of_event FILE N
time_of_event() {
	{ ktrace report -R -t "$1" || true; } | grep -aoE -m "$2" '\] +[0-9]+\.[0-9]{9}:' | tail -n 1 | tr -d ']: '
}

# dat_of KIND SIZE: the path of a trace.dat. A sample's kind is its path.
dat_of() {
	local whole file
	if [ -f "$1" ]; then
		echo "$1"
		return
	fi
	whole=$inputs/$1-${rounds[$1]}.dat file=$whole
	if [ ! -s "$whole" ]; then
		echo "recording $1 in a guest, once" >&2
		tests/vm/guest -m 4096 -t 3600 -s "$inputs" tests/bench/record-input "$1" "${rounds[$1]}" "$whole.part" >&2
		mv "$whole.part" "$whole"
	fi
	[ "$2" = large ] || file=${whole%.dat}-$2.dat
	if [ ! -s "$file" ]; then
		trace-cmd split -i "$whole" -o "$file.part" "$(time_of_event "$whole" 1)" \
			"$(time_of_event "$whole" "${cut_at[$2]}")" >/dev/null 2>&1
		mv "$file".part* "$file"
	fi
	echo "$file"
}

# The task, CPU, time and name of each event, which both programs print alike.
fingerprint() {
	grep -aoE -- '-[0-9]+ +\[[0-9]+\] +[0-9]+\.[0-9]{9}: [A-Za-z0-9_]+:' | sort | md5sum
}

# ktr_of DAT: the path of a .ktr that has been checked to hold the events that trace-cmd reports.
ktr_of() {
	local file=${work:?}/${1##*/}.ktr
	if [ ! -s "$file" ]; then
		ktrace convert "$1" -o "$file"
		trace-cmd report -N -t -i "$1" 2>/dev/null | fingerprint >"$work/expected" &
		ktrace report -R -t "$file" | fingerprint >"$work/found"
		wait $!
		if ! cmp -s "$work/expected" "$work/found" || [ "$(fingerprint </dev/null || true)" = "$(cat "$work/found")" ]; then
			echo "ktrace and trace-cmd give different events for $1" >&2
			return 1
		fi
	fi
	echo "$file"
}

events_in() {
	ktrace info --json "$1" | jq .events
}

# shellcheck shell=bash
# Checks that kept + lost = written, against a workload's known answer or the kernel's counters.

# check_numbers COUNT [or-marked]: on each CPU, every jump in the markers' numbers must be a gap of that size.
# Prints the number of gaps.
check_numbers() {
	ktrace report -t | awk -v count="$1" -v lenient="${2:-}" '
		/EVENTS DROPPED/ {
			if (/about/ && !lenient) { print "unproven: " $0 > "/dev/stderr"; bad = 1 }
			cpu = substr($1, 5) + 0; next_number[cpu] += substr($2, 2); gaps++
			marked[cpu] += /about/
			if ($6 < last[cpu] || $8 < $6) { print "bad span: " $0 > "/dev/stderr"; bad = 1 }
			until[cpu] = $8
		}
		$4 == "print:" {
			cpu = substr($2, 2) + 0; last[cpu] = $3 + 0
			if (!marked[cpu] && $6 != next_number[cpu] + 0) { print "expected " next_number[cpu] ": " substr($0, 1, 99) > "/dev/stderr"; bad = 1 }
			if (until[cpu] != "" && until[cpu] ":" != $3) { print "not at the gap end: " $3 > "/dev/stderr"; bad = 1 }
			next_number[cpu] = $6 + 1; until[cpu] = ""; marked[cpu] = 0
		}
		END {
			for (cpu = 0; cpu < 2; cpu++)
				if (!marked[cpu] && next_number[cpu] != count) { print "CPU " cpu " adds up to " next_number[cpu] > "/dev/stderr"; bad = 1 }
			print gaps + 0; exit bad
		}'
}

totals_are() {
	equal "$(ktrace info --json | jq -c '[.cpus[] | .events + .lost]')" "[$1,$1]"
}

is_stopped() {
	! grep -qv '^[0-9]* (.*) T' "/proc/$1"/task/*/stat
}

# Stops the tracing of process $KTRACE, and prints what the kernel has counted on each CPU.
kernel_counts() {
	local instance
	instance=$(ktrace_instance)
	kill -STOP "$KTRACE"
	eventually is_stopped "$KTRACE"
	echo 0 >"$instance/tracing_cpumask"
	awk '/^(entries|overrun|commit overrun|dropped events|read events)/ {
			cpu = FILENAME; sub(/.*cpu/, "", cpu); sum[cpu + 0] += $NF
		}
		END { for (cpu in sum) if (sum[cpu]) print cpu, sum[cpu] }' "$instance"/per_cpu/cpu*/stats | sort -n
	kill -CONT "$KTRACE"
}

# The same from trace.ktr, which must be whole.
file_counts() {
	ktrace info --json >info.json
	jq -r '.cpus[] | select(.events + .lost > 0) | "\(.cpu) \(.events + .lost)"' info.json
}

stop_and_check_counters() {
	local written
	written=$(kernel_counts)
	stop_ktrace INT
	equal "$(file_counts)" "$written"
}

# How many getpriority(1, N) calls of renamer or crowd were made under the name "task-N".
rightly_named() {
	ktrace report -F 'which == 1' --format csv -e sys_enter_getpriority "$@" |
		awk -F, '{ gsub(/[^0-9]/, "", $NF); right += $4 == "task-" $NF } END { print right + 0 }'
}

# In a long campaign, shows a test's figures.
figures() {
	[ -z "${LONG:-}" ] || echo "# $*" >&3
}

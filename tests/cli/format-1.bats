#!/usr/bin/env bats
# Format 1 is frozen: every later version must read these files, and find the same in them.
# If a test here fails, mend the reader. Never record a file again or change what is expected of it.
#
# fixtures/format-1/digests lists the files. Beside it:
#   NAME.csv        every event of a small file of each kind
#   NAME.kernel     the kernel's own text of the same records, read before ktrace took them
#   NAME.trace-cmd  trace-cmd's report -N -t -R of the trace.dat that NAME.ktr was converted from
load ../helpers

FROZEN=$FIXTURES/format-1

path_of() {
	if [ -e "$FROZEN/$1.ktr" ]; then echo "$FROZEN/$1.ktr"; else echo "$FIXTURES/$1.ktr"; fi
}

digest() {
	sha256sum | cut -c 1-16
}

# each_file CHECK: calls it with a file's path, and the digests of its bytes and its events.
each_file() {
	local name bytes events
	while read -r name bytes events; do
		echo "$name"
		"$1" "$(path_of "$name")" "$bytes" "$events"
	done < <(grep -v '^#' "$FROZEN/digests")
}

# Each event's pid, CPU and time; and each kernel frame.
outline() {
	LC_ALL=C sed -nE 's/^.*-([0-9]+) +\[([0-9]+)\] +([^ ]+ +)?([0-9]+\.[0-9]+): .*/\1 \2 \4/p; s/^ ?=> ([a-z_A-Z0-9.]+)$/\1/p'
}

# The kernel printed a hash in place of each pointer.
values() {
	grep -oE ' \w+=[^ ]+' | sed '/^ ptr=/d'
}

# Each call, and its duration if it ends on that line.
calls() {
	sed -nE 's/^.* ([0-9]+\.[0-9]+ us)? +\| ( +[a-z_0-9]+\(\)(;| \{)| +\}).*/\1\2/p'
}

reads_the_same() {
	equal "$(digest <"$1")" "$2"
	ktrace report --format csv "$1" >events
	equal "$(digest <events)" "$3"
}

@test "format 1: every file is as it was recorded, reads whole, and has the same events" {
	each_file reads_the_same
	between "$(grep -vc '^#' "$FROZEN/digests")" 30 1000
}

@test "format 1: each kind of trace gives its expected events, also from a pipe and once converted" {
	for expected in "$FROZEN"/*.csv; do
		file=$(path_of "$(basename "$expected" .csv)")
		ktrace report --format csv "$file" | diff "$expected" -
		# shellcheck disable=SC2002 # a pipe has no index to seek to
		cat "$file" | ktrace convert - -o - | ktrace report --format csv - | diff "$expected" -
	done
}

exports_the_same() {
	ktrace convert "$1" -o out.dat
	diff <(trace-cmd report -N -t -R out.dat | outline) <(ktrace report -t -R "$1" | outline)
}

@test "format 1: trace-cmd finds the same tasks, CPUs and times in every file's export" {
	each_file exports_the_same
}

@test "format 1: fields are as trace-cmd reads them" {
	ktrace report -t -R "$FROZEN/converted.ktr" | diff "$FROZEN/converted.trace-cmd" -
	for name in report-basic sched-napper function probes tracer-irqsoff tracer-wakeup count-tables; do
		ktrace convert "$(path_of $name)" -o out.dat
		# trace-cmd knows one name for each pid.
		diff <(trace-cmd report -N -t -R out.dat | cut -c 17-) <(ktrace report -t -R "$(path_of $name)" | cut -c 17-)
	done
}

@test "format 1: events, stacks, arguments and calls are as the kernel printed them" {
	for name in stacks probes arm64 armhf; do
		ktrace report "$FROZEN/$name.ktr" >text
		outline <"$FROZEN/$name.kernel" >kernel
		between "$(wc -l <kernel)" 10 1000
		# The kernel's text starts later in some.
		outline <text | tail -n "$(wc -l <kernel)" | diff kernel -
		values <"$FROZEN/$name.kernel" >kernel
		values <text | tail -n "$(wc -l <kernel)" | diff kernel -
	done
	calls <"$FROZEN/function-graph.kernel" >kernel
	equal "$(grep -c do_sys_openat2 kernel)" 3
	ktrace report "$FROZEN/function-graph.ktr" | calls | tail -n "$(wc -l <kernel)" | diff kernel -
}

@test "format 1: provenance, loss, tracer cards and the kernel's counts keep their meaning" {
	equal "$(ktrace info --json "$FROZEN/arm64.ktr" | jq -c '[.machine, .cpu_count, .clock]')" '["aarch64",2,"mono"]'
	equal "$(ktrace info --json "$FROZEN/armhf.ktr" | jq -r .machine)" armv7l
	equal "$(ktrace info --json "$FIXTURES/function.ktr" | jq '.start_wall_ns / 1e9 | floor')" 1798905076
	# The workload wrote 1,000 markers on each CPU.
	equal "$(ktrace info --json "$FIXTURES/report-gaps.ktr" | jq -c '[.lost, [.cpus[] | .events + .lost]]')" \
		'[1200,[1000,1000]]'
	# The kernel's test module held interrupts off for 200, 100 and 50 ms.
	equal "$(ktrace latency irqsoff --top 3 --json -i "$FIXTURES/tracer-irqsoff.ktr" |
		jq -c '.tracer_worst | map(.ns / 5e7 | floor)')" '[4,2,1]'
	# Ten times over, the workload wrote 0 to 98 bytes and then got -EBADF.
	equal "$(ktrace count sys_exit_pwrite64 --hist ret --sum ret --json -i "$FIXTURES/count-tables.ktr" |
		jq -c '[.count, .sum]')" '[1000,48420]'
}

@test "format 1: a rare event is read from its copy, or else from its chunk" {
	# The events chunk has bytes 807 to 10882, and the copy the 178 after them.
	for byte in 5000 11000; do
		cp "$FROZEN/rare.ktr" hit.ktr
		printf '\0\0' | dd of=hit.ktr bs=1 seek=$byte conv=notrunc status=none
		ktrace report -e sched_process_exec hit.ktr >text
		equal "$(grep -o 'filename=[^ ]*' text | xargs)" 'filename=/usr/bin/sh filename=./paced filename=/bin/true'
		run -1 ktrace info hit.ktr
	done
	contains "$output" 'the copy of rare events at byte 10883 is damaged'
	equal "$(ktrace report hit.ktr | grep -c sys_enter_getppid)" 10001
}

@test "a file of a later format is said to be one" {
	printf '\x89KTR\r\n\x02\x00\x08\x00\x00\x00\x73\x0d\xc0\x96' >later.ktr
	tail -c +17 "$FROZEN/probes.ktr" >>later.ktr
	run -1 ktrace report later.ktr
	contains "$output" "is in format 2, from a newer ktrace"
}

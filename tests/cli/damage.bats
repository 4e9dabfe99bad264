#!/usr/bin/env bats
# Cut and damaged .ktr files. 'make torture' tries a thousand of each.
# shellcheck disable=SC2154 # run sets stderr
load ../helpers

@test "a cut or a flipped byte costs only its own chunks, whose time is named and kept by convert" {
	run -0 "$CHECKOUT/tests/torture/damage" "$([ -n "${SANITIZED:-}" ] && echo 8 || echo 40)"
	contains "$output" 'cut: flagged, with the time of all that is missing'
	contains "$output" 'flip: flagged, with the time of all that is missing'
}

# Each wake-up of a trace, as its task, start and length.
wakeups() {
	{ ktrace latency wakeup --top 1000 --json -i "$1" || true; } | jq -r '.worst[] | "\(.pid) \(.ts) \(.ns)"' | sort
}

@test "no view pairs across the chunks that a cut has taken, in a file or a pipe" {
	ktrace convert "$FIXTURES/sched-mutex.ktr" -o whole.ktr
	wakeups whole.ktr >true
	equal "$(wc -l <true)" 44
	for percent in 60 70 80 90 95; do
		head -c $(($(stat -c %s whole.ktr) * percent / 100)) whole.ktr >cut.ktr
		equal "$(wakeups cut.ktr | comm -23 - true)" ''
		equal "$(wakeups - < <(cat cut.ktr))" "$(wakeups cut.ktr)"
		run -1 --separate-stderr ktrace sched --json -i cut.ktr
		between "$(jq .gaps <<<"$output")" 1 2
	done
}

@test "a damaged head costs no event" {
	for at in 0 6 8 9 15; do
		cat "$FIXTURES/report-basic.ktr" >in.ktr
		printf '\4' | dd of=in.ktr bs=1 seek=$at conv=notrunc status=none
		run -1 --separate-stderr ktrace report in.ktr
		contains "$stderr" 'its first 16 bytes are damaged'
		equal "$output" "$(ktrace report "$FIXTURES/report-basic.ktr")"
	done
}

@test "a mended file that is cut again gets gaps for both cuts" {
	head -c -40 "$FIXTURES/report-basic.ktr" >cut.ktr
	run -1 ktrace convert cut.ktr -o once.ktr
	head -c -40 once.ktr >cut.ktr
	run -1 ktrace convert cut.ktr -o twice.ktr
	equal "$(ktrace info --json twice.ktr | jq -c '[.complete, .uncounted_gaps]')" '[true,4]'
}

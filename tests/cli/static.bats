#!/usr/bin/env bats
# The static build, beside the usual one.
load ../packages/helpers

STATIC=$CHECKOUT/build/static/ktrace

@test "the static build reads a .ktr as the usual one does, and says that it cannot read a trace.dat" {
	[ -z "${SANITIZED:-}" ] || skip "the static build is not what this run tests"
	make_here static
	equal "$(readelf -ld "$STATIC" | grep -cE 'INTERP|NEEDED')" 0
	for command in report "sched -i" "latency wakeup -i"; do
		# shellcheck disable=SC2086 # several words
		equal "$("$STATIC" $command "$FIXTURES/sched-napper.ktr")" "$(ktrace $command "$FIXTURES/sched-napper.ktr")"
	done
	"$STATIC" convert "$FIXTURES/report-basic.ktr" -o out.dat
	equal "$(trace-cmd report -N out.dat | grep -c sys_enter_getpriority)" 10
	run -1 "$STATIC" report out.dat
	contains "$output" "out.dat is a trace.dat, which the static build of ktrace cannot read"
}

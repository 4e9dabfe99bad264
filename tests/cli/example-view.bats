#!/usr/bin/env bats
# The view that docs/architecture.md gives as an example.
load ../helpers

@test "the example view counts the forks that trace-cmd shows, and tells of loss" {
	ktrace convert "$FIXTURES/report-basic.ktr" -o basic.dat
	run -0 "$WORKLOADS/example-view" forks -i "$FIXTURES/report-basic.ktr" --format csv
	equal "$(grep -v ',0$' <<<"$output")" "$(trace-cmd report -N basic.dat | awk '
		/ sched_process_fork:/ { forks[substr($2, 2) + 0]++ }
		END { print "cpu,forks"; for (cpu = 0; cpu < 2; cpu++) if (forks[cpu]) print cpu "," forks[cpu] }')"
	between "${#lines[@]}" 2 3
	run -0 "$WORKLOADS/example-view" forks -i "$FIXTURES/report-gaps.ktr"
	contains "$output" "events were lost"
}

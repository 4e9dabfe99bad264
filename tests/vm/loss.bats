#!/usr/bin/env bats
# Kept + lost = written, and each gap has its own count.
load helpers
load counting

@test "records that fill a page exactly: each gap has its count" {
	# 46 bytes of text make a 68-byte record, 60 to a page with none to spare.
	ktrace record -b 8 -e ftrace:print -- "$WORKLOADS/numbered" 6000 46 1000 stop
	gaps=$(check_numbers 6000)
	between "$gaps" 2 6000
	totals_are 6000
}

@test "records that leave room in the page: each gap has its count" {
	ktrace record -b 8 -e ftrace:print -- "$WORKLOADS/numbered" 4000 200 500 stop
	gaps=$(check_numbers 4000)
	between "$gaps" 2 4000
	totals_are 4000
}

@test "the largest records that the kernel takes: each gap has its count, or is marked" {
	ktrace record -b 16 -e ftrace:print -- "$WORKLOADS/numbered" 300 4054 50 stop
	# No page has room for a count, so two overflows within one read leave their split unproven.
	gaps=$(check_numbers 300 or-marked)
	between "$gaps" 2 300
	between "$(ktrace report | grep DROPPED | grep -vc about)" 2 300
	totals_are 300
}

@test "a reader that races the writer still counts every gap" {
	ktrace record -b 8 -e ftrace:print -- "$WORKLOADS/numbered" 30000 46 30000
	check_numbers 30000
	totals_are 30000
}

@test "the top level's options do not reach the count" {
	echo nooverwrite >"$TRACEFS/trace_options"
	echo stacktrace >"$TRACEFS/trace_options"
	echo nomarkers >"$TRACEFS/trace_options"
	run ktrace record -b 8 -e ftrace:print -- "$WORKLOADS/numbered" 2000 46 1000 stop
	for option in overwrite nostacktrace markers; do echo $option >"$TRACEFS/trace_options"; done
	gaps=$(check_numbers 2000)
	between "$gaps" 2 2000
	totals_are 2000
}

@test "a buffer that refuses new events has exact totals too" {
	run -0 ktrace record -b 8 -O nooverwrite -e ftrace:print -- "$WORKLOADS/numbered" 3000 46 1000 stop
	totals_are 3000
	lost=$(ktrace info --json | jq .lost)
	between "$lost" 3000 6000
	contains "${output//,/}" "$((6000 - lost)) events $lost lost"
}

@test "loss is in the summary with advice, and --fail-on-loss exits 3" {
	run -3 ktrace record -b 8 --fail-on-loss -e ftrace:print -- "$WORKLOADS/numbered" 900 46 900 stop
	lost=$(ktrace info --json | jq .lost)
	contains "${output//,/}" "$((1800 - lost)) events $lost lost"
	contains "$output" "Try a larger buffer (-b"
	contains "$(ktrace info)" "every CPU is complete from"
}

@test "the default buffer loses nothing, and the last partial pages are in the file" {
	run -0 ktrace record --fail-on-loss -e ftrace:print -- "$WORKLOADS/numbered" 5003 46 5003
	equal "$(check_numbers 5003)" 0
}

@test "a flood of switches adds up to the kernel's own counters" {
	start_ktrace record -b 8 -e sched:sched_switch
	kill -STOP "$KTRACE"
	"$WORKLOADS/pingpong" 500 2
	kill -CONT "$KTRACE"
	"$WORKLOADS/pingpong" 500 2
	stop_and_check_counters
	between "$(ktrace info --json | jq .lost)" 1000 100000
}

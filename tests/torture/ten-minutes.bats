#!/usr/bin/env bats
# A long recording, of tasks that come and go.
load ../vm/helpers
load ../vm/counting

@test "a ten-minute recording holds memory flat" {
	start_ktrace record -T -e sched_switch -e sched_waking -e sched_process_exit
	start=$SECONDS
	for minute in {1..10}; do
		while ((SECONDS - start < 60 * minute)); do
			"$WORKLOADS/renamer" 10
			"$WORKLOADS/pingpong" 100 1
			sleep 1
		done
		used[minute]=$(awk '/^RssAnon/ { print $2 }' "/proc/$KTRACE/status")
	done
	stop_and_check_counters
	figures "KB of heap by minute: ${used[*]}; $(jq -r '"\(.events) events, \(.lost) lost"' info.json)"
	between "${used[10]}" 1 $((used[2] + 1024))
}

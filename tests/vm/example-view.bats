#!/usr/bin/env bats
# The view that docs/architecture.md gives as an example.
load helpers

@test "the example view runs live" {
	"$WORKLOADS/example-view" forks -q --format jsonl -F -- "$WORKLOADS/caller" open 1 8 >rows
	equal "$(jq -s 'map(.forks) | add' rows)" 7
}

#!/usr/bin/env bats
# For a guest with many CPUs.
load ../vm/helpers
load ../vm/counting

CPUS=$(nproc)

switch_cpus() {
	local cpu
	for cpu in "${@:2}"; do echo "$1" >"/sys/devices/system/cpu/cpu$cpu/online"; done
}

@test "every CPU's events are kept under its own number" {
	ktrace record --fail-on-loss -e ftrace:print -- "$WORKLOADS/numbered" 200 46 200
	equal "$(file_counts)" "$(seq -f '%g 200' 0 $((CPUS - 1)))"
	check_numbers 200
}

@test "with every CPU overflowing, each gap has its count" {
	ktrace record -b 8 -e ftrace:print -- "$WORKLOADS/numbered" 400 46 400 stop
	equal "$(file_counts)" "$(seq -f '%g 400' 0 $((CPUS - 1)))"
	gaps=$(check_numbers 400)
	between "$gaps" 1 100000
	figures "$CPUS CPUs, $gaps gaps"
}

@test "tasks on all CPUs add up to the kernel's counters, in the order of time, with their names" {
	start_ktrace record -e sched_switch -e sys_enter_getpriority
	for ((cpu = 0; cpu < CPUS; cpu++)); do
		taskset -c $cpu "$WORKLOADS/renamer" 3 &
		tasks+=($!)
	done
	wait "${tasks[@]}"
	stop_and_check_counters
	equal "$(rightly_named)" $((3 * CPUS))
	ktrace report --format csv | tail -n +2 | sort -c -s -t, -k1,1n
}

@test "low CPUs that are offline at the start are recorded once they come online" {
	switch_cpus 0 1 2 3
	start_ktrace record -e sys_enter_getpriority
	taskset -c $((CPUS - 1)) "$WORKLOADS/renamer" 4
	switch_cpus 1 1 2 3
	taskset -c 2 "$WORKLOADS/renamer" 7
	stop_and_check_counters
	equal "$(rightly_named --cpu 2) $(rightly_named --cpu $((CPUS - 1)))" "7 4"
}

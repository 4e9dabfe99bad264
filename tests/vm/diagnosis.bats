#!/usr/bin/env bats
# sched, offcpu and flame on workloads with known answers.
load helpers

MS=1000000

is_in_state() {
	grep -q "^State:.$2" "/proc/$1/status"
}

# The kernel counts from a task's fork to its last switch. So the counters are read while it is
# stopped and again when it is a zombie, and the trace covers all that lies between.
trace_napper() {
	# shellcheck disable=SC2016 # for the inner shells
	sh -c 'sh -c "kill -STOP \$\$; exec $0 napper" >/dev/null & echo $! >pid; exec sleep 240' \
		"$WORKLOADS/blocker" 3>&- &
	eventually test -s pid
	pid=$(cat pid)
	rm pid
	eventually is_in_state "$pid" T
	start_ktrace sched -p "$pid" --json
	read -ra before <"/proc/$pid/schedstat"
	timeout 60 sh -c 'while :; do :; done' 3>&- &
	kill -CONT "$pid"
	eventually is_in_state "$pid" Z
	kill $!
	kill -INT "$KTRACE" 2>/dev/null || true
	wait "$KTRACE"
	read -ra after <"/proc/$pid/schedstat"
	ran=$((after[0] - before[0])) waited=$((after[1] - before[1])) slices=$((after[2] - before[2]))
}

of_napper() {
	jq ".tasks[] | select(.pid == $pid) | $1" ktrace.out
}

agrees_with_schedstat() {
	echo "schedstat: $ran $waited $slices; ktrace: $(of_napper '.run_ns, .wait_ns, .switches' | xargs)"
	equal "$(of_napper .switches)" "$slices" &&
		between "$(of_napper .run_ns)" $((ran * 97 / 100)) $((ran * 103 / 100)) &&
		between "$(of_napper .wait_ns)" $((waited * 97 / 100)) $((waited * 103 / 100))
}

@test "sched gives the switches of /proc/PID/schedstat, and its times within 3%" {
	# One emulated CPU stands still while another runs.
	taskset -pc 0 $BASHPID
	# The host can still stop the guest between the scheduler's look at the clock and the event's.
	for _ in 1 2 3 4; do
		trace_napper
		! agrees_with_schedstat || break
	done
	agrees_with_schedstat
	between "$ran" $((500 * MS)) $((30000 * MS))
	between "$(of_napper .sleep_ns)" $((900 * MS)) $((30000 * MS))
	equal "$(of_napper '.run_ns + .wait_ns + .sleep_ns + .blocked_ns')" "$(of_napper .life_ns)"
}

@test "offcpu says that two threads waited for a mutex, and woke each other" {
	ktrace offcpu -F --json -- "$WORKLOADS/blocker" mutex >result.json
	waits() { jq "[.stacks[] | select(.comm == \"$1\") | .wakers[] | select(.comm == \"$2\")] | $3" result.json; }
	between $(($(waits left right 'map(.ns) | add') + $(waits right left 'map(.ns) | add'))) \
		$((600 * MS)) $((5000 * MS))
	contains "$(jq -c '.stacks[] | select(.comm == "left" and .wakers[0].comm == "right")' result.json)" futex
	equal "$(jq '[.stacks[] | select(.kernel_stack | any(test("nanosleep"))) | .count] | add' result.json)" 10
}

@test "offcpu --state D finds a writer on a frozen filesystem, and who thawed it" {
	while read -r module; do load_module "${module%.ko}"; done < <(cat /kernel/test-modules 2>/dev/null)
	truncate -s 8M disk
	mkfs.ext4 -q disk
	mkdir mount
	mount -o loop disk mount
	fsfreeze -f mount
	touch mount/early 3>&- &
	early=$!
	eventually grep -q 'percpu_rwsem\|sb_start_write' /proc/$early/stack
	ktrace offcpu --state D --duration 300ms --json >stuck.json
	# shellcheck disable=SC2016 # for the inner shell
	run --separate-stderr ktrace offcpu --state D --json -- bash -c '
		dd if=/dev/zero of=mount/file count=1 status=none &
		until grep -q "percpu_rwsem\|sb_start_write" /proc/$!/stack; do sleep 0.05; done
		sleep 0.5; fsfreeze -u mount; wait'
	fsfreeze -u mount 2>/dev/null || true
	wait $early
	umount mount
	equal "$status" 0
	equal "$(jq -c '.stacks[0] | [.pid, .comm, .total_ns >= 3e8]' stuck.json)" "[$early,\"touch\",true]"
	contains "$(jq -c '.stacks[0].kernel_stack' stuck.json)" mnt_want_write
	jq '[.stacks[] | select(.comm == "dd")][0]' <<<"$output" >writer.json
	between "$(jq .max_ns writer.json)" $((500 * MS)) $((30000 * MS))
	contains "$(jq -c .kernel_stack writer.json)" mnt_want_write
	equal "$(jq -r '.wakers[0].comm' writer.json)" fsfreeze
	equal "$(jq -c '[.stacks[].state] | unique' <<<"$output")" '["D"]'
}

@test "flame counts the stack of each event" {
	ktrace flame -e sys_enter_getpriority -F --format folded -- "$WORKLOADS/renamer" 5 >stacks
	equal "$(awk '{ sum += $NF } END { print sum }' stacks)" 10
	equal "$(grep -c '^task-[1-5];.* 1$' stacks)" 5
}

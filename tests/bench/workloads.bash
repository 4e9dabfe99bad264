# shellcheck shell=bash
# What the benchmark traces. Each takes a number of rounds, and runs in a guest.
WORKLOADS=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../../build/tests/workloads

# Copies, searches and pipes: many short processes, system calls and paths.
chores() {
	local round
	for ((round = 0; round < $1; round++)); do
		cp -r /tmp/headers "copy$round"
		grep -rl define "copy$round" | sort | sed -n "$((round % 7 + 1))~9p" | xargs md5sum >sums
		tar -cf - "copy$round" | wc -c >size
		rm -r "copy$round"
	done
}

# Tasks that wake each other, beside short processes.
switches() {
	local round
	for ((round = 0; round < $1; round++)); do
		"$WORKLOADS/pingpong" $((600 + round % 5 * 100)) $((round % 4 + 1))
		"$WORKLOADS/renamer" 4
	done
}

# Direct writes to a loop device, beside tasks that wake each other and threads that share locks.
disk_and_locks() {
	local round disk
	truncate -s 16M disk.img
	disk=$(losetup -f --show disk.img)
	for ((round = 0; round < $1; round++)); do
		dd if=/dev/zero of="$disk" bs=4k count=100 oflag=direct status=none &
		"$WORKLOADS/pingpong" 500 2
		head -c 200k /dev/zero | xz -0 -T 3 --block-size=4k >packed
		wait
	done
	losetup -d "$disk"
}

# Held out: nothing is tuned on it.
timers_and_memory() {
	local round
	for ((round = 0; round < $1; round++)); do
		seq $((2000 + round * 10)) | tac | xz -0 | xz -d | awk '{ seen[$1] = 1 }' &
		sleep 0.02
		wait
	done
}

export -f chores switches disk_and_locks timers_and_memory
export WORKLOADS

#!/usr/bin/env bats
# What a user sees on a terminal of 100 columns, and what the views leave out or add for them.
load helpers

# on_terminal COMMAND: every byte that it sends to a terminal goes to the file "sent".
on_terminal() {
	script -qec "stty cols 100 rows 40; $1" /dev/null </dev/null >sent
}

# The lines that stay: a carriage return followed by "erase line" wipes what came before it.
screen() {
	sed 's/\r$//; s/.*\r\x1b\[K//' sent
}

@test "a live view says what it is doing throughout, and leaves only its result on the screen" {
	on_terminal 'ktrace latency wakeup --duration 2s --interval 500ms'
	contains "$(cat sent)" 'setting the kernel up...'
	grep -Eq '[0-9] s  [0-9,]+ events  ' sent
	contains "$(cat sent)" 'putting the kernel back'
	equal "$(screen | grep -E '\.\.\.|/s  ')" ''
	equal "$(screen | head -n 1)" 'ktrace: recording for 2.00 s'
	screen | grep -qx 'Time from a wake-up until the task runs'
	screen | tail -n 1 | grep -Eq '^ktrace: [0-9,]+ events, 0 lost'
	equal "$(screen | awk 'length > 100')" ''
}

@test "no progress line lands in a command's output, and -q shows none" {
	on_terminal "ktrace record -e sched_switch -- sh -c 'sleep 0.5; echo whole'"
	equal "$(screen | head -n 2)" $'ktrace: recording while sh runs; Ctrl-C stops\nwhole'
	on_terminal 'ktrace record -q -e sched_switch --duration 300ms'
	equal "$(cat sent)" ''
}

@test "an error replaces the progress line" {
	run -1 on_terminal 'ktrace record -e sched_swich'
	equal "$(screen)" "ktrace: this kernel has no event 'sched_swich'; did you mean sched:sched_switch?"
}

@test "latency wakeup leaves out the recorder's own threads, unless -p names one" {
	bash -c 'while sleep 0.1; do :; done' 3>&- &
	ktrace latency wakeup --json -o saved.ktr --duration 1s >result.json
	contains "$(jq -c '[.rows[].comm]' result.json)" '"sleep"'
	equal "$(jq -c '[.rows[], .worst[] | select(.comm == "ktrace")]' result.json)" '[]'
	own=$(ktrace report saved.ktr -F 'sched_waking: comm == "ktrace"' --format jsonl |
		jq -s '.[0].fields.pid')
	between "$(ktrace latency wakeup -i saved.ktr -p "$own" --json | jq .count)" 1 100000
}

@test "latency block names the disk" {
	load_module loop
	truncate -s 1M disk
	disk=$(losetup -f --show disk)
	run ktrace latency block -- dd if=/dev/zero of="$disk" bs=4k count=2 oflag=direct status=none
	losetup -d "$disk"
	contains "$output" "$(cat "/sys/block/${disk#/dev/}/dev") ${disk#/dev/}  write"
}

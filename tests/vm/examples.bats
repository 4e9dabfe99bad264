#!/usr/bin/env bats
# The commands of the docs and the help that trace. tests/cli/examples.bats runs the others.
load helpers
load ../examples

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	mkfifo never
	bash -c 'while :; do read -r </proc/uptime; read -rt 0.05 <>never; done' 3>&- &
	PROCESS=$!
	mkdir bin
	printf '#!/bin/sh\nread -r line </proc/uptime\necho made >made\n' >bin/make
	printf '#!/bin/sh\nshift\nexec "$@"\n' >bin/ssh
	chmod +x bin/*
	cp "$WORKLOADS/examples-server" server
	PATH=$PWD/bin:$PATH
}

# Runs the commands on standard input, with a real pid, and with a short time in place of Ctrl-C.
run_examples() {
	sed -E "s/-p [0-9]+/-p $PROCESS/; s/ --duration [0-9a-z]+//; s/ sleep [0-9]+$/ -- true/
		s|build/tests/workloads|$WORKLOADS|; s/^ktrace mark /ktrace record -e sched_switch -- &/
		/$OFFLINE| -- |ktrace (start|stop|extract|mark|list|check|clean)/!s/ktrace [a-z]+/& --duration 200ms/" >commands
	while read -r command <&4; do
		bash -o pipefail -c "$command" >>results 2>err </dev/null || echo "$command: $(cat err)" >>failures
	done 4<commands
	equal "$(cat failures 2>/dev/null)" ''
}

# There is no time to run everything everywhere, so the kernels share the work.
kernel_for() {
	case $1 in
	*latency*) echo nobpf ;;
	*record* | start | extract | stop) echo 5.10 ;;
	*probes* | *count* | graph) echo 6.1 ;;
	docs/graph.md | *trace-cmd* | mark | list | check | clean) echo newest ;;
	*) echo 6.1-rt ;;
	esac
}

@test "the README's commands run, and show what it shows" {
	examples_of README.md | run_examples
	contains "$(cat results)" "sched_switch: "
	contains "$(cat results)" 'Time from a wake-up until the task runs'
	contains "$(cat results)" 'do_sys_openat2() {'
}

@test "the cookbook's commands run" {
	examples_of docs/cookbook.md | run_examples
	between "$(wc -l <commands)" 10 30
	contains "$(cat results)" 'Events per second'
	contains "$(cat offcpu.svg)" 'Time off the CPUs'
}

@test "this kernel's share of the other examples runs" {
	while read -r module; do load_module "${module%.ko}"; done < <(cat /kernel/test-modules 2>/dev/null)
	{ examples_of README.md && examples_of docs/cookbook.md; } >already
	for source in $(example_sources); do
		[ "$(kernel_for "$source")" != "$KTRACE_GUEST" ] || examples_of "$source"
	done | grep -Ev "$OFFLINE" | grep -vxFf already >share || skip "the $KTRACE_GUEST kernel has no share"
	run_examples <share
}

@test "docs/kernels.md says of this kernel what check says" {
	awk -F '|' -v kernel="$KTRACE_GUEST" '
		function put(names, answer,    count, words, i) {
			count = split(names, words, "`")
			for (i = 2; i < count; i += 2)
				print words[i], answer
		}
		/^## / { exit }
		/^All five/, /^$/ { put($0, "yes") }
		/^\| Feature/ { for (i = 3; i < NF; i++) if ($i == " " kernel " ") column = i }
		/^\| `/ { gsub(/ /, "", $column); put($2, $column) }' OFS='|' "$CHECKOUT/docs/kernels.md" | sort >written
	equal "$(cat written)" "$(ktrace check --json |
		jq -r '.features[] | .feature + "|" + if .present then "yes" else "no" end' | sort)"
}

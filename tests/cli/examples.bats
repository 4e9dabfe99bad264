#!/usr/bin/env bats
# The commands of the docs and the help that read files. tests/vm/examples.bats runs the others.
load ../helpers
load ../examples

# stand_in_for COMMAND: gives each file that an example names a trace with what the example needs.
stand_in_for() {
	local fixture=sched-mutex name
	case $1 in
	'ktrace graph'* | 'ktrace profile'*) fixture=graph ;;
	*irqsoff*) fixture=tracer-irqsoff ;;
	esac
	for name in trace app big before after new web1 db1; do
		cp "$FIXTURES/$fixture.ktr" $name.ktr
	done
	for name in trace big old; do
		cp made.dat $name.dat
	done
}

@test "every example that reads a file runs" {
	ktrace convert "$FIXTURES/sched-mutex.ktr" -o made.dat
	ktrace report "$FIXTURES/sched-mutex.ktr" --time wall | grep -Eom1 '[0-9-]{10}.[0-9:.]{15}' >app.log
	for source in $(example_sources); do examples_of "$source"; done | grep -E "$OFFLINE" | sort -u >commands
	between "$(wc -l <commands)" 25 200
	while read -r command <&4; do
		stand_in_for "$command"
		bash -o pipefail -c "$command" >out 2>err || echo "$command: $(cat err)" >>failures
	done 4<commands
	equal "$(cat failures 2>/dev/null)" ''
}

#!/usr/bin/env bats
# sched, offcpu, flame, diff and the summary, on recordings of tests/workloads/blocker.c.
load ../helpers

MS=1000000
NAPPER=$FIXTURES/sched-napper.ktr
MUTEX=$FIXTURES/sched-mutex.ktr
GAPS=$FIXTURES/sched-gaps.ktr
HOSTILE=$FIXTURES/sched-hostile.ktr

# browse FILE SCRIPT: the document, after the script has run in it. It can call say(TEXT).
browse() {
	local flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-sync
		--disable-background-networking --disable-component-update "--user-data-dir=$PWD/profile")
	[ "$(id -u)" != 0 ] || flags+=(--no-sandbox)
	command -v chromium >/dev/null || skip "chromium is not installed"
	{
		sed '$d' "$1"
		echo "<script><![CDATA[const say = text => document.documentElement.setAttribute('said', text); $2]]></script></svg>"
	} >page.svg
	timeout 100 chromium "${flags[@]}" --dump-dom "file://$PWD/page.svg" >document 2>/dev/null
}

@test "sched has the known sleep and spin, and every switch" {
	ktrace sched -i "$NAPPER" --format jsonl | jq 'select(.comm == "napper")' >task
	between "$(jq .sleep_ns task)" $((990 * MS)) $((1300 * MS))
	# /proc/self/schedstat gave 888 ms, shortly before the exit.
	between "$(jq .run_ns task)" $((888 * MS)) $((1000 * MS))
	equal "$(jq .switches task)" "$(ktrace report "$NAPPER" | grep -c "prev_pid=$(jq .pid task) ")"
}

@test "the times add up for every task and CPU, and only loss leaves some unknown" {
	for file in "$NAPPER" "$GAPS" "$FIXTURES/latency-spinner.ktr"; do
		ktrace sched -i "$file" --json >result
		jq -e 'all(.tasks[]; .run_ns + .wait_ns + .sleep_ns + .blocked_ns + .unknown_ns == .life_ns)' result
		equal "$(jq -c '[.cpus[] | .busy_ns + .idle_ns + .irq_ns + .unknown_ns] | unique' result)" \
			"$(ktrace info --json "$file" | jq -c '[.end_ts - .start_ts]')"
		equal "$(jq .lost result)" "$(ktrace info --json "$file" | jq .lost)"
		jq -e '(.lost > 0) == any(.tasks[]; .unknown_ns > 0)' result
	done
	contains "$(ktrace sched -i "$GAPS")" 'events were lost'
	contains "$(ktrace offcpu -i "$GAPS")" 'events were lost'
	contains "$(ktrace sched -i "$GAPS" --format svg)" 'fill="url(#hatched)"'
}

@test "a tracer's sections change no task's times" {
	ktrace convert "$FIXTURES/latency-spinner.ktr" -v -e 'section*' -o plain.ktr
	equal "$(ktrace sched -i "$FIXTURES/latency-spinner.ktr" --to +2s --json)" \
		"$(ktrace sched -i plain.ktr --to +2s --json)"
}

@test "the runs of the timeline add up to the table, and none spans a gap" {
	equal "$(ktrace sched -i "$NAPPER" --timeline --json | jq '[.runs[].run_ns] | add')" \
		"$(ktrace sched -i "$NAPPER" --json | jq '[.tasks[].run_ns] | add')"
	ktrace report --format jsonl "$GAPS" | jq 'select(.event == "gap")' >gaps
	ktrace sched -i "$GAPS" --timeline --json | jq -e --slurpfile gaps gaps '($gaps | length > 0) and
		all(.runs[] as $run | $gaps[] | .cpu != $run.cpu or .ts >= $run.ts + $run.run_ns or .until <= $run.ts; .)'
}

@test "offcpu and flame account for the sleep that sched finds" {
	asleep=$(ktrace sched -i "$MUTEX" --json | jq '[.tasks[] | .sleep_ns + .blocked_ns] | add')
	equal "$(ktrace offcpu -i "$MUTEX" --json | jq '[.stacks[].total_ns] | add')" "$asleep"
	equal "$(ktrace flame -i "$MUTEX" --format folded | awk '{ sum += $NF } END { printf "%.0f", sum }')" "$asleep"
	contains "$(ktrace offcpu -i "$MUTEX")" 'woken by  right (pid'
}

@test "folded stacks are those of the JSON, and with --top the heaviest, in order" {
	ktrace flame -i "$FIXTURES/graph.ktr" --json | jq -r '.stacks[] | "\(.stack) \(.ns)"' >expected
	(($(wc -l <expected) > 20))
	diff <(sort expected) <(ktrace flame -i "$FIXTURES/graph.ktr" --format folded | sort)
	diff <(head -n 5 expected) <(ktrace flame -i "$FIXTURES/graph.ktr" --format folded --top 5)
}

@test "a flame graph of calls has the time that profile finds" {
	equal "$(ktrace flame -i "$FIXTURES/graph.ktr" --json | jq '[.stacks[] | select(.frame == "schedule") | .ns] | add')" \
		"$(ktrace profile -i "$FIXTURES/graph.ktr" --top 9999 --format jsonl | jq 'select(.function == "schedule") | .self_ns')"
}

@test "a trace without the events gets the line that records them" {
	for view in sched offcpu flame; do
		run -1 ktrace "$view" -i "$FIXTURES/report-gaps.ktr"
		contains "$output" 'ktrace record -e sched_switch'
	done
}

@test "a part of a trace without the events is not taken for the whole" {
	ktrace convert "$NAPPER" -o whole.dat
	# trace-cmd's own files have no such list.
	LC_ALL=C sed s/events_enabled/events_unknown/ whole.dat >foreign.dat
	for view in sched offcpu flame 'latency wakeup' 'count sched_switch'; do
		# shellcheck disable=SC2086
		run -1 ktrace $view -i foreign.dat --from +100s
		contains "$output" 'the chosen part of the trace has no'
	done
	equal "$(ktrace sched -i "$NAPPER" --from +100s --json | jq -c .tasks)" '[]'
	run -1 ktrace flame -i "$MUTEX" --from +100s
	contains "$output" 'the chosen part of the trace has no ftrace:kernel_stack'
}

@test "a gap without a count is never 0 events" {
	ktrace convert "$NAPPER" -o whole.dat
	head -c -5000 whole.dat >cut.dat
	for view in sched offcpu 'latency wakeup' 'count sched_switch'; do
		# shellcheck disable=SC2086
		run -1 ktrace $view -i cut.dat
		contains "$output" 'An unknown number of events were lost in'
		# shellcheck disable=SC2086
		equal "$(ktrace $view -i cut.dat --json 2>/dev/null | jq '.gaps > 0 and .uncounted_gaps == .gaps')" true
	done
}

@test "two files of one host have report's names in every view" {
	for view in sched 'sched --timeline' offcpu 'latency wakeup --by cpu' 'count sched_switch --by cpu' \
		'count sched_switch --by next_pid' 'count sched_switch --by host'; do
		# shellcheck disable=SC2086
		equal "$(ktrace $view -i "$NAPPER" -i "$MUTEX" --format jsonl | jq -sc 'map(.host) | unique')" '["guest","guest#2"]'
	done
	contains "$(ktrace sched -i "$NAPPER" -i "$MUTEX" --format svg)" 'CPU 0 guest#2'
}

@test "diff scales for duration and names what differs" {
	ktrace diff --json "$NAPPER" "$MUTEX" >result
	equal "$(jq '.events[] | select(.name == "sched:sched_switch") | .before | round' result)" \
		"$(ktrace info --json "$NAPPER" | jq '(.end_ts - .start_ts) as $ns | .types[] |
			select(.event == "sched:sched_switch") | .count * 1e9 / $ns | round')"
	equal "$(jq -c '.tasks[0] | [.name, .measure, .after]' result)" '["napper","run",0]'
	contains "$(jq .notes result)" 'The scope differs'
	equal "$(ktrace diff --json "$MUTEX" "$MUTEX" | jq -c '[.notes, ([.tasks[], .latencies[] | .change] | unique)]')" '[[],[0]]'
}

@test "the summary names the busiest task and what to try next" {
	equal "$(ktrace report --summary --format jsonl "$NAPPER" | jq -r '.tasks[0].comm')" napper
	contains "$(ktrace report --summary "$NAPPER")" 'ktrace latency wakeup -i FILE'
}

@test "text fits 100 columns and holds no control characters" {
	for file in "$HOSTILE" "$GAPS"; do
		ktrace sched -i "$file"
		ktrace sched -i "$file" --timeline
		ktrace offcpu -i "$file"
		ktrace diff "$file" "$NAPPER"
	done >shown
	ktrace flame -i "$HOSTILE" --format text >>shown
	between "$(wc -L <shown)" 1 100
	run -1 grep -P '[\x00-\x1f]' shown
}

@test "in a browser the flame graph zooms and searches, and a hostile name stays text" {
	ktrace flame -i "$HOSTILE" >flame.svg
	browse flame.svg "
		const frame = name => document.querySelector('[data-name=' + name + ']');
		const width = name => Math.round(frame(name).querySelector('rect').getBoundingClientRect().width);
		const before = width('left'), box = document.getElementById('search');
		frame('left').dispatchEvent(new Event('click'));
		const zoomed = [before < 600, width('left'), width('right')];
		dispatchEvent(new KeyboardEvent('keydown', { key: 'Escape' }));
		box.value = 'SCHEDULE';
		box.dispatchEvent(new Event('input'));
		say([...zoomed, width('left') == before, document.getElementById('matched').textContent,
			frames.some(f => f.name.startsWith('<a>&')), document.querySelectorAll('a').length]);"
	contains "$(cat document)" 'said="true,1180,0,true,100.0% matched,true,0"'
}

@test "in a browser the lanes are well formed with a hostile name" {
	ktrace sched -i "$HOSTILE" --format svg >lanes.svg
	browse lanes.svg "say([[...document.querySelectorAll('title')].some(t => t.textContent.startsWith('<a>&')),
		document.querySelectorAll('a, parsererror').length]);"
	contains "$(cat document)" 'said="true,0"'
}

@test "a summary gives the origin of a trace.dat once, however many instances it has" {
	"$WORKLOADS/make-dat" instance >two.dat
	ktrace report two.dat | grep -q '^later: '
	ktrace report --summary two.dat >summary
	equal "$(grep -c 'kernel: ' summary)" 1
	equal "$(ktrace report --summary "$FIXTURES"/timeline-{alpha,beta}.ktr | grep -c '^host: ')" 2
}

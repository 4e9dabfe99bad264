#!/usr/bin/env bats
# trace.dat in and out. The expected events are make-dat's own, or trace-cmd's.
# shellcheck disable=SC2154 # run sets stderr
load ../helpers

KINDS=('' v7 'v7 zstd' 'v7 zlib' big-endian 32-bit 'big-endian 32-bit 64k' 'v7 zstd big-endian 64k'
	'v7 zlib big-endian 32-bit' odd-options 'v7 zstd odd-options' 16k 'v7 zstd backwards' labels)

# make_dat 'WORD...' FILE
make_dat() {
	local words
	read -ra words <<<"$1"
	"$WORKLOADS/make-dat" "${words[@]}" >"$2"
}

squeeze() {
	tr -s ' \t' ' ' | sed 's/^ //'
}

ticks() {
	echo cpus=3
	awk 'BEGIN {
		for (n = 0; n < 3000; n++)
			printf "%s-%d [%03d] %d.%06d000: tick: n=%d minus=%d in=%s word=tock\n",
				n % 2 ? "right hand" : "left", 100 + n % 2, n % 2 * 2, 5 + (n >= 1500), n,
				n, 0 - n, n % 2 ? "odd" : "even"
	}'
}

# What ktrace prints, without the module that the kernel adds to a symbol and trace-cmd does not.
report() {
	local text=report.$BASHPID
	ktrace report -t "$@" >"$text"
	squeeze <"$text" | sed 's/ \[module\]//'
}

need_samples() {
	[ -n "${KTRACE_SAMPLES:-}" ] || skip "KTRACE_SAMPLES names no folder of trace.dat files"
	SAMPLES=("$KTRACE_SAMPLES"/*.dat)
}

# overwrite FILE OFFSET BYTES, with BYTES as printf's %b takes them
overwrite() {
	printf '%b' "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

@test "every version, compression, byte order, word size and page size gives the same events" {
	ticks >expected
	for kind in "${KINDS[@]}"; do
		echo "kind: $kind"
		make_dat "$kind" in
		report in >actual
		diff expected actual
	done
}

@test "pages that are smaller than this machine's read, wherever they fall" {
	make_dat 'tiny v7' few
	make_dat 'tiny v7 200-cpus' many
	report few | tail -n +2 >expected
	equal "$(wc -l <expected)" 80
	report many | tail -n +2 | diff expected -
}

@test "trace-cmd agrees on the files that it can open" {
	# It does not find a string by an address in the other byte order.
	ticks | sed 's/ word=.*//' >expected
	for kind in '' 'v7 zstd' 'big-endian 32-bit 64k' 'v7 big-endian'; do
		make_dat "$kind" in.dat
		trace-cmd report -t in.dat | squeeze | sed 's/ word=.*//' | diff expected -
	done
}

@test "a trace.dat is read from standard input, and told by its content" {
	make_dat 'v7 zlib' in.ktr
	report - < <(cat in.ktr) >piped
	report - <in.ktr >redirected
	diff <(ticks) piped
	diff <(ticks) redirected
}

@test "info has the file's provenance and counts" {
	make_dat 'v7 zstd loss' in.dat
	equal "$(ktrace info --json in.dat | jq -c '[.host, .kernel, .clock, .events, .lost, .uncounted_gaps, .complete]')" \
		'["board","6.1.0","local",3000,42,1,true]'
}

@test "a gap lies between two events of its CPU, with its count if the page has one" {
	for kind in loss 'v7 zlib big-endian loss'; do
		make_dat "$kind" in.dat
		# A page holds 112 events.
		equal "$(ktrace report --json in.dat | jq -c 'select(.event == "gap") | [.cpu, .lost, .ts, .until]' | xargs)" \
			'[0,42,5000222000,5000224000] [2,null,5000223000,5000225000]'
	done
}

@test "--date files have trace-cmd's times, which are wall times" {
	make_dat date in.dat
	diff <(trace-cmd report -t in.dat | squeeze) <(report in.dat)
	contains "$(TZ=UTC ktrace report --time wall in.dat | sed -n 2p)" '09:46:45.000000'
}

@test "a guest's times are corrected as trace-cmd corrects them, or said to be beyond that" {
	for kind in guest 'v7 zstd guest'; do
		make_dat "$kind" in.dat
		diff <(trace-cmd report -t in.dat | squeeze) <(report in.dat)
		equal "$(ktrace report --json in.dat | head -n 1 | jq .ts)" 10002000000
	done
	make_dat half-guest in.dat
	run -1 --separate-stderr ktrace report in.dat
	contains "$stderr" "cannot be put on the host's clock"
	equal "$(grep -c tick <<<"$output")" 3000
}

@test "events from before a reboot get no names from after it" {
	make_dat 'v7 last-boot' in.dat
	run -0 --separate-stderr ktrace report in.dat
	contains "$stderr" 'before a reboot'
	equal "$(grep -c 'tick.*0xffffffff81000[01]08' <<<"$output")" 3000
}

@test "an address is named by its function's first alias, never by a label, also after a round trip" {
	make_dat labels in.dat
	ktrace convert in.dat -o out.ktr
	ktrace convert out.ktr -o out.dat
	ktrace convert in.dat -o direct.dat
	for file in out.ktr out.dat direct.dat; do
		diff <(ticks) <(report $file)
	done
	diff <(ticks) <(trace-cmd report -t out.dat | squeeze)
}

@test "the page size is the traced machine's, through every conversion" {
	for kilobytes in 16 64; do
		make_dat ${kilobytes}k in.dat
		ktrace convert in.dat -o out.ktr
		ktrace convert out.ktr -o out.dat
		equal "$(ktrace info --json out.ktr | jq .page_size)" $((kilobytes << 10))
		equal "$(od -An -tu4 -j 14 -N 4 out.dat | xargs)" $((kilobytes << 10))
	done
}

@test "a task's name with a space and a colon stays one name, and rows keep their keys" {
	make_dat '' in.dat
	overwrite in.dat "$(grep -abo 'right hand' in.dat | cut -d: -f1)" 'a: b-1 [0]'
	equal "$(ktrace report --json in.dat | sed -n 2p)" \
		'{"ts":5000001000,"cpu":2,"pid":101,"comm":"a: b-1 [0]","event":"test:tick","fields":{"n":1,"minus":-1,"ip":18446744071578845448,"ip_sym":"odd","word":"tock"}}'
	equal "$(ktrace report --format csv in.dat | sed -n '1p;3p' | cut -d, -f1-5)" \
		$'ts,cpu,pid,comm,event\n5000001000,2,101,a: b-1 [0],test:tick'
	equal "$(ktrace report in.dat | wc -l)" 3001
}

@test "pages that lie past 4 GB are read" {
	[[ ${BUILD:-} != *armhf* ]] || skip "a 32-bit ktrace cannot map such a file"
	make_dat '' in.dat
	places=$(($(grep -abo flyrecord in.dat | cut -d: -f1) + 10))
	start=$(od -An -tu8 -j $((places + 32)) -N 8 in.dat)
	tail -c +$((start + 1)) in.dat >pages
	dd if=pages of=in.dat bs=4096 seek=$((1 << 20 | start / 4096)) status=none
	dd if=/dev/zero of=in.dat bs=4096 seek=$((start / 4096)) count=4 conv=notrunc status=none
	overwrite in.dat $((places + 36)) '\1'
	diff <(ticks) <(report in.dat)
}

@test "instances are named as trace-cmd names them, and survive .ktr and .dat" {
	for kind in instance 'v7 zstd instance'; do
		make_dat "$kind loss" in.dat
		trace-cmd report -t in.dat >theirs
		report in.dat >ours
		equal "$(grep -c '^later: .*tick' ours)" 3000
		# trace-cmd leaves the name off the line that follows a gap.
		diff <(grep tick theirs | squeeze | grep -v "n=22[45] ") <(grep tick ours | grep -v "n=22[45] ")
		ktrace convert in.dat -o out.ktr
		diff ours <(report out.ktr)
		diff ours <(report - < <(cat out.ktr))
		for version in 6 7; do
			ktrace convert out.ktr --file-version $version -o out.dat
			trace-cmd report -t out.dat | diff theirs -
		done
	done
}

@test "each line of a latency-format file is an event, with its task, CPU, flags and time" {
	cat >expected <<-'END'
		cpus=3
		<idle>-0 0..... 0.000000000: latency: # tracer: irqsoff
		<idle>-0 0..... 0.000000000: latency: # latency: 250 us, #2/2, CPU#2
		right ha-101 2d.h1. 0.000003000: latency: odd <-even
		right ha-101 2dN.1. 0.000250000: latency: even <-odd
		<idle>-0 2..... 0.000250000: latency: => last
	END
	for kind in latency 'v7 latency' 'v7 zlib big-endian latency'; do
		make_dat "$kind" in.dat
		report -l in.dat | diff expected -
	done
}

@test "what ktrace writes, trace-cmd reads: both versions, with names, symbols and gaps" {
	for kind in loss 'big-endian 32-bit loss' 'v7 zstd 64k'; do
		make_dat "$kind" in.dat
		trace-cmd report -t in.dat >expected
		ktrace convert in.dat -o middle.ktr
		ktrace convert middle.ktr -o 6.dat
		ktrace convert middle.ktr --file-version 7 --format dat -o - | cat >7.dat
		for version in 6 7; do
			equal "$(head -c 11 $version.dat | tail -c 1)" $version
			trace-cmd report -t $version.dat 2>&1 | diff expected -
			diff <(report in.dat) <(report $version.dat)
		done
	done
}

@test "filters and a time range apply on the way to .dat" {
	make_dat '' in.dat
	ktrace convert in.dat --from 6.002 --to 6.0021 -F 'tick: n & 1' -o out.dat
	diff <(trace-cmd report -t out.dat | squeeze | tail -n +2) <(ticks | grep -E 'n=20[0-9][13579] ')
}

@test "a cut file gives the events before the cut, a message and exit 1" {
	ticks | sort >all
	for kind in '' v7 'v7 zstd' 'v7 zlib'; do
		make_dat "$kind" whole.dat
		size=$(stat -c %s whole.dat)
		before=0
		for cut in 5 12 40 300 900 $(seq 4200 $((size / 5)) $((size - 1))) $((size - 1)); do
			echo "kind: $kind, cut: $cut"
			head -c "$cut" whole.dat >cut.dat
			status=0
			ktrace report -t cut.dat >out 2>err || status=$?
			equal $status 1
			contains "$(<err)" 'is cut'
			grep tick out | squeeze | sed 's/ \[module\]//' >got
			equal "$(sort got | comm -23 - all)" ''
			between "$(wc -l <got)" "$before" 3000
			before=$(wc -l <got)
		done
		equal "$before" 3000
	done
}

@test "each CPU that a cut has taken events from has a gap, from its last event to the trace's" {
	for kind in '' v7 'v7 zstd' instance 'v7 instance' 'v7 zlib instance'; do
		make_dat "$kind" whole.dat
		size=$(stat -c %s whole.dat)
		# The edge of a page, too: no broken record gives that cut away.
		for cut in $(seq 5000 $((size / 6)) $((size - 1))) 8192; do
			echo "kind: $kind, cut: $cut"
			head -c "$cut" whole.dat >cut.dat
			run -1 ktrace convert cut.dat -o cut.ktr
			ktrace report --json cut.ktr >got
			ktrace report --json cut.dat | diff got - || [ "${PIPESTATUS[*]}" = '1 0' ]
			jq -es --argjson lanes "$([[ $kind == *instance ]] && echo 4 || echo 2)" '
				def ticks: map(select(.event != "gap"));
				(ticks | .[-1].ts // 0) as $last | group_by([.instance, .cpu]) |
				length == $lanes and all((ticks | length) == 1500 or
					(.[-1] | .event == "gap" and .until == $last) and
					.[-1].ts <= (ticks | .[-1].ts // 5000000000))' got
		done
	done
}

@test "the events that a full buffer dropped are a gap from their CPU's last event to the trace's" {
	make_dat dropped in.dat
	run -0 ktrace report --json in.dat
	equal "$(jq -c 'select(.event == "gap") | [.cpu, .lost, .exact, .ts, .until]' <<<"$output")" \
		'[0,7,false,6002998000,6002999000]'
}

@test "a time after the last event is said to be after the trace" {
	make_dat '' in.dat
	run -0 --separate-stderr ktrace report --from 6.003 in.dat
	contains "$stderr" 'after the trace, which ends at 6.002999'
	run -0 --separate-stderr ktrace report --from 5.5 --to 5.6 in.dat
	equal "$stderr" ''
	ktrace convert in.dat -o in.ktr
	run -0 --separate-stderr ktrace report --from 6.003 - < <(cat in.ktr)
	contains "$stderr" 'after the trace, which ends at 6.002999'
}

@test "a damaged page is a gap, and the pages after it are read" {
	# The second page of CPU 0: its length, a record's length, or all of it.
	for damage in '8200 \xff\xff\xff\x0f' '8208 \0\0\0\0\xf0\xff\xff\xff' "8192 $(printf '\\0%.0s' {1..4096})"; do
		make_dat '' in.dat
		overwrite in.dat "${damage%% *}" "${damage#* }"
		run -1 --separate-stderr ktrace report in.dat
		contains "$stderr" 'events of CPU 0, at byte 8192, are damaged'
		contains "$output" 'CPU:0 [EVENTS DROPPED] from 5.000222 to 5.000448 (the file is damaged here)'
		equal "$(grep -c tick <<<"$output")" $((3000 - 112))
	done
}

@test "the records before the damage in a page are kept" {
	make_dat '' in.dat
	overwrite in.dat $((8208 + 10 * 36)) '\0\0\0\0\xf0\xff\xff\xff'
	run -1 --separate-stderr ktrace report in.dat
	contains "$output" 'from 5.000242 to 5.000448 (the file is damaged here)'
	equal "$(grep -c tick <<<"$output")" $((3000 - 102))
}

@test "a damaged chunk costs only its own events" {
	make_dat 'v7 zlib' in.dat
	overwrite in.dat 4200 'damage'
	run -1 --separate-stderr ktrace report in.dat
	contains "$stderr" 'events of CPU 0'
	equal "$(grep -c tick <<<"$output")" $((3000 - 2 * 112))
}

@test "no changed byte crashes or hangs ktrace, or gives an empty success" {
	RANDOM=1
	for kind in instance 'v7 instance' 'v7 zstd'; do
		make_dat "$kind" whole.dat
		size=$(stat -c %s whole.dat)
		for try in {1..24}; do
			at=$((try % 4 ? RANDOM % 1400 : size - 1 - RANDOM % 150))
			cp whole.dat in.dat
			overwrite in.dat $at "\\x$(printf %x $((RANDOM % 256)))"
			status=0
			timeout 30 ktrace report in.dat >out 2>&1 || status=$?
			echo "kind: $kind, at: $at, status: $status"
			[ $status = 1 ] || { [ $status = 0 ] && [ "$(wc -l <out)" -gt 1000 ]; }
		done
	done
}

@test "three million events are read, written and cut in 128 MB" {
	make_dat 'v7 zstd long' in.dat
	(
		[ -n "${SANITIZED:-}" ] || ulimit -d $((128 << 10))
		ktrace convert in.dat -o out.dat
		equal "$(ktrace info --json out.dat | jq .events)" 3000000
		ktrace convert out.dat --from 7 --to 7.5 -o part.ktr
		equal "$(ktrace report --json part.ktr | wc -l)" 500001
	)
}

@test "each export is written in less memory than its size" {
	[ -z "${SANITIZED:-}" ] || skip "a sanitizer reserves more than the limit"
	make_dat 'v7 zstd long' in.dat
	# The format, the limit in MB, and where to stop. Threads' stacks count, and CSV has six.
	for run in 'csv 128 7.1' 'pftrace 40 6.7' 'db 40 7'; do
		read -r format limit end <<<"$run"
		(
			ulimit -d $((limit << 10))
			ktrace convert in.dat --to "$end" --format "$format" -o out
		)
		between "$(stat -c %s out)" $((limit << 20)) $((limit << 22))
	done
}

@test "the samples give trace-cmd's tasks, times and events" {
	need_samples
	for sample in "${SAMPLES[@]}"; do
		trace-cmd report -t "$sample" | grep -aoE '^.* \[[0-9]+\] +[0-9.]+: \w+:' >theirs
		ktrace report -t "$sample" >text
		grep -aoE '^.* \[[0-9]+\] +[0-9.]+: \w+:' text | diff theirs -
		between "$(wc -l <theirs)" 43 51797
	done
}

@test "the samples give trace-cmd's fields, and its short scheduler lines on request" {
	need_samples
	# Without the task, whose name trace-cmd -N does not learn from the events.
	lines() { grep -aE " ($1): " | sed 's/^[^[]*//' | squeeze; }
	for sample in "${SAMPLES[@]}"; do
		diff <(trace-cmd report -N "$sample" | lines 'sched_\w+|cpu_\w+|softirq_\w+|print') \
			<(ktrace report "$sample" | lines 'sched_\w+|cpu_\w+|softirq_\w+|print')
		# The plugin has the state letters of an old kernel.
		diff <(trace-cmd report "$sample" | lines 'sched_\w+' | sed -E 's/\] [^SRD ][^ ]* ==>/] ==>/') \
			<(ktrace report --format trace-cmd "$sample" | lines 'sched_\w+' | sed -E 's/\] [^SRD ][^ ]* ==>/] ==>/')
	done
}

@test "the samples come back from .ktr with the same trace-cmd report" {
	need_samples
	for sample in "${SAMPLES[@]}"; do
		ktrace convert "$sample" -o middle.ktr
		ktrace convert middle.ktr -o back.dat
		cmp <(trace-cmd report -t "$sample") <(trace-cmd report -t back.dat)
	done
}

@test "a page whose time is far off is damage; a small step back is kept as it is" {
	make_dat '' in.dat
	overwrite in.dat $((8192 + 5)) '\x01'
	run -1 --separate-stderr ktrace report in.dat
	contains "$stderr" 'events of CPU 0'
	equal "$(grep -c tick <<<"$output")" 3000

	make_dat '' in.dat
	overwrite in.dat $((8192 + 1)) '\x00'
	trace-cmd report -t in.dat | squeeze >expected
	report in.dat | diff expected -
	ktrace convert in.dat -o out.ktr
	ktrace convert out.ktr -o out.dat
	trace-cmd report -t out.dat | squeeze | diff expected -
}

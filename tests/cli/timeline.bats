#!/usr/bin/env bats
# Each marker of these traces, "step N at TIME", holds the wall time just before it was written.
# alpha and beta are two boots. The execs are of alpha's boot: a sleep follows each of its first steps.
load ../helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export TZ=UTC
	cp "$FIXTURES/timeline-alpha.ktr" a.ktr
	cp "$FIXTURES/timeline-beta.ktr" b.ktr
	cp "$FIXTURES/timeline-alpha-execs.ktr" execs.ktr
}

rows() {
	ktrace report --format jsonl "$@"
}

marker_times() {
	ktrace report -e print "$1" | awk '/step/ { print $NF }'
}

# One letter for each marker or log line, in order.
pattern() {
	rows -e print "$@" | jq -j 'if .event == "ktrace:log" then "L" else "m" end'
}

# log_with FORMAT: a line for each of beta's markers.
log_with() {
	local time
	for time in $(marker_times b.ktr); do date -d "@$time" "+$1"; done
}

@test "two boots merge in the order of their wall clocks, and lose no event" {
	equal "$(ktrace report a.ktr b.ktr -e print | awk '/step/ { print $NF }')" \
		"$( (marker_times a.ktr && marker_times b.ktr) | sort)"
	rows a.ktr b.ktr >merged
	jq .ts merged | sort -nc
	equal "$(grep '"host":"beta"' merged | cut -d, -f2-)" "$(rows --host b.ktr | cut -d, -f2-)"
	equal "$(grep '"host":"alpha"' merged)" "$(rows --host a.ktr)"
	between "$(jq -s '[.[] | select(.event == "ftrace:print") |
		.wall_ns / 1e6 - (.fields.buf | rtrimstr("\n") | split(" ")[3] | tonumber * 1e3) | fabs] |
		max | floor' merged)" 0 150
}

@test "one boot merges by trace time, and its files get different names" {
	equal "$(rows a.ktr execs.ktr | jq .ts)" "$( (rows a.ktr && rows execs.ktr) | jq .ts | sort -n)"
	run -0 ktrace report a.ktr execs.ktr -e print -e sched_process_exec
	equal "$(awk 'NR > 1 && NR < 7 { printf "%s ", $1 }' <<<"$output")" \
		'alpha#2: alpha: alpha#2: alpha: alpha#2: '
}

@test "--offset moves a file's events, wall times and gaps" {
	equal "$(ktrace report a.ktr b.ktr -e print --offset beta=5s | awk '/step/ { printf "%.1s", $1 }')" \
		"$( (marker_times a.ktr | sed 's/$/ a/' && marker_times b.ktr | awk '{ printf "%.6f b\n", $1 + 5 }') |
			sort | awk '{ printf "%s", $2 }')"
	ktrace report a.ktr b.ktr --offset b.ktr=5s --format csv | tail -n +2 | cut -d, -f2 | sort -nc
	gaps='select(.event == "gap") | .ts, .until'
	equal "$(rows "$FIXTURES/export-gaps.ktr" --offset -1ms | jq "$gaps | . + 1000000")" \
		"$(rows "$FIXTURES/export-gaps.ktr" | jq "$gaps")"
	run -2 ktrace report a.ktr b.ktr --offset gamma=1s
	contains "$output" "'gamma' is none of the files"
	run -2 ktrace report a.ktr --offset -1h
	contains "$output" "before time 0"
}

@test "pipes and trace.dat merge as files do" {
	rows a.ktr b.ktr >expected
	rows <(cat a.ktr) <(cat b.ktr) | jq -c 'del(.ts)' | cmp - <(jq -c 'del(.ts)' expected)
	ktrace convert b.ktr -o b.dat
	rows a.ktr b.dat | jq -c 'del(.comm)' | cmp - <(jq -c 'del(.comm)' expected)
}

@test "a time range of a merge is that part of the whole" {
	rows a.ktr b.ktr >whole
	from=$(sed -n 500p whole | jq .ts) to=$(sed -n 3000p whole | jq .ts)
	seconds() { printf '%d.%09d' $(($1 / 1000000000)) $(($1 % 1000000000)); }
	equal "$(rows a.ktr b.ktr --from "$(seconds "$from")" --to "$(seconds "$to")")" \
		"$(sed -n 500,3000p whole)"
}

@test "damage is blamed on its file" {
	head -c 6000 b.ktr >cut.ktr
	run -1 --separate-stderr rows a.ktr cut.ktr
	# shellcheck disable=SC2154 # set by run
	contains "$stderr" "cut.ktr: "
	equal "$(grep -c '"host":"alpha"' <<<"$output")" "$(rows a.ktr | wc -l)"
}

@test "every kind of log stands between the markers, whatever its line ends and case" {
	for format in '%FT%T.%6NZ x' '%F %T,%3N x' '%b %e %T.%6N host x' '%s.%6N x' '%s%3N x' \
		'{"__REALTIME_TIMESTAMP":"%s%6N","MESSAGE":"x"}' 'level=info ts=%FT%T.%NZ'; do
		log_with "$format" >plain.log
		sed 's/$/\r\n/' plain.log | tr '[:upper:]' '[:lower:]' >windows.log
		tac plain.log | tr '\n' '\r' >reversed.log
		for log in plain windows reversed; do
			equal "$format $(pattern b.ktr --log $log.log)" "$format LmLmLmLmLmLmLmLm"
		done
	done
	TZ=IST-5:30 log_with '%FT%T.%6N%:z x' >zoned.log
	equal "$(pattern b.ktr --log - <zoned.log)" LmLmLmLmLmLmLmLm
	rows -e print b.ktr | jq .ts | awk '{ printf "[%12.6f] x\n", $1 / 1e9 + 0.001 }' >dmesg.log
	equal "$(pattern b.ktr --log dmesg.log)" mLmLmLmLmLmLmLmL
}

@test "lines without a time stay with the line before, and stay text" {
	log_with '%FT%T.%6NZ failed%n%n%tat 2020-01-01 00:00:00' | sed -n '4,6p' >app.log
	printf 'red \033[31m\n' >>app.log
	equal "$(pattern b.ktr --log app.log)" mLLLmmmmmmm
	equal "$(rows b.ktr --log app.log | jq -j '.fields.line // empty')" 134
	contains "$(ktrace report b.ktr --log app.log)" 'red \x1b[31m'
	log_with '{"__REALTIME_TIMESTAMP":"%s%6N","_COMM":"db","_PID":"7","MESSAGE":[104,105]}' >journal
	contains "$(ktrace report b.ktr --log journal)" 'db[7]: hi'
}

@test "a huge log in no order takes little memory" {
	awk 'BEGIN { for (i = 0; i < 600000; i++)
		printf "%d.%06d %100d\n", 1798891202 + (i % 3 - 1) * 500 * (i % 2), i * 7919 % 1000000, i }' >big.log
	/usr/bin/time -f %M -o kilobytes ktrace report b.ktr -e print --log big.log >out
	equal "$(awk '/ log: / { print $(NF - 1), $NF }' out | cksum)" \
		"$(awk '/^1798891202/ { print $1, $2 }' big.log | LC_ALL=C sort | cksum)"
	[ -n "${SANITIZED:-}" ] || between "$(cat kilobytes)" 1 40000
}

@test "a log that cannot be shown says why" {
	echo 'no time here' >app.log
	run -1 ktrace report b.ktr --log app.log
	contains "$output" "has no line with a timestamp"
	TZ=CET-1 log_with '%F %T.%6N x' >app.log
	run -0 ktrace report b.ktr -e print --log app.log
	contains "$output" "no line of app.log is from the time shown"
	equal "$(TZ=CET-1 pattern b.ktr --log app.log)" LmLmLmLmLmLmLmLm
	equal "$(pattern b.ktr --log app.log --offset app.log=-1h)" LmLmLmLmLmLmLmLm
	run -2 ktrace report <(cat b.ktr) --log app.log
	contains "$output" "not a pipe"
}

@test "--around, --from and --to take wall times" {
	log_with '%FT%T.%6NZ' >app.log
	third=$(sed -n 3p app.log)
	equal "$(pattern b.ktr --log app.log --around "$third" --window 100ms)" Lm
	equal "$(pattern b.ktr --log app.log --around "$third" --window 1us)" L
	equal "$(pattern b.ktr --around 12:00:02 --window 1ms)" mm
	equal "$(pattern b.ktr --from "$third" --to "$(marker_times b.ktr | sed -n 6p)")" mmm
	printed=$(ktrace report b.ktr -e print --time wall | grep -m1 -o '2027-[^ ]* [0-9:]*\.[0-9]*')
	equal "$(pattern b.ktr --from "$printed" --to "$printed")" m
	run -0 ktrace report b.ktr --around 11:00:00
	contains "$output" "before the trace"
	run -2 ktrace report b.ktr --around teatime
	run -2 ktrace report b.ktr --window 1ms
}

@test "--host adds columns to CSV" {
	equal "$(ktrace report b.ktr --format csv --host | sed -n 1p)" ts,wall_ns,host,cpu,pid,comm,event,fields
	equal "$(ktrace report b.ktr --format csv --host --time wall | cut -d, -f3 | uniq | xargs)" "host beta"
	equal "$(ktrace report b.ktr --format csv --host)" "$(ktrace report b.ktr --format csv --host --time wall)"
}

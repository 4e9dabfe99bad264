#!/usr/bin/env bats
# secrets.ktr: on secret-host, whose _stext was ffffffffb5600000, a shell wrote "secret-marker" and
# the span "secret-span", and ran /tmp/secret-folder/nap; with stacks.
# secrets-probes.ktr: preemptirq events and probes with pointers, with _stext at ffffffff81000000.
load ../helpers
load ../redaction

@test "no format holds an address, the host, a path, a marker or the command line" {
	kernel_addresses "$FIXTURES/secrets.ktr" >addresses
	[ "$(wc -l <addresses)" -gt 100 ]
	printf '%s\n' secret-{host,marker,span,folder} /usr/bin KTRACE_MARKER >words
	decoded "$FIXTURES/secrets.ktr" >plain
	equal "$(found plain <addresses)" "$(wc -l <addresses)"
	equal "$(found plain <words)" 6
	decoded "$FIXTURES/secrets.ktr" --redact >redacted
	equal "$(spellings <addresses | found redacted)" 0
	equal "$(found redacted <words)" 0
	run ! grep -E 'ffffffffb[5-8][0-9a-f]{6}' redacted
}

@test "times, tasks, symbols and offsets stay" {
	for trace in secrets secrets-probes export-calls export-gaps; do
		ktrace convert --redact "$FIXTURES/$trace.ktr" -o shared.ktr
		outline "$FIXTURES/$trace.ktr" >before
		outline shared.ktr | cmp - before
	done
	contains "$(outline "$FIXTURES/secrets.ktr" --redact)" '=> bprm_execve'
}

@test "what was equal stays equal, and what differed still differs" {
	ktrace convert --redact "$FIXTURES/secrets.ktr" -o shared.ktr
	query='SELECT min(ts), count(*) FROM kmalloc GROUP BY ptr ORDER BY 1'
	equal "$(ktrace query "$query" shared.ktr)" "$(ktrace query "$query" "$FIXTURES/secrets.ktr")"
	mapfile -t paths < <(ktrace query 'SELECT filename FROM sched_process_exec' shared.ktr --format csv)
	# /usr/bin/sh, /usr/bin/ln and /tmp/secret-folder/nap
	equal "${paths[1]%/*}" "${paths[2]%/*}"
	[ "${paths[1]}" != "${paths[2]}" ]
	[[ ${paths[3]} =~ ^(/[a-z]{10}){3}$ ]]
}

@test "each run has a key of its own" {
	query='SELECT ptr FROM kmalloc LIMIT 1'
	first=$(ktrace convert --redact "$FIXTURES/secrets.ktr" -o - | ktrace query "$query" -)
	second=$(ktrace convert --redact "$FIXTURES/secrets.ktr" -o - | ktrace query "$query" -)
	[ "$first" != "$second" ]
}

@test "atrace spans keep their frame" {
	run ktrace report --redact -e print "$FIXTURES/secrets.ktr"
	[[ $output =~ B\|1\|[a-z]{10}$'\n'.*E\|1 ]]
}

@test "filters see the originals, and a pipe is redacted like a file" {
	ktrace convert --redact -F 'sched_process_exec: filename ~ "*secret*"' - -o shared.ktr \
		< <(cat "$FIXTURES/secrets.ktr")
	run ktrace report shared.ktr
	equal "$(grep -c sched_process_exec: <<<"$output")" 1
	contains "$output" '=> bprm_execve'
	[[ $output$(ktrace info --json shared.ktr) != *secret* ]]
}

@test "the base does not show in an offset from it, or in half a pointer" {
	# A missing caller is 0 - _stext, and the probe at vfs_read+4 fetched %ip as a u32.
	printf '%s\n' 2130706432 2166417269 ffffffff81000000 >signs
	decoded "$FIXTURES/secrets-probes.ktr" >plain
	equal "$(found plain <signs)" 3
	decoded "$FIXTURES/secrets-probes.ktr" --redact >redacted
	equal "$(found redacted <signs)" 0
	query='SELECT caller_offs FROM irq_disable'
	equal "$(ktrace query "$query" copy.ktr)" "$(ktrace query "$query" "$FIXTURES/secrets-probes.ktr")"
}

@test "a trace.dat is redacted too, and trace-cmd still names its symbols" {
	ktrace convert "$FIXTURES/secrets.ktr" -o plain.dat
	ktrace convert --redact plain.dat -o shared.dat
	run ! grep -aE 'secret|ffffffffb[5-8]' shared.dat
	equal "$(trace-cmd report shared.dat | grep -c '=> bprm_execve')" \
		"$(ktrace report "$FIXTURES/secrets.ktr" | grep -c '=> bprm_execve')"
}

# same_answer FIXTURE VIEW...: but for pointers, such as those that functions return.
same_answer() {
	ktrace convert --redact "$FIXTURES/$1.ktr" -o shared.ktr
	ktrace "${@:2}" -i "$FIXTURES/$1.ktr" >before
	[ -s before ]
	# A stand-in is random, and may be short, so the original says which lines have one.
	grep -nE '0x[0-9a-f]{7,}' before | sed -E 's,:.*,s/0x[0-9a-f]+//,' >pointers.sed
	ktrace "${@:2}" -i shared.ktr | sed -E -f pointers.sed | diff - <(sed -E -f pointers.sed before)
}

@test "views give the same answers from a redacted trace" {
	same_answer export-calls profile
	same_answer hostile latency wakeup
	same_answer secrets-probes latency irqsoff
	same_answer tracer-irqsoff latency irqsoff
	same_answer count-tables count sys_exit_pwrite64 --hist ret --sum ret
	same_answer graph graph
}

@test "merged hosts stay apart, and log lines are replaced" {
	echo '1798904531.1 secret request' >secret.log
	ktrace report --redact --format jsonl "$FIXTURES"/{secrets,export-calls}.ktr --log secret.log >out
	run ! grep -E 'secret|guest' out
	equal "$(jq -r 'select(.event != "ktrace:log") | .host' out | sort -u | grep -cE '^host-[a-z]{10}$')" 2
	equal "$(grep -c ktrace:log out)" 1
}

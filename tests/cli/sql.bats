#!/usr/bin/env bats
# The fixtures are described in perfetto.bats and redact.bats.
load ../helpers

# ask FIXTURE SQL [OPTION...]: the rows as CSV, without the heading.
ask() {
	ktrace query "$2" -i "$FIXTURES/$1.ktr" --format csv "${@:3}" 2>notes | tail -n +2
}

@test "a database has a typed table for each event, and is private" {
	ktrace convert "$FIXTURES/export-calls.ktr" -o out.db
	equal "$(stat -c %a out.db) $(ls)" '600 out.db'
	equal "$(sqlite3 out.db 'PRAGMA integrity_check')" ok
	equal "$(sqlite3 out.db 'SELECT comm, who, typeof(who) FROM sys_enter_getpriority WHERE which = 1 LIMIT 2')" \
		$'task-5|5|integer\ntask-4|4|integer'
	equal "$(sqlite3 out.db "SELECT count(*) FROM funcgraph_entry WHERE func_sym = '__x64_sys_getpriority'")" 10
	equal "$(sqlite3 out.db "SELECT count(DISTINCT pid) FROM tasks WHERE comm GLOB 'task-*' AND tgid = pid")" 5
	equal "$(sqlite3 out.db "SELECT value FROM provenance WHERE key IN ('host', 'cpu_count') ORDER BY key")" \
		$'2\nguest'
}

@test "events, tasks and event_types each count what trace-cmd does" {
	ktrace convert "$FIXTURES/export-gaps.ktr" -o out.db
	ktrace convert "$FIXTURES/export-gaps.ktr" -o out.dat
	count=$(trace-cmd report out.dat | grep -cE '\[00[01]\]')
	query='SELECT (SELECT count(*) FROM events), (SELECT sum(events) FROM tasks), sum(count) FROM event_types'
	equal "$(sqlite3 -csv out.db "$query")" "$count,$count,$count"
	equal "$(ask export-gaps "$query")" "$count,$count,$count"
}

@test "gaps are a table, and every query tells of them" {
	equal "$(ask export-gaps 'SELECT count(*), sum(lost), min(until >= ts) FROM gaps')" 3,960,1
	equal "$(ask export-gaps 'SELECT count(*) FROM print')" 1040
	contains "$(cat notes)" '960 events were lost in 3 gaps'
}

@test "a field does not displace a common column of the same name" {
	equal "$(ask hostile "SELECT DISTINCT comm, field_comm, field_pid = pid FROM task_newtask WHERE pid = 144")" \
		hostile,hostile,0
}

@test "64-bit values keep every bit" {
	pointer=$(ktrace report -e kmalloc "$FIXTURES/secrets.ktr" | grep -om1 'ptr=ff[0-9a-f]*' | cut -c5-)
	equal "$(ask secrets "SELECT ptr, printf('%x', ptr) FROM kmalloc WHERE ptr = 0x$pointer LIMIT 1")" \
		"$(printf %u "0x$pointer"),$pointer"
}

@test "stacks and arrays are JSON" {
	equal "$(ask secrets "SELECT count(*) FROM kernel_stack
		WHERE caller_sym ->> 0 = 'trace_event_raw_event_sched_process_exec'")" 3
	equal "$(ask secrets 'SELECT DISTINCT json_array_length(args) FROM sys_enter')" 6
}

@test "a probe and its return probe have a table each, and SQL's words can be columns" {
	equal "$(ask secrets-probes 'SELECT k."order", r.ret FROM kprobe_vfs_read k, kretprobe_vfs_read r
		WHERE k.rowid = 1 AND r.rowid = 1')" 832,832
}

@test "only the tables that a query names are loaded" {
	equal "$(ask secrets 'SELECT name FROM sqlite_master WHERE EXISTS (SELECT 1 FROM KMALLOC)')" kmalloc
}

@test "results come as text, JSON, JSON lines and CSV" {
	query="SELECT 1 AS n, 'a,b' AS s, NULL AS n, 1.5 AS r, x'00ff' AS b, 9e999 AS i"
	cp "$FIXTURES/hostile.ktr" trace.ktr
	row='{"n":1,"s":"a,b","n_2":null,"r":1.5,"b":"00ff","i":"Inf"}'
	equal "$(ktrace query "$query")" $'n  s    n_2    r  b     i\n1  a,b  -    1.5  00ff  Inf'
	equal "$(ktrace query "$query" --format jsonl)" "$row"
	equal "$(ktrace query "$query UNION ALL $query" --json | jq -c '.columns[2], .rows')" $'"n_2"\n'"[$row,$row]"
	equal "$(ktrace query "$query" --format csv)" $'n,s,n_2,r,b,i\n1,"a,b",,1.5,00ff,Inf'
	equal "$(ktrace query "$query WHERE 0" --json | jq -c .rows)" '[]'
}

@test "a long result loses no row between its pages" {
	ktrace query 'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 60000) SELECT i FROM n' \
		"$FIXTURES/hostile.ktr" | grep -o '[0-9]*' | cmp - <(seq 60000)
}

@test "a pipe, filters and several statements work" {
	equal "$(ktrace query 'SELECT count(*) FROM print' - --format jsonl < <(cat "$FIXTURES/hostile.ktr"))" \
		'{"count(*)":6}'
	equal "$(ask hostile 'SELECT count(*) FROM print' -p 148)" 1
	equal "$(ask hostile 'CREATE VIEW v AS SELECT * FROM print; SELECT count(*) FROM v; -- done')" 6
	ktrace convert "$FIXTURES/hostile.ktr" --format db -o - | cat >piped.db
	equal "$(sqlite3 piped.db 'SELECT count(*) FROM print')" 6
}

@test "an event that was traced and never happened has no rows" {
	equal "$(ask export-gaps 'SELECT count(*) FROM tasklet_entry')" 0
	run -1 ktrace query 'SELECT func FROM tasklet_entry' "$FIXTURES/export-gaps.ktr"
	contains "$output" 'irq:tasklet_entry never happened'
}

@test "errors name what is near" {
	cp "$FIXTURES/secrets-probes.ktr" trace.ktr
	run -1 ktrace query 'SELECT * FROM irq_disabel'
	contains "$output" 'did you mean irq_disable'
	run -1 ktrace query 'SELECT * FROM vfs_read'
	contains "$output" 'kprobe_vfs_read or kretprobe_vfs_read'
	run -1 ktrace query 'SELECT * FROM zebra'
	contains "$output" event_types
	run -1 ktrace query 'SELECT i.caler_offs FROM irq_disable i'
	contains "$output" 'did you mean caller_offs'
	contains "$output" 'irq_disable has ts, cpu, pid, comm, caller_offs, parent_offs'
	run -1 ktrace query 'SELECT order FROM kprobe_vfs_read'
	contains "$output" 'double quotes'
	run -1 ktrace query 'SELECT * FROM tasks WHERE comm = "zebra"'
	contains "${output//-/ }" 'single quotes'
	run -1 ktrace query 'SELECT abs(-9223372036854775807 - 1)'
	contains "$output" overflow
	run -2 ktrace query ' -- nothing'
	run -2 ktrace query 'DELETE FROM tasks'
	run -2 ktrace query
}

@test "a query makes no file" {
	run -1 ktrace query "ATTACH 'made.db' AS x; SELECT 1" "$FIXTURES/hostile.ktr"
	[ ! -e made.db ]
}

@test "a cut trace gives what is sound, and fails" {
	head -c -100 "$FIXTURES/hostile.ktr" >cut.ktr
	run -1 ktrace convert cut.ktr -o out.db
	contains "$output" 'not whole'
	equal "$(sqlite3 out.db 'SELECT count(*) FROM print')" 6
	run -1 ktrace query 'SELECT count(*) FROM print' cut.ktr --format jsonl
	contains "$output" '{"count(*)":6}'
}

@test "a database that cannot be written leaves the old file" {
	echo old >out.db
	# shellcheck disable=SC2016 # the inner shell expands it
	run -1 bash -c 'ulimit -f 16; ktrace convert "$FIXTURES/secrets.ktr" -o out.db'
	contains "$output" 'File too large'
	equal "$(cat out.db)" old
}

@test "rows of merged files say which host they are from" {
	equal "$(ask secrets 'SELECT host, count(*), min(wall_ns) > 0 FROM print GROUP BY 1 ORDER BY 1' \
		-i "$FIXTURES/export-gaps.ktr")" $'guest,1040,1\nsecret-host,3,1'
}

# Judges one damaged file: prints "cut: OUTCOME" or "flip: OUTCOME", or else what is wrong.

function number(line, key) {
	return match(line, "\"" key "\":[0-9]+") ? substr(line, RSTART + length(key) + 3, RLENGTH) + 0 : -1
}

function is_gap(line) { return line ~ /"event":"gap"/ }

# Without its formats or symbols, an event still has its time, CPU and task.
function identity(line) { return tables_lost ? substr(line, 1, index(line, "\"event\":")) : line }

function wrong(text) { if (!fault) fault = text }

function add_range(list, cpu, from, until,  n) {
	n = ++ranges[list]
	range_cpu[list, n] = cpu; range_from[list, n] = from; range_until[list, n] = until
}

# A gap cannot know of time after all that is left of the file.
function add_gap(list) {
	add_range(list, cpus_known ? number($0, "cpu") : -1, number($0, "ts"), number($0, "until"))
	if (/"lost":null/)
		add_range(list "'s end", cpus_known ? number($0, "cpu") : -1, number($0, "until"), -1)
}

function has_gap(list, cpu, ts) {
	return is_covered(list, cpu, ts) || (ts > last_ts && is_covered(list "'s end", cpu, ts))
}

# A CPU or an end of -1 stands for any.
function is_covered(list, cpu, ts,  n) {
	for (n = 1; n <= ranges[list]; n++)
		if ((range_cpu[list, n] == -1 || range_cpu[list, n] == cpu) && range_from[list, n] <= ts &&
		    (range_until[list, n] == -1 || ts <= range_until[list, n]))
			return 1
	return 0
}

part == "chunks" {
	if (FNR == 1)
		cpus_known = how != "cut" || $3 <= at
	if (how == "cut" ? $3 <= at : at < $2 || at >= $3)
		sound += $4
	else if ($1 ~ /[FSPU]/)
		tables_lost = 1
}

# Messages round times to the microsecond.
part == "message" && /events of CPU [0-9]+ from [0-9.]+ to [0-9.]+ are damaged/ {
	add_range("message", $4, $6 * 1e9 - 501, $8 * 1e9 + 501)
}
part == "message" && match($0, /events after [0-9.]*/) {
	add_range("message", -1, substr($0, RSTART + 13, RLENGTH - 13) * 1e9 - 501, -1)
}
part == "message" && /no events|is empty/ { add_range("message", -1, 0, -1) }

part == "report" {
	lines[++line_count] = $0
	if (number($0, "ts") < last_ts)
		wrong("the report is out of order")
	last_ts = number($0, "ts")
	if (is_gap($0))
		add_gap("report")
	else
		events[++event_count] = identity($0)
}

part == "mended" && is_gap($0) {
	mended_gaps[$0] = 1
	add_gap("mended")
}
part == "mended" && !is_gap($0) && identity($0) != events[++mended_count] {
	wrong("convert kept other events than report")
}

part == "original" {
	changed += $0 != lines[FNR]
	original_count++
	if (is_gap($0)) {
		delete mended_gaps[$0]
	} else if (identity($0) == events[matched + 1]) {
		matched++
	} else {
		missing++
		if (!is_covered("message", number($0, "cpu"), number($0, "ts")))
			wrong("the message does not cover the time of a missing event")
		if (!in_head() && !has_gap("report", number($0, "cpu"), number($0, "ts")))
			wrong("the report has no gap for a missing event")
		if (!in_head() && !has_gap("mended", number($0, "cpu"), number($0, "ts")))
			wrong("the converted file has no gap for a missing event")
	}
}

function in_head() { return how == "cut" && at < 16 }

END {
	for (gap in mended_gaps)
		new_gaps++
	if (status != 1 && (status != 0 || changed || line_count != original_count))
		wrong("the output changed, with status " status)
	if (event_count != sound || matched != event_count)
		wrong(sound " events are in sound chunks, " event_count " were read, " matched " are true")
	if (converted != status || (!in_head() && (whole != 0 || mended_count != event_count)))
		wrong("convert did not make a whole file of the same events")
	if (status && !in_head() && !new_gaps)
		wrong("the converted file hides the damage")
	if (fault)
		print "WRONG: " label ": " fault
	else
		print how ": " (!status ? "unchanged" : missing ? "flagged, with the time of all that is missing" : "flagged, no event missing")
}

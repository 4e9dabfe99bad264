# Turns a page of docs/ into scdoc; or, if "only" is set, the section of that title.
# A table becomes a list, which fits a terminal of any width.

function inline(text,    out, at, target, label) {
	gsub(/!\[[^\]]*\]\([^)]*\)/, "", text)
	while (match(text, /`[^`]+`|\*\*[^*]+\*\*|\*[a-z][a-z ]*\*|\[[^\]]+\]\([^)]+\)/)) {
		out = out plain(substr(text, 1, RSTART - 1))
		label = substr(text, RSTART, RLENGTH)
		text = substr(text, RSTART + RLENGTH)
		if (label ~ /^\[/) {
			at = index(label, "](")
			target = substr(label, at + 2, length(label) - at - 2)
			label = substr(label, 2, at - 2)
			gsub(/`/, "", label)
			out = out plain(label (label == target ? "" : " (" target ")"))
		} else {
			at = label ~ /^\*\*/ ? 2 : 1
			out = out bold(substr(label, at + 1, length(label) - 2 * at))
		}
	}
	return out plain(text)
}

function end_paragraph() {
	if (paragraph == "")
		return
	if (bullet == "")
		put_line("", inline(paragraph))
	else
		print bullet inline(paragraph)
	paragraph = bullet = ""
}

function split_row(cells,    count, i) {
	gsub(/\\\|/, SUBSEP)
	count = split(substr($0, 2), cells, "|") - 1
	for (i = 1; i <= count; i++) {
		gsub(/^ +| +$/, "", cells[i])
		gsub(SUBSEP, "|", cells[i])
	}
	return count
}

function put_row(    cells, count, i, lines) {
	count = split_row(cells)
	print ""
	if (cells[1] != "")
		put_line("", inline(cells[1]))
	for (i = 2; i <= count; i++)
		if (cells[i] != "")
			lines = lines (lines == "" ? "" : ". ") \
				(count > 2 && headings[i] != "" ? headings[i] ": " : "") cells[i]
	if (lines != "")
		put_line("\t", inline(lines))
}

!fenced && /^#+ / {
	end_paragraph()
	depth = length($1)
	title = substr($0, depth + 2)
	gsub(/`/, "", title)
	if (title == only)
		top = depth
	else if (depth <= top)
		exit
	if (only == "" || top)
		put_heading(depth == 1 || depth == top ? "#" : "##", title)
	next
}

only != "" && !top {
	fenced = /^```/ ? !fenced : fenced
	next
}

/^```/ {
	end_paragraph()
	fenced = !fenced
	print fenced ? "\n```" : "```\n"
	next
}

fenced {
	put_literal($0)
	next
}

/^    / && paragraph == "" {
	if (!indented++)
		print "```"
	put_literal(substr($0, 5))
	next
}

indented {
	print "```"
	indented = 0
}

/^\|/ {
	if (!row)
		gsub(/`/, "")
	if (++row == 1 && split_row(headings) == 2 && headings[1] != "")
		print "_" plain(headings[1] (headings[2] == "" ? "" : " / " headings[2])) "_"
	else if (row > 2)
		put_row()
	next
}

$0 == "" {
	end_paragraph()
	row = 0
	print ""
	next
}

/^(-|[0-9]+\.) / {
	end_paragraph()
	bullet = $1 == "-" ? "- " : ". "
	sub(/^[^ ]+ /, "")
}

{
	sub(/^ +/, "")
	paragraph = paragraph (paragraph == "" ? "" : " ") $0
}

END {
	end_paragraph()
	print indented ? "```\n" : ""
	if (only != "" && !top) {
		print FILENAME " has no section called " only >"/dev/stderr"
		exit 1
	}
}

# Rids scdoc's roff of what mandoc -Tlint objects to: a lower-case title, empty paragraphs, long lines.

/^\.TH / {
	$2 = toupper($2)
}

/^\.PP?$/ {
	wants_paragraph = previous !~ /^\.S[HS]/
	next
}

{
	if (wants_paragraph && !/^\.(S[HS]|RE)/)
		print ".PP"
	wants_paragraph = wants_paragraph && /^\.RE/
	previous = $0
}

/^\.nf/, /^\.fi/ {
	print
	next
}

{
	# mandoc counts eight bytes for a character that is not ASCII.
	width = /[^ -~]/ ? 36 : 78
	while (!/^\./ && length($0) > width && match(substr($0, 1, width), /[^ \\] [^ ]*$/)) {
		print substr($0, 1, RSTART)
		$0 = substr($0, RSTART + 2)
		sub(/^ +/, "")
		sub(/^[.']/, "\\\\\\&&")
	}
	print
}

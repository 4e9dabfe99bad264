# Turns one part of "ktrace [COMMAND] --help" into scdoc. Blank lines divide the help into a title,
# examples, the usage, and groups of rows in which two spaces end the first column.

function put_row(    at, tag) {
	sub(/^ +/, "")
	at = index($0, "  ")
	tag = substr($0, 1, at - 1)
	$0 = substr($0, at)
	sub(/^ +/, "")
	print (group == "Commands" ? bold("ktrace-" tag) "(1)" : bold(tag))
	put_line("\t", plain($0))
	print ""
}

NR == 1 {
	is_command = !/^ktrace:/
}

$0 == "" {
	if (block++ == 1 && part == "examples")
		print "```\n"
	else if (block == 1 && part == "examples")
		print "\n# EXAMPLES\n\n```"
	next
}

block == 0 && part == "name" {
	sub(/^ktrace /, "ktrace-")
	sub(/: /, " - ")
	put_heading("#", "name")
	print plain($0)
}

block == 1 && part == "examples" {
	put_literal(substr($0, 3))
}

block == 2 && part == "synopsis" {
	match($0, / ktrace( [a-z]+)?/)
	put_heading("#", "synopsis")
	print bold(substr($0, RSTART + 1, RLENGTH - 1)) plain(substr($0, RSTART + RLENGTH))
}

block > 2 && part == "options" {
	if (/^[^ ].*:$/) {
		group = substr($0, 1, length($0) - 1)
		if (!titled++ && is_command)
			put_heading("#", "options")
		if (group != "Options")
			put_heading(is_command ? "##" : "#", group)
	} else if (/^ /) {
		put_row()
	}
}

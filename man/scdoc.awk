# Writes scdoc, for help.awk and markdown.awk.

# Puts a backslash before each of the given characters.
function quote(text, special,    out, i, c) {
	for (i = 1; i <= length(text); i++) {
		c = substr(text, i, 1)
		out = out (index(special, c) ? "\\" : "") c
	}
	return out
}

function plain(text) {
	return quote(text, "\\*_+")
}

function bold(text) {
	return "*" plain(text) "*"
}

# The first character of a line could start a list, a table or a comment.
function put_line(indent, text) {
	print indent (text != "" && index("#-|[]:;`", substr(text, 1, 1)) ? "\\" : "") text
}

function put_heading(marks, text) {
	print "\n" marks " " (marks == "#" ? toupper(text) : text) "\n"
}

function put_literal(text) {
	print quote(text, "\\")
}

# shellcheck shell=bash
# Takes the commands that the docs and the help show, so that tests can run them.

ktrace_commands() {
	ktrace --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'
}

# Every page and help text. The pages left out are run by tests of their own.
example_sources() {
	(cd "$CHECKOUT" && printf '%s\n' README.md docs/*.md) | grep -Ev '/(fleet|install|architecture)\.md'
	echo overview
	ktrace_commands
}

# examples_of SOURCE: a command a line, without its prompt or its comment.
examples_of() {
	case $1 in
	*.md) awk '/^```/ { fenced = !fenced } fenced || /^    /' "$CHECKOUT/$1" ;;
	overview) ktrace --help | sed '/^Commands:/,$d' ;;
	*) ktrace "$1" --help | sed '1d; /^usage:/,$d' ;;
	esac | awk -v quote="'" '
		{ sub(/^ *([#$] )?/, "") }
		begun == "" && !/^(ssh [a-z0-9]+ )?(sudo )?ktrace [a-z-]/ { next }
		{ begun = begun $0 }
		split(begun, parts, quote) % 2 == 0 { begun = begun " "; next }
		{ sub(/(   +| +# ).*/, "", begun); sub(/sudo /, "", begun); print begun; begun = "" }'
}

# Matches the commands that only read files.
export OFFLINE='^ktrace (report|info|convert|query|diff) | -i |^ktrace (report|info)$'

# shellcheck shell=bash
# Fetches Debian packages of any suite and architecture into a cache, leaving the machine as it is.

cache=${KTRACE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/ktrace}
PATH=$PATH:/usr/sbin:/sbin

fail() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# cached NAME COMMAND...: prints that folder of the cache. If it is missing, the command first
# fills $out, with $work for scratch.
cached() {
	local folder=$cache/$1
	shift
	mkdir -p "$cache"
	exec 9>"$folder.lock"
	flock 9
	if [ ! -d "$folder" ]; then
		work=$(mktemp -d "$cache/work.XXXXXX")
		trap 'rm -rf "$work"' EXIT
		out=$work/out
		mkdir "$out"
		"$@" >&2
		mv "$out" "$folder"
	fi
	echo "$folder"
}

# use_suite SUITE ARCHITECTURE: sets up suite_apt, with the mirror that the machine's apt uses.
use_suite() {
	local mirror
	architecture=$2
	# shellcheck disable=SC2016 # apt expands the format
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
	[ -n "$mirror" ] || fail "apt knows no Debian mirror; run 'apt-get update'"
	mkdir -p "$work/lists/partial" "$work/cache/archives/partial"
	echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $1 main" \
		>"$work/sources.list"
	suite_apt apt-get update
}

# suite_apt apt-get|apt-cache ARGS...: as on a machine with nothing installed.
suite_apt() {
	local tool=$1
	shift
	"$tool" -qq -o Dir::State="$work" -o Dir::State::lists="$work/lists" -o Dir::State::status=/dev/null \
		-o Dir::Cache="$work/cache" -o Dir::Etc::sourcelist="$work/sources.list" \
		-o Dir::Etc::sourceparts=/dev/null -o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=1 \
		-o APT::Architecture="$architecture" -o APT::Architectures="$architecture" \
		-o Acquire::Languages=none "$@"
}

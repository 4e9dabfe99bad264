# shellcheck shell=bash
# For tests that build, install or carry ktrace somewhere else.
export BATS_TEST_TIMEOUT=${BATS_TEST_TIMEOUT:-3000}
# shellcheck source=tests/helpers.bash
source "$BATS_TEST_DIRNAME/../helpers.bash"

# The make that runs the tests has no say in those that they run.
unset MAKEFLAGS MAKELEVEL BUILD CC CFLAGS CROSS

make_here() {
	make -s --no-print-directory -C "$CHECKOUT" -j"$(nproc)" "$@"
}

# debian_root SUITE SET... [-- PACKAGE...]: an x86-64 root with sets of packaging/install-packages.
debian_root() {
	local suite=$1 sets=(essential) packages
	shift
	while [ $# -gt 0 ] && [ "$1" != -- ]; do sets+=("$1") && shift; done
	mapfile -t packages < <("$CHECKOUT/packaging/install-packages" --list "${sets[@]}")
	"$CHECKOUT/packaging/sysroot" "$suite" amd64 "${packages[@]}" "${@:2}"
}

# headlines SET-UP GUEST-OPTION...: in a guest that sees the current folder but not the checkout,
# runs a line of shell and then the README's three commands, and checks their answers.
headlines() {
	cp "$CHECKOUT/tests/packages/headlines" .
	printf '%s\n' "set -e; test ! -e '$CHECKOUT'; $1" 'sh headlines' >job
	"$CHECKOUT/tests/vm/guest" -x -s . "${@:2}" /boot/busybox env PATH=/usr/local/bin:/usr/bin:/boot sh job
	between "$(grep -c "sched_switch: .*prev_pid=$(cat sleeper) " report.txt)" 1 10000
	equal "$(ktrace report trace.ktr)" "$(cat report.txt)"
	equal "$(jq '.count > 0 and .max_ns == .worst[0].ns' wakeup.json)" true
	equal "$(jq -c '[.functions[0], .calls > 0]' graph.json)" '["do_sys_openat2",true]'
	cmp instances.before instances.after
}

# alone_with_busybox BINARY GUEST-OPTION...
alone_with_busybox() {
	mkdir -p root/usr/bin root/etc
	cp "$1" root/usr/bin/ktrace
	# shellcheck disable=SC2016 # for the guest's shell
	headlines '[ "$(find /usr /etc ! -type d)" = /usr/bin/ktrace ]' -r root "${@:2}"
}

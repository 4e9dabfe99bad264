# shellcheck shell=bash
# Assertions for every bats suite.
bats_require_minimum_version 1.5.0

CHECKOUT=$(readlink -f "$BATS_TEST_DIRNAME/../..")
export CHECKOUT
export BATS_TEST_TIMEOUT=${BATS_TEST_TIMEOUT:-240}
export FIXTURES=$CHECKOUT/tests/fixtures
export WORKLOADS=${WORKLOADS:-$CHECKOUT/build/tests/workloads}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# equal ACTUAL EXPECTED
equal() {
	[ "$1" = "$2" ] || {
		printf 'got:      %s\nexpected: %s\n' "$1" "$2" >&2
		return 1
	}
}

# contains TEXT PART
contains() {
	[[ $1 == *"$2"* ]] || {
		printf 'no "%s" in:\n%s\n' "$2" "$1" >&2
		return 1
	}
}

# between VALUE LEAST MOST
between() {
	if [ "$1" -lt "$2" ] || [ "$1" -gt "$3" ]; then
		echo "$1 is not from $2 to $3" >&2
		return 1
	fi
}

# eventually COMMAND...: waits up to 30 s for it to succeed.
eventually() {
	local deadline=$((SECONDS + 30))
	until "$@"; do
		[ $SECONDS -lt $deadline ] || {
			echo "never true: $*" >&2
			return 1
		}
		sleep 0.1
	done
}

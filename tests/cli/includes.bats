#!/usr/bin/env bats
# The check that holds the layers apart.
load ../helpers

# refused FILE LINE REASON
refused() {
	echo "$2" >"$1"
	run -1 "$CHECKOUT/tests/check-includes" .
	contains "$output" "$1:1:$2"
	contains "$output" "$3"
	rm "$1"
}

@test "the include check passes downward includes, and names each kind of violation" {
	mkdir -p cmd plugins latency lib/{capture,trace/ktr,base}
	printf '#include "%s/x.h"\n' plugins latency lib/base >plugins/good.c
	echo '#include <tracefs.h>' >lib/capture/good.c
	"$CHECKOUT/tests/check-includes" .
	refused plugins/x.c '#include "cmd/x.h"' "a layer above"
	refused latency/x.h '#include "plugins/x.h"' "a layer above"
	refused lib/capture/x.c '#include <latency/x.h>' "a layer above"
	refused lib/trace/ktr/x.c '# include "lib/capture/x.h"' "a layer above"
	refused lib/base/x.c '#include "lib/trace/x.h"' "a layer above"
	refused cmd/x.c '#include "tests/support/x.h"' "a layer above"
	refused lib/base/x.c '#include "../trace/x.h"' "whole path"
	refused lib/base/x.c '#include "lib/base/../trace/x.h"' "whole path"
	refused cmd/x.c '#include <tracefs.h>' "only lib/capture"
	refused plugins/x.c 'tracefs_trace_on(NULL);' "only lib/capture"
	refused cmd/x.c 'open("/sys/kernel/tracing/trace", 0);' "only lib/capture"
	rmdir latency
	run -1 "$CHECKOUT/tests/check-includes" .
}

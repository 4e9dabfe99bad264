#include "cmd/capture_options.h"

static int add_probe(struct capture_options *options, enum probe_kind kind, const char *text,
		     struct error *err)
{
	options->last_events = options->spec.events.len;
	return spec_add_probe(&options->spec, kind, text, err) ? 0 : -1;
}

#define PROBE_SETTER(name, kind)                                           \
	static int name(void *target, const char *text, struct error *err) \
	{                                                                  \
		return add_probe(target, kind, text, err);                 \
	}

PROBE_SETTER(add_kprobe, PROBE_KPROBE)
PROBE_SETTER(add_kretprobe, PROBE_KRETPROBE)
PROBE_SETTER(add_fprobe, PROBE_FPROBE)
PROBE_SETTER(add_uprobe, PROBE_UPROBE)
PROBE_SETTER(add_uretprobe, PROBE_URETPROBE)
PROBE_SETTER(add_usdt, PROBE_USDT)

const struct option_row probe_options[] = {
	{ 0, "kprobe", "PROBE", "a kernel function: 'vfs_read count=$arg3:u64'", add_kprobe, 0 },
	{ 0, "kretprobe", "PROBE", "its return: 'vfs_read ret=$retval:s64'", add_kretprobe, 0 },
	{ 0, "fprobe", "PROBE", "a kernel function, through ftrace: 'vfs_read%return'", add_fprobe,
	  0 },
	{ 0, "uprobe", "PROBE", "a user function: './server:handle id=$arg1:u64'", add_uprobe, 0 },
	{ 0, "uretprobe", "PROBE", "its return: 'libc:malloc ptr=$retval'", add_uretprobe, 0 },
	{ 0, "usdt", "PROBE", "a static probe, with its arguments: './server:provider:name'",
	  add_usdt, 0 },
	{},
};

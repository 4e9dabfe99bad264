#include "lib/capture/features.h"

#include "lib/capture/instance.h"
#include "lib/capture/kernel.h"

const struct feature features[] = {
	{ "events", "trace events", HAS_EVENTS, "sched", "CONFIG_EVENT_TRACING" },
	{ "instances", "a private buffer for each run", HAS_FILE, "instances", "Linux 3.10" },
	{ "pid-filter", "-p and -F", HAS_FILE, "options/event-fork", "Linux 4.7" },
	{ "syscalls", "an event for each system call", HAS_EVENTS, "syscalls",
	  "CONFIG_FTRACE_SYSCALLS" },
	{ "stacks", "kernel stacks", HAS_FILE, "options/stacktrace", "CONFIG_STACKTRACE" },
	{ "function", "the function tracer", HAS_TRACER, "function", "CONFIG_FUNCTION_TRACER" },
	{ "function-filter", "choosing functions by name", HAS_FILE, "set_ftrace_filter",
	  "CONFIG_DYNAMIC_FTRACE" },
	{ "function_graph", "call trees", HAS_TRACER, "function_graph",
	  "CONFIG_FUNCTION_GRAPH_TRACER" },
	{ "return-values", "return values in call trees", HAS_FILE, "options/funcgraph-retval",
	  "CONFIG_FUNCTION_GRAPH_RETVAL" },
	{ "kprobes", "probes on kernel functions", HAS_FILE, "kprobe_events",
	  "CONFIG_KPROBE_EVENTS" },
	{ "fprobes", "faster probes on kernel functions", README_TELLS, "f[:[<group>/]",
	  "CONFIG_FPROBE_EVENTS" },
	{ "uprobes", "probes and USDT in programs", HAS_FILE, "uprobe_events",
	  "CONFIG_UPROBE_EVENTS" },
	{ "wakeup", "the wake-up latency tracer", HAS_TRACER, "wakeup", "CONFIG_SCHED_TRACER" },
	{ "wakeup_rt", "the same, for real-time tasks", HAS_TRACER, "wakeup_rt",
	  "CONFIG_SCHED_TRACER" },
	{ "wakeup_dl", "the same, for deadline tasks", HAS_TRACER, "wakeup_dl",
	  "CONFIG_SCHED_TRACER" },
	{ "irqsoff", "time with interrupts off", HAS_TRACER, "irqsoff", "CONFIG_IRQSOFF_TRACER" },
	{ "preemptoff", "time with preemption off", HAS_TRACER, "preemptoff",
	  "CONFIG_PREEMPT_TRACER" },
	{ "preemptirqsoff", "time with either off", HAS_TRACER, "preemptirqsoff",
	  "CONFIG_IRQSOFF_TRACER and CONFIG_PREEMPT_TRACER" },
	{ "preemptirq", "events for the same", HAS_EVENTS, "preemptirq",
	  "CONFIG_PREEMPTIRQ_TRACEPOINTS" },
	{ "block", "block I/O events", HAS_EVENTS, "block", "CONFIG_BLOCK" },
	{ "lock", "lock contention events", HAS_EVENTS, "lock", "Linux 5.19, or CONFIG_LOCK_STAT" },
	{ "hist", "counting in the kernel", HAS_FILE, "events/sched/sched_switch/hist",
	  "CONFIG_HIST_TRIGGERS" },
	{ "snapshot", "a second buffer to swap in", HAS_FILE, "snapshot",
	  "CONFIG_TRACER_SNAPSHOT" },
	{},
};

bool feature_is_present(const struct feature *feature)
{
	if (feature->test == HAS_TRACER)
		return kernel_has_tracer(feature->subject);
	if (feature->test == HAS_EVENTS)
		return instance_has(nullptr, event_file(feature->subject, "enable").path);
	if (feature->test == HAS_FILE)
		return instance_has(nullptr, feature->subject);
	return kernel_readme_tells(feature->subject);
}

static const char *missing_option(enum feature_test test, const char *subject, size_t len)
{
	for (const struct feature *feature = features; feature->name; feature++)
		if (feature->test == test && strlen(feature->subject) == len &&
		    !strncmp(feature->subject, subject, len) && !feature_is_present(feature))
			return feature->option;
	return nullptr;
}

const char *feature_option_for_tracer(const char *tracer)
{
	return missing_option(HAS_TRACER, tracer, strlen(tracer));
}

const char *feature_option_for_events(const char *pattern)
{
	static const char *const systems[][2] = {
		{ "sys_e", "syscalls" },	{ "irq_disable", "preemptirq" },
		{ "irq_enable", "preemptirq" }, { "preempt_", "preemptirq" },
		{ "contention_", "lock" },
	};

	for (size_t i = 0; i < COUNT_OF(systems); i++)
		if (!strncmp(pattern, systems[i][0], strlen(systems[i][0])))
			pattern = systems[i][1];
	return missing_option(HAS_EVENTS, pattern, strcspn(pattern, ":/"));
}

ktrace(1)

; help name

; help synopsis

# DESCRIPTION

*ktrace* records kernel events and function calls in a private ftrace instance,
accounts for every event that is lost, and explains the trace.

*graph*, *latency*, *sched*, *offcpu*, *profile*, *flame* and *count* are views.
A view captures what it needs until Ctrl-C, or reads a .ktr or trace.dat file
that *-i* names. Capturing needs root or write access to tracefs. Reading a file
needs no privilege.

Results go to standard output; notes, progress and the closing summary go to
standard error.

; help examples

; help options

; include docs/guarantees.md

# EXIT STATUS

*0*
	Success. If a recorded command failed, its status takes the place of 0.

*1*
	A failure, or a damaged or cut input file.

*2*
	A mistake in the command line.

*3*
	Events were lost, with *--fail-on-loss*.

# ENVIRONMENT

*KTRACE_MARKER*
	Set for a recorded command: the file that takes its markers.

*TMPDIR*
	Where temporary files go.

*TZ*
	The zone of wall times, and of log lines that name none.

# FILES

_trace.ktr_
	The trace that is written and read unless another is named.

_/run/ktrace_
	What each run has changed in the kernel, so that it can be undone.

# SEE ALSO

*ktrace-ktr*(5), *trace-cmd*(1), *perf-ftrace*(1)

Names that end in .md are pages in the folder _docs_ of ktrace's source, which
the Debian package installs under _/usr/share/doc/ktrace_.

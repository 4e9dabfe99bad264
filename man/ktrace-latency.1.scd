Measures wake-ups, interrupts, system calls, disk requests, locks, functions or
any pair of events.

; include docs/latency.md
; include docs/latency-tracers.md

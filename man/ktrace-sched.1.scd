The first look at a task that stalls. If its time is in WAIT, go on with
*ktrace-latency*(1); if in SLEEP or BLOCKED, with *ktrace-offcpu*(1).

; include docs/diagnosis.md sched
; include docs/diagnosis.md Limits

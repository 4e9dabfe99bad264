Groups the time that tasks spent off the CPUs by their kernel and user stacks.
*ktrace-flame*(1) draws the same as a picture.

; include docs/diagnosis.md offcpu
; include docs/diagnosis.md Limits

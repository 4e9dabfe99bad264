Prints the events of one or more .ktr or trace.dat files; by default, those of
_trace.ktr_.

; include docs/report.md
; include docs/timeline.md

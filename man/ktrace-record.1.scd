Records events, function calls and probes into a file, for *ktrace-report*(1) and
the views. *ktrace-graph*(1) covers the function tracers.

; include docs/record.md
; include docs/probes.md

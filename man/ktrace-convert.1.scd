Writes the chosen events in the format that *--format* or the output's extension
names. Events are chosen as in *ktrace-report*(1), and *ktrace-query*(1) describes
the tables of a .db file.

; include docs/export.md Perfetto
; include docs/export.md Redaction

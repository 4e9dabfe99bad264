Compares two recordings of the same load.

; include docs/diagnosis.md diff

ktrace-ktr(5)

# NAME

ktrace-ktr - the format of ktrace's trace files

; include docs/file-format.md

# SEE ALSO

*ktrace*(1), *ktrace-info*(1), *ktrace-convert*(1)

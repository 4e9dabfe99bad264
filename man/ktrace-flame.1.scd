Writes a flame graph to standard output, as an SVG file for a browser.

; include docs/diagnosis.md flame

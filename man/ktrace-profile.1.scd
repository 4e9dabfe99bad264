Adds up the calls of kernel functions. Functions are named as in
*ktrace-graph*(1).

; include docs/graph.md ktrace profile

Traces the named kernel functions and all that they call. With a command, and no
other choice of tasks, it traces only that command.

; include docs/graph.md ktrace graph
; include docs/graph.md ktrace record
; include docs/graph.md Naming functions
; include docs/graph.md Beside other users

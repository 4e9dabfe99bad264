Answers "how often, and by whom" without recording each event.

; include docs/count.md

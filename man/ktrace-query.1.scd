Loads a trace into SQLite and prints the rows of a query. Events are chosen as in
*ktrace-report*(1).

; include docs/export.md SQL

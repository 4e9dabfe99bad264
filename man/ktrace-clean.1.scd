Undoes the changes of runs that died without undoing their own. It is rarely
needed: a guardian process does so at once, and so does the next capture. Runs
that are alive, and other users' tracing, are left alone.

Reads a whole trace and shows its provenance, its counts by event and by CPU,
and what was lost. The exit status is 1 if the file is damaged or cut.

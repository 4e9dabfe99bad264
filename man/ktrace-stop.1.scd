Removes a flight recorder that *ktrace-start*(1) left in the kernel. Its last
events are put aside for *ktrace-extract*(1), or with *-o* are saved at once.

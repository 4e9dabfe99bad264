Writes the events of a flight recorder from *ktrace-start*(1) to a file. Tracing
goes on. After *ktrace-stop*(1), it writes what the recorder held then.

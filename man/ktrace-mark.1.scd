Writes its words as one marker into every trace that ktrace is recording.
*ktrace-report*(1) shows markers between the events, and *ktrace-latency*(1) times
the span between two of them.

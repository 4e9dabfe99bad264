Sets up tracing as *ktrace-record*(1) does, and exits. The events stay in the
kernel, where new ones overwrite the oldest, until *ktrace-extract*(1) or
*ktrace-stop*(1) takes them.

; include docs/record.md Flight recorders

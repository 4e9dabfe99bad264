Lists the names that *ktrace-record*(1) and the views take. A pattern is part of
a name, a glob or a regular expression.

Given a program or a library, it lists that file's functions and USDT probes,
and needs no privilege.

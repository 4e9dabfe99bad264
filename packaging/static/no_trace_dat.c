/* Replaces lib/trace/dat/reader.c, since Debian has no static libtracecmd. */
#include "lib/trace/dat/reader.h"

struct source *dat_source_open(int fd, struct bytes start, const struct source_options *options,
			       struct error *err)
{
	(void)fd;
	(void)start;
	(void)options;
	error_format(err, "is a trace.dat, which the static build of ktrace cannot read; use the "
			  "usual build, whose 'ktrace convert' also turns it into a .ktr");
	return NULL;
}

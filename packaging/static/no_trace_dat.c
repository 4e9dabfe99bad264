/* Replaces lib/trace/dat/reader.c, since Debian has no static libtracecmd. */
#include "lib/trace/dat/reader.h"

struct source *dat_source_open(int, struct bytes, const struct source_options *, struct error *err)
{
	error_format(err, "is a trace.dat, which the static build of ktrace cannot read; use the "
			  "usual build, whose 'ktrace convert' also turns it into a .ktr");
	return nullptr;
}

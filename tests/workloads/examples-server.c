/* The ./server of the examples in the docs: one request, with a static probe and two markers. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/sdt.h>

int main(void)
{
	const char *path = getenv("KTRACE_MARKER");
	FILE *markers = fopen(path ? path : "/dev/null", "w");

	if (!markers)
		return 1;
	setlinebuf(markers);
	fputs("begin id=1\n", markers);
	STAP_PROBE1(server, request, 1);
	fputs("end id=1\n", markers);
	return fclose(markers) != 0;
}

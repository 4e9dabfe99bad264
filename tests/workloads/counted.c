/*
 * counted COUNT [NAME]: COUNT calls of pwrite64, with the sizes 0 to 99 in turn and the call's
 * number as the offset. Those of size 99 fail with EBADF.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	static const char data[100];
	int fd = open("/dev/null", O_WRONLY);

	if (argc < 2 || fd < 0 || (argc > 2 && prctl(PR_SET_NAME, argv[2])))
		return 2;
	for (long i = 0, count = strtol(argv[1], nullptr, 10); i < count; i++) {
		long size = i % 100;

		if (pwrite(size == 99 ? -1 : fd, data, size, i) != (size == 99 ? -1 : size))
			return 1;
	}
	return 0;
}

/* paced COUNT RATE: calls getppid COUNT times, RATE a second at most, and prints the rate it
 * reached. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define BURSTS_PER_SECOND 200

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;

	long count = strtol(argv[1], nullptr, 10), rate = strtol(argv[2], nullptr, 10);
	long burst = rate / BURSTS_PER_SECOND + 1;
	double start = now();

	for (long done = 1; done <= count; done++) {
		getppid();

		double early = done % burst ? 0 : start + (double)done / (double)rate - now();

		if (early > 0)
			usleep((useconds_t)(early * 1e6));
	}
	printf("%.0f\n", (double)count / (now() - start));
	return 0;
}

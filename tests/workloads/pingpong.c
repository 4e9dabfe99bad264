/* pingpong ROUNDS PAIRS: pairs of processes pass a byte to and fro, two switches a round. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void play(long rounds, int from, int to, int serves)
{
	char ball = 0;

	if (serves && write(to, &ball, 1) != 1)
		_exit(1);
	while (rounds--)
		if (read(from, &ball, 1) != 1 || write(to, &ball, 1) != 1)
			_exit(1);
	_exit(0);
}

int main(int argc, char **argv)
{
	int failed = argc != 3;

	for (long pair = failed ? 0 : strtol(argv[2], nullptr, 10); pair > 0; pair--) {
		int there[2], back[2];

		if (pipe(there) || pipe(back))
			return 1;
		if (fork() == 0)
			play(strtol(argv[1], nullptr, 10), there[0], back[1], 0);
		if (fork() == 0)
			play(strtol(argv[1], nullptr, 10), back[0], there[1], 1);
	}
	for (int status; wait(&status) > 0;)
		failed |= status != 0;
	return failed;
}

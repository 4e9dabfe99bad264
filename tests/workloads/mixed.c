/* mixed FOLDER: a little of everything that the kernel has events for. */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define BLOCK 16384

#define must(call) checked(call, #call)

static char data[BLOCK];

static long checked(long result, const char *call)
{
	if (result < 0)
		err(1, "%s", call);
	return result;
}

static void use_memory(int file)
{
	char *map = mmap(nullptr, BLOCK, PROT_READ | PROT_WRITE,
			 file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, file, 0);

	if (map == MAP_FAILED)
		err(1, "mmap");
	memset(map, 'm', BLOCK);
	must(msync(map, BLOCK, MS_SYNC));
	must(mprotect(map, BLOCK, PROT_READ));
	must(munmap(map, BLOCK));
}

static void use_files(void)
{
	struct flock lock = { .l_type = F_WRLCK };

	must(mkdir("folder", 0755));

	int file = must(open("folder/first", O_RDWR | O_CREAT, 0644));

	must(write(file, data, BLOCK));
	must(fallocate(file, 0, BLOCK, BLOCK));
	must(fcntl(file, F_SETLK, &lock));
	must(flock(file, LOCK_EX));
	must(fsync(file));
	posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
	must(pread(file, data, BLOCK, 0));
	use_memory(file);
	must(ftruncate(file, 100));
	must(rename("folder/first", "folder/second"));
	must(syncfs(file));
	close(file);
	must(unlink("folder/second"));
	must(rmdir("folder"));
	if (!access("folder", F_OK))
		errx(1, "the folder is still there");
}

static void use_processes(const char *self)
{
	pid_t child = must(fork());

	if (!child) {
		/* NOLINTNEXTLINE(clang-analyzer-optin.taint.GenericTaint): it runs itself */
		execl(self, "mixed", nullptr);
		_exit(1);
	}
	must(waitpid(child, nullptr, 0));
	child = must(fork());
	if (!child)
		_exit(pause());
	must(kill(child, SIGKILL));
	must(waitpid(child, nullptr, 0));
}

static void ignore(int)
{
}

static void use_timers_and_signals(void)
{
	signal(SIGALRM, ignore);
	signal(SIGUSR1, ignore);
	must(raise(SIGUSR1));
	must(setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 2000 }, nullptr));
	usleep(5000);
	poll(nullptr, 0, 5);
}

static void use_network(int type)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	struct sockaddr *name = (struct sockaddr *)&address;
	socklen_t size = sizeof(address);
	int server = must(socket(AF_INET, type, 0)), client = must(socket(AF_INET, type, 0));

	must(bind(server, name, size));
	must(getsockname(server, name, &size));
	if (type == SOCK_STREAM)
		must(listen(server, 1));
	must(connect(client, name, size));

	int peer = must(type == SOCK_STREAM ? accept(server, nullptr, nullptr) : dup(server));

	must(write(client, data, 1000));
	/* Closing with data unread resets the connection. */
	must(read(peer, data, 500));
	close(peer);
	close(client);
	close(server);
}

int main(int argc, char **argv)
{
	char self[PATH_MAX] = "";

	if (argc < 2) /* the child of use_processes */
		return 0;
	must(readlink("/proc/self/exe", self, sizeof(self) - 1));
	must(chdir(argv[1]));
	use_files();
	use_memory(-1);
	use_processes(self);
	use_timers_and_signals();
	use_network(SOCK_STREAM);
	use_network(SOCK_DGRAM);
	return 0;
}

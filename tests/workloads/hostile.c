/*
 * hostile: for each of some awkward texts, a child takes it as its name, writes it as a marker
 * and runs a program of that name in the current folder.
 */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *const texts[] = {
	"q\"u'o,t\\e", "new\nline\r", "\033[31mred\a", "bad\xff\xc3(", "=1+cmd|x", "');DROP--",
};

static void act(const char *text)
{
	const char *marker_path = getenv("KTRACE_MARKER");
	int marker = marker_path ? open(marker_path, O_WRONLY) : -1;

	if (prctl(PR_SET_NAME, text) || write(marker, text, strlen(text)) < 0 ||
	    symlink("/bin/true", text))
		err(1, "cannot prepare");
	execl(text, "true", nullptr);
	err(1, "cannot run the link");
}

int main(void)
{
	for (size_t i = 0; i < sizeof(texts) / sizeof(*texts); i++) {
		int status;

		if (fork() == 0)
			act(texts[i]);
		if (wait(&status) < 0 || status)
			return 1;
	}
	return 0;
}

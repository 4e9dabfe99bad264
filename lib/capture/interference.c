/* The part of a capture that notices when another program switches its tracing off. */
#include <fcntl.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/capture/session.h"

/* Older kernels also say 0 while they empty the buffers, which takes an RCU grace period. */
#define REREADS 50
#define REREAD_PAUSE_US 20000

struct interference {
	bool is_watching;
	int switch_fd;
};

static int enable(struct capture *capture, void *state, struct error *err)
{
	struct interference *interference = state;

	vec_for_each(request, &capture->spec->events)
		if (request->trigger && strstr(request->trigger, "traceoff"))
			return 0;
	interference->switch_fd = instance_open(capture->instance, "tracing_on", O_RDONLY, err);
	interference->is_watching = interference->switch_fd >= 0;
	return interference->is_watching ? 0 : -1;
}

static bool stays_off(int switch_fd)
{
	char on = '1';

	for (int rereads = 0; io_read(switch_fd, &on, 1, 0) == 1 && on == '0' && rereads < REREADS;
	     rereads++)
		usleep(REREAD_PAUSE_US);
	return on == '0';
}

static int tick(struct capture *capture, void *state, struct error *err)
{
	const struct interference *interference = state;

	pthread_mutex_lock(&capture->ending.lock);

	bool off = interference->is_watching && !capture->ending.reason &&
		   stays_off(interference->switch_fd);

	pthread_mutex_unlock(&capture->ending.lock);
	return off ? fail(err, "stopped early, as something else wrote 0 to this run's "
			       "tracing_on, as 'trace-cmd stop' and 'trace-cmd reset' do")
		   : 0;
}

static void release(struct capture *, void *state)
{
	struct interference *interference = state;

	if (interference->is_watching)
		io_close(&interference->switch_fd);
}

const struct capture_part interference_part = {
	.state_size = sizeof(struct interference),
	.enable = enable,
	.tick = tick,
	.release = release,
};

/* Tells the user what a capture is doing, from its set-up to its tear-down. */
#pragma once

#include "cmd/capture_options.h"
#include "lib/capture/capture.h"

/* Call it just before capture_start, which takes what it returns. */
struct capture_calls progress_begin(const struct capture_options *options);
/* Call it once the capture has failed to start, or has been closed. */
void progress_end(void);

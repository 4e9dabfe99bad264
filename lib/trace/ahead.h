/* Reads a finished trace on two threads: while one takes what it has read, the other reads on. */
#pragma once

#include "lib/trace/source.h"

/*
 * As source_each, but take runs on either thread. It may not look at the source's settled or
 * damage, nor at a trace's list of types, which change meanwhile; batch->settled serves.
 * hints.wants never runs at the same time.
 */
int source_each_ahead(struct source *source, take_batch_fn *take, void *context, struct error *err);

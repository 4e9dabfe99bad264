#include "latency/histogram.h"

#include <math.h>

#define BUCKETS (1U << HISTOGRAM_PRECISION)

static uint64_t middle_of(unsigned octave, unsigned bucket)
{
	if (!octave)
		return bucket;
	return ((uint64_t)(BUCKETS + bucket) << (octave - 1)) + (1ULL << (octave - 1)) / 2;
}

uint64_t histogram_percentile(const struct histogram *histogram, double share)
{
	uint64_t rank = (uint64_t)ceil(share * (double)histogram->count - 1e-9), seen = 0;

	for (unsigned octave = 0; octave < COUNT_OF(histogram->octaves) && rank < histogram->count;
	     octave++) {
		for (unsigned bucket = 0; histogram->octaves[octave] && bucket < BUCKETS;
		     bucket++) {
			seen += histogram->octaves[octave][bucket];
			if (seen && seen >= rank)
				return CLAMP(middle_of(octave, bucket), histogram->least,
					     histogram->most);
		}
	}
	return histogram->most;
}

uint64_t histogram_count_of_length(const struct histogram *histogram, unsigned bits)
{
	bool small = bits <= HISTOGRAM_PRECISION;
	const uint64_t *buckets = histogram->octaves[small ? 0 : bits - HISTOGRAM_PRECISION];
	unsigned end = small ? 1U << bits : BUCKETS;
	uint64_t count = 0;

	for (unsigned bucket = small ? end / 2 : 0; buckets && bucket < end; bucket++)
		count += buckets[bucket];
	return count;
}

void histogram_free(struct histogram *histogram)
{
	for (size_t i = 0; i < COUNT_OF(histogram->octaves); i++)
		free(histogram->octaves[i]);
	*histogram = (struct histogram){};
}

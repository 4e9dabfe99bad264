#include "lib/capture/marker.h"

#include "lib/capture/instance.h"
#include "lib/capture/kernel.h"

int marker_write(const char *text, struct error *err)
{
	struct strings files = {};
	int count = kernel_open(err) ? -1 : undo_find_markers(&files, err);
	struct error stopped;

	vec_for_each(file, &files)
		count += !instance_append(nullptr, *file, text, &stopped);
	strings_free(&files);
	return count;
}

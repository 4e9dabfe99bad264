#include "lib/trace/loss.h"

#include "lib/base/units.h"

void loss_put(struct buf *out, const struct loss *loss)
{
	if (loss->lost)
		buf_printf(out, "%s%s event%s", loss->uncounted_gaps ? "At least " : "",
			   human_count(loss->lost).text, loss->lost == 1 ? " was" : "s were");
	else
		buf_puts(out, "An unknown number of events were");
	buf_printf(out, " lost in %s gap%s", human_count(loss->gaps).text, plural(loss->gaps));
}

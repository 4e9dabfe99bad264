#include "plugins/sched_runs.h"

#include "lib/base/digits.h"
#include "lib/base/escape.h"
#include "lib/base/units.h"
#include "plugins/task_times.h"

/* A run, as numbers in the order of the keys. NONE is one that the trace does not show. */
enum {
	TS,
	CPU,
	PID,
	SLEEP,
	WAIT,
	RUN,
	VALUE_COUNT
};
#define NONE UINT64_MAX

static void put_heading(struct run_list *list)
{
	bool hosts = list->states->source->traces.len > 1;

	if (list->format == FORMAT_TEXT)
		buf_printf(&list->out, "%15s %4s %8s %11s %11s %11s  THEN  TASK\n", "START", "CPU",
			   "PID", "SLEEP ms", "WAIT ms", "RUN ms");
	else if (list->format == FORMAT_CSV)
		buf_printf(&list->out, "ts,cpu,pid,sleep_ns,wait_ns,run_ns,state,comm%s\n",
			   hosts ? ",host" : "");
	else if (list->format == FORMAT_JSON)
		buf_puts(&list->out, "{\"runs\":[");
}

/* Right-aligned, with that many of its digits after a point. */
static inline void put_column(struct buf *out, uint64_t value, int places, size_t width)
{
	char text[2 * DIGITS_ROOM] = "-", *end = text + 1;
	uint64_t unit = places == 6 ? 1000000 : places ? 1000 : 1;

	if (value != NONE) {
		value = places ? (value + 500) / NS_PER_US : value;
		end = digits_unsigned(text, value / unit);
		*end = '.';
		end = places ? digits_fixed(end + 1, value % unit, places) : end;
	}
	buf_fill(out, ' ', width - MIN(width, (size_t)(end - text)));
	buf_put(out, text, end - text);
	buf_putc(out, ' ');
}

static void put_text(struct buf *out, const uint64_t *values, char letter, struct bytes comm,
		     const char *host)
{
	put_column(out, values[TS], 6, 15);
	put_column(out, values[CPU], 0, 4);
	put_column(out, values[PID], 0, 8);
	for (int i = SLEEP; i <= RUN; i++)
		put_column(out, values[i], 3, 11);
	buf_put(out, (char[]){ ' ', letter, ' ', ' ', ' ', ' ', ' ' }, 7);
	escape_terminal(out, comm);
	if (host) {
		buf_puts(out, " on ");
		escape_terminal(out, bytes_of(host));
	}
	buf_putc(out, '\n');
}

static void put_csv(struct buf *out, const uint64_t *values, char letter, struct bytes comm,
		    const char *host)
{
	for (int i = 0; i < VALUE_COUNT; i++) {
		if (values[i] != NONE)
			buf_put_unsigned(out, values[i]);
		buf_putc(out, ',');
	}
	buf_put(out, (char[]){ letter, ',' }, 2);
	escape_csv(out, comm);
	if (host) {
		buf_putc(out, ',');
		escape_csv(out, bytes_of(host));
	}
	buf_putc(out, '\n');
}

static void put_json(struct buf *out, const uint64_t *values, char letter, struct bytes comm,
		     const char *host)
{
	static const char *const keys[] = { "{\"ts\":",	      ",\"cpu\":",     ",\"pid\":",
					    ",\"sleep_ns\":", ",\"wait_ns\":", ",\"run_ns\":" };

	for (int i = 0; i < VALUE_COUNT; i++) {
		buf_puts(out, keys[i]);
		if (values[i] == NONE)
			buf_puts(out, "null");
		else
			buf_put_unsigned(out, values[i]);
	}
	buf_puts(out, ",\"state\":\"");
	buf_putc(out, letter);
	buf_puts(out, "\",\"comm\":");
	escape_json(out, comm);
	if (host) {
		buf_puts(out, ",\"host\":");
		escape_json(out, bytes_of(host));
	}
	buf_putc(out, '}');
}

static void put_run(struct run_list *list, const struct spell *spell,
		    const struct run_prelude *before)
{
	const struct life *life = spell->life;
	const uint64_t values[VALUE_COUNT] = {
		[TS] = spell->from,
		[CPU] = life->cpu,
		[PID] = (uint32_t)life->task.pid,
		[SLEEP] = before->known[STATE_ASLEEP] ? before->ns[STATE_ASLEEP] : NONE,
		[WAIT] = before->known[STATE_WAITING] ? before->ns[STATE_WAITING] : NONE,
		[RUN] = spell->to - spell->from,
	};
	const char *host =
		list->states->source->traces.len > 1 ? trace_origin(life->machine->trace) : nullptr;
	struct bytes comm = bytes_of(life->task.comm);
	char letter = (char)(spell->end ? life->letter : '?');

	if (!list->count++)
		put_heading(list);
	else if (list->format == FORMAT_JSON)
		buf_putc(&list->out, ',');
	if (list->format == FORMAT_TEXT)
		put_text(&list->out, values, letter, comm, host);
	else if (list->format == FORMAT_CSV)
		put_csv(&list->out, values, letter, comm, host);
	else
		put_json(&list->out, values, letter, comm, host);
	if (list->format == FORMAT_JSONL)
		buf_putc(&list->out, '\n');
}

void run_list_add(void *context, const struct spell *spell)
{
	struct run_list *list = context;
	struct run_prelude *before = vec_at(&list->preludes, spell->life->serial);
	enum task_state state = MIN(spell->state, STATE_ASLEEP);

	if (state == STATE_RUNNING)
		put_run(list, spell, before);
	if (state == STATE_RUNNING || state == STATE_UNKNOWN) {
		*before = (struct run_prelude){};
	} else {
		before->ns[state] = spell->to - spell->from;
		before->known[state] = true;
	}
}

void run_list_finish(struct run_list *list, json_t *notes)
{
	if (!list->count)
		put_heading(list);
	notes_put(&list->out, notes, list->format);
	if (list->format != FORMAT_JSON)
		return;

	json_t *rest = json_object();

	result_set_loss(rest, &list->states->loss);
	json_object_set(rest, "notes", notes);
	buf_putc(&list->out, ']');

	size_t brace = list->out.len;

	json_put_line(&list->out, rest);
	/* The runs, which went out as they came, have opened the object. */
	list->out.data[brace] = ',';
}

void run_list_free(struct run_list *list)
{
	buf_free(&list->out);
	vec_free(&list->preludes);
}

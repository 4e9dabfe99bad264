/* Lines may come in any order and number, so they are sorted in a temporary SQLite database. */
#include "lib/trace/log.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sqlite3.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/base/json.h"
#include "lib/base/units.h"
#include "lib/trace/log_line.h"
#include "lib/trace/merge.h"
#include "lib/trace/moment.h"
#include "lib/trace/names.h"

#define LOG_TYPE_ID 1
#define NUMBER_AT 8
#define TEXT_AT 16
/* A longer line becomes several events. */
#define TEXT_LIMIT 60000
/* A longer line is read in parts, of which only the first can have a time. */
#define LINE_LIMIT (1 << 20)
#define READ_SIZE 65536

struct log {
	struct source source;
	const char *name;
	struct event_type *type;
	struct task task;
	sqlite3 *db;
	sqlite3_stmt *statement;
	bool ended, is_loaded;
	struct buf record;
	uint64_t first_kept;	  /* UINT64_MAX if none was */
	int64_t earliest, latest; /* of all lines, as trace times; they can lie before 0 */
};

struct loader {
	struct log *log;
	const struct trace *first_trace;
	int64_t offset;
	uint64_t from, to;
	struct log_style style;
	struct buf line, message;
	uint64_t number;
	bool is_rest;	   /* of a line that was too long */
	bool after_return; /* so a line feed ends no further line */
	bool has_time, keeps, has_boot_times;
	uint64_t ts;
};

static int fail_to_sort(const struct log *log, struct error *err)
{
	return fail(err, "cannot sort %s: %s; TMPDIR names the folder for that", log->name,
		    sqlite3_errmsg(log->db));
}

static int prepare(struct log *log, const char *sql, struct error *err)
{
	sqlite3_finalize(log->statement);
	return sqlite3_prepare_v2(log->db, sql, -1, &log->statement, nullptr)
		       ? fail_to_sort(log, err)
		       : 0;
}

static int set_time(struct loader *self, const struct stamp *stamp, struct error *err)
{
	const struct trace *trace = self->log->type->trace;
	uint64_t ns = (uint64_t)stamp->ns + self->offset, ts;
	int64_t wall;

	if (stamp->form == STAMP_SINCE_BOOT) {
		self->has_boot_times = true;
		ts = ns + merge_shift_of(self->first_trace);
	} else if (!trace_time_at_wall(trace, (int64_t)ns, &ts)) {
		return fail(err,
			    "cannot place the lines of %s: the trace has no wall clock; 'ktrace "
			    "record' stores one, and so does 'trace-cmd record --date'",
			    self->log->name);
	} else if (!ts && trace_wall_time(trace, 0, &wall)) {
		ts = ns - wall;
	}
	self->log->earliest = MIN(self->log->earliest, (int64_t)ts);
	self->log->latest = MAX(self->log->latest, (int64_t)ts);
	self->has_time = true;
	self->ts = MAX((int64_t)ts, 0);
	/* A time in whole seconds stands for all of that second. */
	self->keeps =
		(int64_t)(ts + stamp->precision) > (int64_t)self->from && self->ts <= self->to;
	return 0;
}

static int keep(struct loader *self, struct bytes text, struct error *err)
{
	struct log *log = self->log;

	log->first_kept = MIN(log->first_kept, self->ts);
	for (size_t at = 0, len; at < text.len; at += len) {
		len = MIN(text.len - at, TEXT_LIMIT);
		while (len > TEXT_LIMIT - 3 && at + len < text.len &&
		       (text.data[at + len] & 0xc0) == 0x80)
			len--;
		sqlite3_bind_int64(log->statement, 1, (int64_t)self->ts);
		sqlite3_bind_int64(log->statement, 2, (int64_t)self->number);
		sqlite3_bind_blob(log->statement, 3, text.data + at, (int)len, SQLITE_STATIC);
		sqlite3_step(log->statement);
		if (sqlite3_reset(log->statement))
			return fail_to_sort(log, err);
	}
	return 0;
}

static int end_line(struct loader *self, struct error *err)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	const char *line = buf_string(&self->line);
	struct stamp stamp;

	if (!strncmp(line, byte_order_mark, 3))
		line += 3;
	self->line.len = self->message.len = 0;
	if (!line[strspn(line, " \t")])
		return 0;
	if (!self->is_rest && log_line_time(&self->style, line, &stamp, &self->message) &&
	    set_time(self, &stamp, err))
		return -1;
	if (!self->keeps)
		return 0;
	/* An event's text ends at a NUL. */
	for (size_t i = 0; i < self->message.len; i++)
		if (!self->message.data[i])
			self->message.data[i] = ' ';
	return keep(self, self->message.len ? buf_bytes(&self->message) : bytes_of(line), err);
}

/* A NUL follows the block. One inside it ends a line: a crash leaves runs of them in a log. */
static int take_block(struct loader *self, const char *at, const char *end, struct error *err)
{
	while (at < end) {
		size_t len = strcspn(at, "\r\n");

		buf_put(&self->line, at, len);
		at += len;
		self->after_return &= !len;
		if ((at < end || self->line.len >= LINE_LIMIT) && end_line(self, err))
			return -1;
		if (at == end) {
			self->is_rest |= !self->line.len;
			break;
		}
		self->number += *at == '\r' || (*at == '\n' && !self->after_return);
		self->after_return = *at++ == '\r';
		self->is_rest = false;
	}
	return 0;
}

static int read_file(struct loader *self, const char *path, struct error *err)
{
	int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	int result = fd < 0 ? fail_errno(err, "cannot open %s", path) : 0;
	char *block = mem_zalloc(READ_SIZE + 1, 1);

	for (ssize_t len = READ_SIZE; !result && len == READ_SIZE;) {
		len = io_read(fd, block, READ_SIZE, -1);
		block[MAX(len, 0)] = 0;
		result = len < 0 ? fail_errno(err, "cannot read %s", self->log->name)
				 : take_block(self, block, block + len, err);
	}
	free(block);
	io_close(&fd);
	return result ? -1 : end_line(self, err);
}

static int load(struct loader *self, const char *path, struct error *err)
{
	static const char setup[] = "PRAGMA journal_mode = OFF; PRAGMA temp_store = FILE; BEGIN;"
				    "CREATE TABLE lines (ts, number, text)";
	const char *clock = trace_meta(self->first_trace, "clock");
	struct log *log = self->log;

	if (sqlite3_open("", &log->db) || sqlite3_exec(log->db, setup, nullptr, nullptr, nullptr))
		return fail_to_sort(log, err);
	if (prepare(log, "INSERT INTO lines VALUES (?, ?, ?)", err) || read_file(self, path, err))
		return -1;
	if (!self->has_time)
		return fail(err,
			    "%s has no line with a timestamp; --log reads uncompressed UTF-8 text "
			    "with times such as 2027-01-02T15:04:05.123Z, Jan 2 15:04:05, "
			    "1798902245.123 or [ 123.456789], and journalctl -o json",
			    log->name);
	if (self->has_boot_times && !self->offset && *clock && strcmp(clock, "local") != 0)
		note("the times of %s are by the kernel's local clock, which strays from this "
		     "trace's %s; record with -C local, or correct them with --offset",
		     log->name, clock);
	return prepare(log, "SELECT ts, number, text FROM lines ORDER BY ts, rowid", err);
}

static int read_log(struct source *source, struct batch *batch, struct error *err)
{
	struct log *log = container_of(source, struct log, source);
	struct buf *record = &log->record;

	while (!log->ended && !batch_full(batch)) {
		int step = sqlite3_step(log->statement);

		log->ended = step != SQLITE_ROW;
		if (log->ended)
			return step == SQLITE_DONE ? batch->len > 0 : fail_to_sort(log, err);

		const void *text = sqlite3_column_blob(log->statement, 2);

		record->len = 0;
		buf_fill(record, 0, TEXT_AT);
		store_le((uint8_t *)record->data, 2, LOG_TYPE_ID);
		store_le((uint8_t *)record->data + NUMBER_AT, 8,
			 sqlite3_column_int64(log->statement, 1));
		buf_put(record, text, sqlite3_column_bytes(log->statement, 2));
		buf_putc(record, 0);
		source->settled = sqlite3_column_int64(log->statement, 0);
		batch_add(batch, &(struct event){ source->settled, log->type, &log->task,
						  (uint8_t *)record->data, record->len, 0 });
	}
	return batch->len > 0;
}

static void close_log(struct source *source)
{
	struct log *log = container_of(source, struct log, source);
	struct trace *trace = source->traces.items[0];

	if (log->is_loaded && log->first_kept > MIN(source->hints.to, INT64_MAX))
		note("no line of %s is from the time shown, which begins at %s; its lines run from "
		     "%s to %s. For a log from another time zone, set TZ",
		     log->name, moment_text(trace, (int64_t)source->start).text,
		     moment_text(trace, log->earliest).text, moment_text(trace, log->latest).text);
	sqlite3_finalize(log->statement);
	sqlite3_close(log->db);
	buf_free(&log->record);
	trace_free(trace);
	vec_free(&source->traces);
	free(log);
}

/* A trace of its own keeps the lines out of every task's and CPU's history. */
static void make_trace(struct log *log, const struct source *traces)
{
	const struct trace *clock = moment_wall_clock(traces), *first = traces->traces.items[0];
	struct trace *trace = trace_new(8, false);
	struct error never;
	char *format = mem_printf("name: log\nID: %d\n%s"
				  "\tfield:u64 line;\toffset:%d;\tsize:8;\tsigned:0;\n"
				  "\tfield:char text[];\toffset:%d;\tsize:0;\tsigned:0;\n\n"
				  "print fmt: \"%%s\", REC->text\n",
				  LOG_TYPE_ID, trace_common_fields, NUMBER_AT, TEXT_AT);

	trace_declare(trace, "ktrace", bytes_of(format), &never);
	free(format);
	log->type = trace_type(trace, LOG_TYPE_ID);
	trace->cpu_count = 1;
	vec_for_each(pair, &clock->clock_pairs)
		trace_add_clock_pair(trace, *pair);
	json_object_set_new(trace->meta, "host", json_text(trace_meta(first, "host")));
	if (*trace_meta(first, "label"))
		json_object_set_new(trace->meta, "label", json_text(basename(log->name)));
	vec_push(&log->source.traces, trace);
}

static int check_traces(const struct source *traces, struct error *err)
{
	if (traces->streaming)
		return fail_usage(err, "--log needs the trace in a file, not a pipe: the log of a "
				       "running recording is not complete yet");
	if (!traces->traces.items[0]->counts_ns)
		return fail(err, "cannot place a log: the trace's clock does not count time");
	return 0;
}

struct source *log_open(const char *path, int64_t offset, const struct source *traces,
			struct error *err)
{
	if (check_traces(traces, err))
		return nullptr;

	struct log *log = mem_new(struct log);
	struct loader loader = {
		.log = log,
		.first_trace = traces->traces.items[0],
		.offset = offset,
		.from = MAX(traces->start, traces->hints.from),
		.to = traces->end ? MIN(traces->end, traces->hints.to) : traces->hints.to,
		.number = 1,
	};

	*log = (struct log){
		.source = { .read = read_log, .close = close_log, .start = loader.from },
		.name = strcmp(path, "-") ? path : "stdin",
		.first_kept = UINT64_MAX,
		.earliest = INT64_MAX,
		.latest = INT64_MIN
	};
	source_init(&log->source);
	log->task = task_make(0, 0, bytes_of(basename(log->name)));
	make_trace(log, traces);
	trace_wall_time(log->type->trace, loader.from - offset, &loader.style.near);
	log->is_loaded = !load(&loader, path, err);
	buf_free(&loader.line);
	buf_free(&loader.message);
	if (log->is_loaded)
		return &log->source;
	close_log(&log->source);
	return nullptr;
}

/* A trace as an SQLite database. */
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/io.h"
#include "lib/base/scratch.h"
#include "plugins/output.h"
#include "plugins/sqlite_file.h"
#include "plugins/sqlite_tables.h"

static int write_to_file(struct source *source, const struct output_options *options, int fd,
			 struct error *err)
{
	struct sqlite_file file;
	int result = sqlite_file_open(&file, fd, err);

	if (!result) {
		struct sql_tables tables = { file.db, source, .with_host = options->with_host };

		result = sql_tables_start(&tables, err) || sql_tables_load(&tables, err) ? -1 : 0;
		sql_tables_free(&tables);
	}
	if (file.failure)
		result = fail(err, "cannot write the database: %s", strerror(file.failure));
	sqlite_file_close(&file);
	return result;
}

static int copy_out(int from, int to, struct error *err)
{
	if (lseek(from, 0, SEEK_SET) || io_copy(from, to))
		return fail_errno(err, "cannot write the output");
	return 0;
}

static int write_sqlite(struct source *source, const struct output_options *options,
			struct error *err)
{
	struct stat status;

	if (options->path && !fstat(options->fd, &status) && S_ISREG(status.st_mode))
		return write_to_file(source, options, options->fd, err);

	/* SQLite reads back and rewrites its pages, so a stream gets them at the end. */
	int fd = scratch_open(nullptr, err);
	bool failed =
		fd < 0 || write_to_file(source, options, fd, err) || copy_out(fd, options->fd, err);

	io_close(&fd);
	return failed ? -1 : 0;
}

const struct output sqlite_output = { "db", ".db", true, write_sqlite };

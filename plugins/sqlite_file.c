#include "plugins/sqlite_file.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/io.h"

struct handle {
	sqlite3_file base;
	struct sqlite_file *owner;
};

static int fd_of(sqlite3_file *file)
{
	return ((struct handle *)file)->owner->fd;
}

static int failed(sqlite3_file *file)
{
	struct sqlite_file *owner = ((struct handle *)file)->owner;

	owner->failure = owner->failure ? owner->failure : errno;
	return SQLITE_IOERR;
}

static int read_at(sqlite3_file *file, void *data, int len, sqlite3_int64 offset)
{
	ssize_t got = io_read(fd_of(file), data, len, offset);

	if (got < 0)
		return failed(file);
	memset((char *)data + got, 0, len - got);
	return got < len ? SQLITE_IOERR_SHORT_READ : SQLITE_OK;
}

static int write_at(sqlite3_file *file, const void *data, int len, sqlite3_int64 offset)
{
	if (lseek(fd_of(file), offset, SEEK_SET) < 0 || io_write(fd_of(file), data, len))
		return failed(file);
	return SQLITE_OK;
}

static int cut(sqlite3_file *file, sqlite3_int64 size)
{
	return ftruncate(fd_of(file), size) ? failed(file) : SQLITE_OK;
}

static int measure(sqlite3_file *file, sqlite3_int64 *size)
{
	struct stat status;

	if (fstat(fd_of(file), &status))
		return failed(file);
	*size = status.st_size;
	return SQLITE_OK;
}

static int nothing(sqlite3_file *)
{
	return 0;
}

static int nothing_at_level(sqlite3_file *file, int)
{
	return nothing(file);
}

static int not_reserved(sqlite3_file *file, int *reserved)
{
	*reserved = false;
	return nothing(file);
}

static int no_control(sqlite3_file *, int, void *)
{
	return SQLITE_NOTFOUND;
}

static const sqlite3_io_methods methods = {
	.iVersion = 1,
	.xClose = nothing,
	.xRead = read_at,
	.xWrite = write_at,
	.xTruncate = cut,
	.xSync = nothing_at_level,
	.xFileSize = measure,
	.xLock = nothing_at_level,
	.xUnlock = nothing_at_level,
	.xCheckReservedLock = not_reserved,
	.xFileControl = no_control,
	.xSectorSize = nothing,
	.xDeviceCharacteristics = nothing,
};

static int open_file(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags,
		     int *granted)
{
	struct sqlite_file *owner = container_of(vfs, struct sqlite_file, vfs);

	if (!(flags & SQLITE_OPEN_MAIN_DB))
		return owner->standard->xOpen(owner->standard, name, file, flags, granted);
	*(struct handle *)file = (struct handle){ { &methods }, owner };
	if (granted)
		*granted = flags;
	return SQLITE_OK;
}

/* SQLite looks for a journal beside the database, and would remove one that it found. */
static int find_nothing(sqlite3_vfs *, const char *, int, int *found)
{
	*found = false;
	return SQLITE_OK;
}

int sqlite_file_open(struct sqlite_file *file, int fd, struct error *err)
{
	*file = (struct sqlite_file){ .fd = fd, .standard = mem_check(sqlite3_vfs_find(nullptr)) };
	file->vfs = *file->standard;
	file->vfs.zName = "ktrace";
	file->vfs.xOpen = open_file;
	file->vfs.xAccess = find_nothing;
	sqlite3_vfs_register(&file->vfs, false);
	if (sqlite3_open_v2("/ktrace", &file->db,
			    SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
			    "ktrace"))
		return fail(err, "cannot start the database: %s", sqlite3_errmsg(file->db));
	return 0;
}

void sqlite_file_close(struct sqlite_file *file)
{
	sqlite3_close(file->db);
	sqlite3_vfs_unregister(&file->vfs);
}

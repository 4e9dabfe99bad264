/* The private folder, /run/ktrace, where runs keep their undo logs, their locks and their state. */
#pragma once

#include "lib/base/mem.h"

/* The folder, open. Do not close it. */
int run_folder_open(struct error *err);
/* The path of a file there, to free. Call run_folder_open first. */
char *run_folder_path(const char *name, const char *suffix);
/* Adds the names, without the suffix, of the files that end in it. */
int run_folder_list(const char *suffix, struct strings *names, struct error *err);
/* Waits for the lock of that name. Returns its file, which holds it until it is closed. */
int run_folder_lock(const char *name, struct error *err);
/* Closes every descriptor of this process but the folder's and standard input. */
void run_folder_close_others(void);

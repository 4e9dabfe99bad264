/* What /proc says about tasks. */
#pragma once

#include "lib/base/options.h"
#include "lib/trace/event.h"

/* Adds the numbers in a folder, such as /proc or /proc/PID/task. False if it cannot be listed. */
PRINTF_LIKE(2) bool proc_list(struct pids *pids, const char *path_format, ...);
/* Adds the numbers in a text, such as a list of pids from the kernel. */
void pids_scan(struct pids *pids, const char *text);
/* False if there is no such task. alive, which may be NULL, is false for a zombie. */
bool proc_task(int pid, struct task *task, bool *alive);
/* Whether pids here are not the ones that the kernel traces by. */
bool proc_in_pid_namespace(void);
/* Whether the pids in /proc are those of this namespace, and not of one further out. */
bool proc_has_own_pids(void);
/* Appends a line for each process with a file open whose path matches, by fnmatch's ksh patterns.
 */
void proc_name_holders(const char *pattern, struct error *err);

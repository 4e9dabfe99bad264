/* Command-line options as data, so that parsing, help and completion cannot drift apart. */
#pragma once

#include "lib/base/mem.h"

/* A table of these ends with a row that has no setter. */
struct option_row {
	char letter;	   /* or 0 */
	const char *name;  /* or NULL */
	const char *value; /* its name in the help; NULL if it takes none */
	const char *help;  /* NULL keeps the row out of the help */
	int (*set)(void *target, const char *text, struct error *err);
	size_t offset; /* of the target, in the struct that the table fills */
};

/* A list of these ends with one that has no rows. */
struct option_group {
	const char *title;
	const struct option_row *rows;
	size_t offset; /* of the table's struct, in the command's settings */
};

/* groups may be NULL. The loop declares group and row. */
#define option_for_each(groups)                                                          \
	for (const struct option_group *group = (groups); group && group->rows; group++) \
		for (const struct option_row *row = group->rows; row->set; row++)

int option_flag(void *target, const char *text, struct error *err);    /* bool */
int option_ignored(void *target, const char *text, struct error *err); /* nothing */
int option_text(void *target, const char *text, struct error *err);    /* const char * */
int option_strings(void *target, const char *text, struct error *err); /* struct strings */
int option_list(void *target, const char *text, struct error *err);  /* the same, split at commas */
int option_count(void *target, const char *text, struct error *err); /* unsigned, from 1 */
int option_seconds(void *target, const char *text, struct error *err);	/* uint64_t ns; 10 is 10s */
int option_duration(void *target, const char *text, struct error *err); /* the same; needs a unit */
int option_size(void *target, const char *text, struct error *err);	/* uint64_t bytes */
int option_cpu_list(void *target, const char *text, struct error *err); /* struct cpus */
int option_pids(void *target, const char *text, struct error *err);	/* struct pids */
/* A char * that the caller frees. An earlier filter there is joined to this one with &&. */
int option_filter(void *target, const char *text, struct error *err);

struct pids {
	int *items;
	size_t len;
	size_t cap;
};

bool pids_contain(const struct pids *pids, int pid);

/* The place of text, in any case, in a list that ends with NULL; or an error that shows it. */
int option_choose(const char *const *choices, const char *text, struct error *err);

/* What may come next on a command line, for the scripts in completions/. */
#pragma once

#include "cmd/subcommand.h"

/*
 * words: those after "ktrace", ending with the one under the cursor. Prints a line for each
 * candidate, with a tab and a description if it has one. A line of ":files", ":pids", ":users" or
 * ":command N" leaves the work to the shell; the command begins at word N, counted from 1.
 */
void complete_words(const struct subcommand *list, size_t count, char **words, size_t word_count);

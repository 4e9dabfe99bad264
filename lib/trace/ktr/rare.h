/* A large chunk's rare types are stored twice, so that a search for one need not decode the rest.
 */
#pragma once

#include "lib/trace/ktr/groups.h"

/* Replaces rare's records with those of the surveyed lane's rarest types; often with none. */
void rare_records_copy(const struct chunk_groups *groups, const struct lane *lane,
		       struct lane *rare);

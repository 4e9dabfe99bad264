/* Chooses the sections that are worth keeping, and stores them as records. */
#pragma once

#include "lib/capture/own_records.h"
#include "lib/capture/section_pairs.h"
#include "lib/capture/session.h"

/* All zeroes, then section_cards_init. One thread at a time. */
struct section_cards {
	struct capture *capture;
	unsigned top;
	uint64_t since; /* when the recording began; set it before the first section */
	uint64_t seen;
	struct map ranks; /* the longest so far on each CPU; for each task if tasks were named */
	uint64_t scope_known_until;
	struct map judged; /* since the last flush: tasks that need no new look at the scope */
	struct own_records records;
	bool failed;
	struct error failure;
};

/* Declares the types, and says in the provenance what is kept. */
int section_cards_init(struct section_cards *cards, struct capture *capture, bool functions,
		       struct error *err);
void section_cards_free(struct section_cards *cards);

/* section_pairs.found. A failure comes out of the next flush. */
void section_cards_offer(void *cards, const struct section *section);
/* No section up to this length can be kept any more. */
uint64_t section_cards_floor(const struct section_cards *cards);

struct section_gap {
	unsigned cpu;
	uint64_t from;
	uint64_t until;
	uint64_t lost;	  /* records; with none, and no missed forks, the top level was changed */
	uint64_t longest; /* by the kernel's own maximum; 0 if unknown */
	bool missed_forks;
};

void section_cards_add_gap(struct section_cards *cards, const struct section_gap *gap);
int section_cards_flush(struct section_cards *cards, struct error *err);

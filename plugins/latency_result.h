/* A finished measurement as one JSON document, and the forms in which that is shown. */
#pragma once

#include "latency/latency.h"
#include "plugins/result.h"

#define LATENCY_MOST_COLUMNS 16

/* The document of --json, with at most that many rows. docs/latency.md lists the keys. */
json_t *latency_result(struct latency *latency, size_t rows);
/* The columns of its table, or of its intervals. */
void latency_columns(const struct latency *latency,
		     struct table_column columns[LATENCY_MOST_COLUMNS]);
extern const struct table_column latency_interval_columns[];
json_t *latency_interval_json(const struct latency_interval *interval);

/* Appends one sentence on the events that were lost, or nothing. */
void latency_put_loss(struct buf *out, const struct latency *latency);
void latency_put_interval(struct buf *out, const json_t *interval, bool with_heading);
/* The figures, the histogram, the table and the worst cases. */
void latency_put_text(struct buf *out, const struct latency *latency, const json_t *result,
		      const char *title, bool with_worst);
void latency_put_svg(struct buf *out, const struct latency *latency, const char *title);

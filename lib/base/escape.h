/* Traced text (task names, paths, markers) is chosen by strangers. These keep it text. */
#pragma once

#include "lib/base/buf.h"

/* For a terminal: control characters and invalid UTF-8 become \n, \t, \r or \xNN. */
void escape_terminal(struct buf *out, struct bytes text);
/* A JSON string with its quotes. Bytes that are not UTF-8 become the four characters \xNN. */
void escape_json(struct buf *out, struct bytes text);
/* The same as part of a quoted CSV cell, where each quote is written twice. */
void escape_json_in_csv(struct buf *out, struct bytes text);
/* A CSV cell, escaped as for a terminal, that a spreadsheet will not take for a formula. */
void escape_csv(struct buf *out, struct bytes text);
/* XML content or an attribute's value, escaped as for a terminal. */
void escape_xml(struct buf *out, struct bytes text);
/* Valid UTF-8 with control characters kept, for containers that carry any string. */
void escape_utf8(struct buf *out, struct bytes text);

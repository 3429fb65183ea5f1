// How a dialect holds a value, and whether it spells an operation on it.
#ifndef RF_EMIT_SPELLING_H
#define RF_EMIT_SPELLING_H

#include "emit/emit.h"

// The lanes in each of the parts that hold a value.
int rf_part_lanes(const rf_dialect *dialect, rf_dtype type, int lanes);

// The text for one part of such a value, or NULL. `from` is 0 except for a CAST or BITCAST.
const char *rf_find_spelling(const rf_dialect *dialect, rf_op op, rf_dtype type, rf_dtype from,
                             int lanes);

#endif

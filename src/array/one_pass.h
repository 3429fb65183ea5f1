// Reductions that are plainly written with two passes, in one, for axes too long to stay on chip.
// They may make any handles.
#ifndef RF_ARRAY_ONE_PASS_H
#define RF_ARRAY_ONE_PASS_H

#include "array/array.h"

// Whether a second pass over rows of that length, with so many elements in all, would have to go
// to memory again.
bool rf_is_too_long_to_revisit(const rf_device *device, int64_t length, int64_t all);

// The sum of the squares of each row's deviations from its mean. The rows are real and floating.
rf_array rf_squared_deviations(rf_array rows);

// int64 keys, the least of which has in its low 32 bits the place of the first extreme of x, or of
// its first NaN. x is real, and neither an element nor a place takes more than 32 bits.
rf_array rf_extreme_keys(rf_array x, rf_array places, bool greatest);

#endif

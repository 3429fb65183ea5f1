// The rules of a sweep that spans ranks: how the ranks' copies of y and of x count. ownership.h
// says which values are common to them. Every rank must make the same calls.
#ifndef RF_ARRAY_DERIVE_COPIES_H
#define RF_ARRAY_DERIVE_COPIES_H

#include "array/array.h"

// ---- For jobs (see arena.h)

typedef struct {
    bool y_is_part; // Of a sharded array.
    int count;      // The ranks that have y as a copy of one value, which is to count once.
} rf_copies;

rf_copies rf_copies_of(rf_node *y, bool y_is_part);

// The gradient by x, from what this rank's sweep gave for a seed that was divided among the copies.
// `is_sent` says that x goes into a communication on the way to y.
rf_array rf_gradient_over_copies(rf_copies copies, rf_node *x, bool is_sent, rf_array gradient);

// A tangent goes into the communications that x does, so it is common or own as x is.
void rf_note_tangent(const rf_node *x, rf_array tangent);

// ---- For any caller

rf_status rf_check_common_jacobian(rf_node *y, const rf_node *x);

#endif

// The steps that rf_simplify repeats. Each gives NULL if it finds nothing to do, and may leave
// unused values behind.
#ifndef RF_PASSES_SIMPLIFY_STEPS_H
#define RF_PASSES_SIMPLIFY_STEPS_H

#include "passes/flow.h"

// Private objects that are only indexed by constants become values. An unset element reads as 0.
rf_func *rf_promote_objects(rf_arena *arena, const rf_func *func);

// Carried values that never change, and results that are the same by every exit, are replaced.
rf_func *rf_settle_values(rf_arena *arena, const rf_func *func);

// Constant branches go, and blocks give way to the branches and loops within them.
rf_func *rf_flatten_blocks(rf_arena *arena, const rf_func *func);

// A branch whose sides are pure and cheap becomes selects.
rf_func *rf_select_branches(rf_arena *arena, const rf_func *func);

// A LOOP that counts to a fixed bound, and cannot overflow, becomes a FOR.
rf_func *rf_count_loops(rf_arena *arena, const rf_func *func);

// Short FORs are unrolled where that makes the indices of small arrays constant.
rf_func *rf_unroll_loops(rf_arena *arena, const rf_func *func);

#endif

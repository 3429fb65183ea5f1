// Where the lanes that run a scalar function together may differ.
#ifndef RF_PASSES_LANES_DIVERGENCE_H
#define RF_PASSES_LANES_DIVERGENCE_H

#include "passes/flow.h"

// All by id.
typedef struct {
    // A value that may differ among the lanes that reach it. The others are uniform.
    bool *varying;

    // A construct whose lanes may part ways: it has a varying condition or bound, or shares a jump
    // with one that does. Of the constructs that a jump crosses or names, all are masked or none.
    bool *masked;

    bool *escaped; // A construct with a jump in it to one further out.
} rf_divergence;

// For a function that returns only at its end. `varying` marks params, by position.
rf_divergence rf_find_divergence(rf_arena *arena, const rf_func *func, const bool *varying);

#endif

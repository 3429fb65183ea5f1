// Seeded random IR, for comparing a pass or a back end with the interpreter.
//
// A function has loops of every kind, branches, exits through several levels, private variables and
// arrays, a constant table, and every real type but the halves. It always ends, stays in bounds,
// and uses only operations whose results are exact, so all correct back ends give the same bits
// apart from NaNs.
#ifndef RF_TEST_RANDOM_IR_H
#define RF_TEST_RANDOM_IR_H

#include "ir/build.h"

enum { RANDOM_PARAMS = 4, RANDOM_RESULTS = 3, RANDOM_GLOBAL_COUNT = 8 };

typedef struct {
    uint64_t seed;
    bool reads_unset; // Leave some private objects unset; only the interpreter gives zeros then.
    bool has_global;  // One, of RANDOM_GLOBAL_COUNT int32s, which is read and written.

    // For derivatives: params, results and most else are float64, with operations that need not be
    // exact, and are mostly smooth and finite.
    bool smooth;
} random_options;

rf_func *random_function(rf_arena *arena, random_options options); // For jobs.

// Advances the state. Small numbers and the edges of the type are common.
uint64_t random_scalar(uint64_t *state, rf_dtype type);

bool same_scalar(rf_dtype type, uint64_t a, uint64_t b); // All NaNs are the same.

#endif

// A thread's place in its grid, and whether threads reach different elements.
#ifndef RF_PASSES_DERIVE_GRID_H
#define RF_PASSES_DERIVE_GRID_H

#include "ir/copy.h"

typedef struct {
    rf_instr *id, *count;
} rf_rank;

// With axis 0 varying fastest: int64s for the grid, and int32s for the block.
rf_rank rf_rank_in_grid(rf_builder *b);
rf_rank rf_rank_in_block(rf_builder *b);

// What a value is computed from. Each takes in those before it.
typedef enum { RF_FROM_PARAMS, RF_FROM_POSITION, RF_FROM_ANYTHING } rf_variance;

// By id. Of the globals, the first `shared_globals` hold the same for every thread.
rf_variance *rf_find_variances(rf_arena *arena, const rf_func *func, int shared_globals);

// A bool that is the same in all threads, and true only if no two of them can give the index one
// value. It is built from the copies of the values that the index was computed from.
rf_instr *rf_is_distinct(rf_copier *c, const rf_variance *variances, const rf_instr *index);

#endif

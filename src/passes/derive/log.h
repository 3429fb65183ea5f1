// Makes a kernel's threads independent of each other, so that each can be run again at will.
//
// The primal runs once, and each thread logs those values that the way back needs and that it could
// not get again: what it loads from memory that changes, and what other threads give it. In the
// replay they come from the log, and the place in the log is an ordinary carried value.
#ifndef RF_PASSES_DERIVE_LOG_H
#define RF_PASSES_DERIVE_LOG_H

#include "passes/derive/derivation.h"

// The entries of one type.
typedef struct {
    rf_dtype type;
    int64_t length; // If it is short enough to be private; otherwise 0, and it must be counted.
} rf_log_column;

typedef struct {
    const rf_func *func; // In the form of structure.h.
    rf_activity active;
    int global_count;
    bool *stable; // By global: every load of it sees its initial contents.
    bool *logged; // By id.
    RF_LIST(rf_log_column) columns;
} rf_log;

rf_log rf_plan_log(rf_arena *arena, const rf_func *func, rf_activity active);

// Builds the primal's run, into `storage` for each column. If that is NULL, it only counts. Gives
// the number of entries in each column.
rf_instr **rf_write_log(rf_derivation *f, const rf_log *log, rf_object *const *storage);

// The function with one more global for each column, after the primal's. An active value is the sum
// of its entry and the original operation, which is kept for its adjoint but must be run as -0.
const rf_func *rf_replay_log(rf_arena *arena, const rf_log *log);

// By object of the replay: whether it can be loaded again.
bool *rf_stable_objects(rf_arena *arena, const rf_log *log, const rf_func *replay);

#endif

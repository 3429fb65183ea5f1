// Splits a thread at its barriers, into phases that a CPU runs for all of a block's threads in
// turn.
#ifndef RF_PASSES_SHAPE_SPLIT_H
#define RF_PASSES_SHAPE_SPLIT_H

#include "passes/shape/frame.h"

// Phase 0 starts the thread, and each other resumes it after one barrier. A phase runs until the
// thread returns, or until a barrier, where it gives identities for results.
//
// Its params are the thread's, its slot in the block, and the contents of the `common` objects as
// they were before any thread ran the phase. Its objects are the thread's and then the further ones
// here, and none is private.
typedef struct {
    RF_LIST(const rf_func *) phases;
    RF_LIST(rf_object) objects;
    RF_LIST(int) common; // Objects of one element: values that are the same in all threads.
    int next;            // The object in which a thread that stops notes the phase that follows.

    // The object in which it also notes that for its own slot; 0 if every thread of a block is sure
    // to reach the same barriers.
    int awaited;
} rf_split_thread;

// `varying` marks the params that differ within a block, whose threads have slots below `slots`.
rf_split_thread rf_split(const rf_frame *f, const bool *varying, int slots);

#endif

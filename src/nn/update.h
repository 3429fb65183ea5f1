// The launches that update parameters, many at a time. These make any handles.
#ifndef RF_NN_UPDATE_H
#define RF_NN_UPDATE_H

#include "nn/optimizer.h"

typedef struct {
    const char *name;
    rf_node *parameter; // Borrowed from its table.
    rf_array gradient;  // Of the parameter's shape.
    rf_memo *memo;
    rf_array next;   // Stored, but not yet filled.
    rf_span memory;  // Its own.
    bool overwrites; // That memory holds the gradient until the update.
} rf_change;

// The sum of the squares of all the gradients' elements. It is not recorded.
rf_array rf_squared_length(const rf_optimizer_state *o, int count, const rf_change *changes);

// Fills each change's `next`, and writes its memo in place, even if a later launch fails.
// `findings` is a zeroed handle, or three numbers that only the device knows: a factor for the
// gradients, whether to skip this step, and how many have been skipped before.
rf_status rf_launch_updates(const rf_optimizer_state *o, rf_array findings, int count,
                            rf_change *changes);

#endif

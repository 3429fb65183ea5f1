// A grid kernel: a function that runs once in each thread of a grid, before it is shaped for any
// device. A user's thread-level kernel is one, and so is each parallel loop, a thread for a trip.
//
// Its params are the same in every thread. Its results are each thread's contributions to
// reductions over the whole grid. It has no vectors, and no two of its globals overlap if either is
// written.
#ifndef RF_IR_KERNEL_H
#define RF_IR_KERNEL_H

#include "ir/ir.h"

typedef struct {
    const rf_func *func;
    const rf_op *combine; // For each result: ADD, MUL, MIN, MAX, FMIN, FMAX, AND, OR or XOR.
    bool is_loop;         // Its threads are the trips of a loop, which findings then speak of.
    const struct rf_injection *injection; // What a device that can runs in its place, or NULL.
} rf_grid_kernel;

#endif

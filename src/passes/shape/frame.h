// What the shapers for GPUs and CPUs share: the function that they build around a kernel's thread.
#ifndef RF_PASSES_SHAPE_FRAME_H
#define RF_PASSES_SHAPE_FRAME_H

#include "passes/passes.h"
#include "passes/shape/shape.h"

// What differs from thread to thread, or from launch to launch, for each axis.
typedef enum {
    RF_AT_THREAD,
    RF_AT_BLOCK,
    RF_AT_GLOBAL,
    RF_AT_BLOCK_COUNT,
    RF_AT_GLOBAL_COUNT,
    RF_AT_KINDS
} rf_position_kind;

typedef struct {
    rf_builder b;
    const rf_grid_kernel *kernel;
    const rf_mapping *mapping;
    rf_kernel_traits traits;

    // The kernel with its positions as further params, and its failures noted in the record.
    const rf_func *thread;
    rf_object **objects;       // What stands for each of its objects, or NULL.
    rf_instr **args;           // Likewise for its params,
    rf_instr *(*positions)[3]; // of which these are the last, by kind.

    rf_dtype type; // Of the measures, and of global positions.
    rf_instr *measures[RF_MEASURE_COUNT][3];
    rf_instr *tile[3], *tile_number;
    rf_object **partials; // For each result.
    rf_instr **totals;    // Likewise: so far.
} rf_frame;

static inline rf_instr *rf_frame_int(rf_frame *f, int64_t value) {
    return rf_ir_int(&f->b, f->type, value);
}

// Cuts a place in a row-major order, with axis 0 varying fastest, into positions.
void rf_unravel(rf_builder *b, rf_instr *place, int rank, rf_instr *const *extents,
                rf_instr **positions);

// Sets a thread's positions. Gives whether it is to start.
rf_instr *rf_place_thread(rf_frame *f, rf_instr *const block[3], rf_instr *const thread[3]);

// Where the tile starts and ends on an axis that has so many units.
rf_instr *rf_tile_start(rf_frame *f, int axis);
rf_instr *rf_tile_end(rf_frame *f, int axis, rf_measure units);

// Constructs that carry the totals. A FOR gives its counter.
rf_instr *rf_open_for(rf_frame *f, rf_instr *first, rf_instr *end, int step);
void rf_close_for(rf_frame *f);

rf_instr *rf_combine(rf_frame *f, int result, rf_instr *x, rf_instr *y);
rf_instr *rf_identity(rf_builder *b, const rf_grid_kernel *kernel, int result);

// Runs the thread, or a part of it, where `active` is true, and adds its results to the totals.
void rf_run_threads(rf_frame *f, const rf_func *part, int lanes, rf_instr *active);

const rf_func *rf_hoist_invariants(rf_arena *arena, const rf_func *func);

// For a thread whose kernel `straightens`: the same with no branch but around an atomic, and with a
// last param, a bool, without which it touches no memory. Its objects keep their ids.
const rf_func *rf_straighten(rf_arena *arena, const rf_func *func);

// Runs a group of `together` threads from the present position, but for any at `end` or past it,
// and adds their results to the totals in order.
void rf_run_in_step(rf_frame *f, rf_instr *end);

void rf_shape_for_gpu(rf_frame *f);
void rf_shape_for_cpu(rf_frame *f);

#endif

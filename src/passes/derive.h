// Forward and reverse derivatives of scalar functions and grid kernels. For jobs (see arena.h).
//
// What cannot be differentiated abandons the job with RF_ERR_UNSUPPORTED, naming the construct and
// its place. Every result is simplified IR that can be differentiated again; it is already
// contracted, keeps the roundings of its source, points into it only for places, and prints
// nothing.
//
// A tangent or cotangent has the type of its value, and only floating values have one. Ties share
// a derivative equally, and a zero factor in the chain rule cancels an infinity or a NaN.
#ifndef RF_PASSES_DERIVE_H
#define RF_PASSES_DERIVE_H

#include "ir/kernel.h"

// ---- Scalar functions, which have no globals. `active` marks floating params, by position.

// (params, a tangent for each active param) -> a tangent for each floating result
rf_func *rf_tangent(rf_arena *arena, const rf_func *func, const bool *active);

// (params, a cotangent for each floating result) -> a cotangent for each active param
// A loop of any length is reversed in a few KiB of private memory, and about ten copies of each
// private array that it both reads and writes. For the flag, see rf_kernel_activity.
rf_func *rf_adjoint(rf_arena *arena, const rf_func *func, const bool *active, bool thins_tapes);

// ---- Grid kernels. Globals are counted among themselves, in the order of `objects`.

// Marks on floating params, globals and results, by position. NULL marks none.
typedef struct {
    const bool *params, *inputs;   // What varies: params, and the initial contents of globals.
    const bool *results, *outputs; // What matters: results, and the final contents of globals.

    // The adjoint is only to be read, never run: its tapes count as endless, and need no
    // checkpoints.
    bool is_for_show;

    // Trips may share a row of a tape. That suits a GPU, whose tapes overflow its caches, but not a
    // CPU, which has too few registers.
    bool thins_tapes;
} rf_kernel_activity;

// What a global, param or result of a derivative stands for.
typedef enum {
    // The primal's param or global `index`, as the primal was given it. If the object is `written`,
    // pass a copy, and discard it.
    RF_ROLE_PRIMAL,

    // A param or result: the tangent of the primal's param or result `index`. In an adjoint, a
    // param is the cotangent of result `index`, and a result is that of param `index`.
    //
    // A global: an array like global `index`, changed in place if the object is `written`. In a
    // tangent it starts as the tangent of the initial contents, and ends as that of the final
    // contents; in an adjoint it goes from the cotangent of the final contents to that of the
    // initial ones. Where there is nothing to start from, it starts as zeros. A global that has no
    // such array hands its tangent or cotangent on unchanged.
    RF_ROLE_DERIVATIVE,

    // Zeros like global `index`, to be added to its cotangent afterwards. A global may have
    // several, which keep apart what different threads give to one element, in place of atomics.
    RF_ROLE_PART,

    // Unset memory of the object's type, to be discarded. For each thread of the grid it has as
    // many elements as result `index` of the counter says, which may be 0.
    RF_ROLE_SCRATCH
} rf_role;

typedef struct {
    rf_role role;
    int index;
} rf_role_binding;

typedef struct {
    rf_grid_kernel kernel; // For the primal's grid, blocks included.
    const rf_role_binding *globals, *params, *results;
} rf_bound_kernel;

// In both kernels the primal's globals and params come first, all of them and in order. Results of
// `main` combine by ADD, and it has one for each marked result (tangent) or param (adjoint).
typedef struct {
    // Runs first, if its func is not NULL, which is only for an adjoint that needs values that were
    // overwritten in loops of unknown length. Its results are int64s that combine by MAX.
    rf_bound_kernel counter;
    rf_bound_kernel main;
} rf_kernel_derivative;

// A marked result must combine by ADD; for the others, see rf_spill_results.
rf_kernel_derivative rf_kernel_tangent(rf_arena *arena, const rf_grid_kernel *kernel,
                                       rf_kernel_activity activity);
rf_kernel_derivative rf_kernel_adjoint(rf_arena *arena, const rf_grid_kernel *kernel,
                                       rf_kernel_activity activity);

// The same kernel, with one more global at the end for each floating result that does not combine
// by ADD, in order. Each thread also stores that result there, at its place in the grid (axis 0
// varying fastest). So the total is an array's product, minimum or maximum, and has that
// derivative.
rf_grid_kernel rf_spill_results(rf_arena *arena, const rf_grid_kernel *kernel);

// ---- Many directions in one launch

static inline bool rf_is_per_direction(rf_role_binding binding, const rf_object *global) {
    return binding.role != RF_ROLE_PRIMAL || global->written;
}

// A derivative's `main` for a grid that is repeated along its last axis, once for each direction.
// Each global that is per direction holds them one after another.
// - More params, all int64: the threads along that axis in one direction, and then the elements
//   that one direction has of each such global.
// - More globals: for each result, every thread's contribution, in place of any results; and for
//   each param that is not the primal's, its value in each direction.
// Blocks must not straddle directions, unless the kernel makes no use of them.
rf_grid_kernel rf_batch_directions(rf_arena *arena, const rf_bound_kernel *bound);
bool rf_uses_blocks(const rf_func *func);

#endif

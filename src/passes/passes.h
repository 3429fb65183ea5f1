// IR to IR. Each pass is for jobs (see arena.h), and builds its result in the given arena; the
// result points into its source only for places. Params, results and globals are always kept.
#ifndef RF_PASSES_PASSES_H
#define RF_PASSES_PASSES_H

#include "ir/build.h"

// Drops what nothing needs: values, results, carried values, constructs and unread local objects.
rf_func *rf_prune(rf_arena *arena, const rf_func *func);

// The same, where the first objects are globals whose final contents do not matter.
rf_func *rf_prune_discarding(rf_arena *arena, const rf_func *func, int discarded);

// Makes a front end's output clean SSA: private objects that are only indexed by constants become
// values, short counted loops unroll where that allows it, constant branches go, cheap branches
// become selects, counted LOOPs become FORs, and the result is pruned.
rf_func *rf_simplify(rf_arena *arena, const rf_func *func);

// Fuses each floating product that has a single consumer, a sum or difference, into an FMA.
// Runs once for each function as written, before anything is duplicated.
rf_func *rf_contract(rf_arena *arena, const rf_func *func);

// Takes the plain loops wherever there is a choice of those or tensor cores.
const rf_func *rf_without_tensor_cores(rf_arena *arena, const rf_func *kernel);

// For a kernel with no results that overwrites none of its inputs, and on a GPU runs in whole
// warps: one that skips the guards of CHAINs unless they turn out to be needed, at twice the size.
// Gives the kernel itself where that would not be sound.
const rf_func *rf_speculate(rf_arena *arena, const rf_func *kernel, bool on_cpu);

// The same for each loop that has no effects: a thread to which it gives a NaN runs it again.
const rf_func *rf_speculate_in_loops(rf_arena *arena, const rf_func *kernel);

// The next effect, if it does to the following element what this load or store does: as with the
// parts of a complex number. Otherwise NULL.
const rf_instr *rf_second_of_pair(const rf_instr *first);

// For a GPU's kernel, whose globals start at a multiple of two elements: makes one access of each
// such pair that is at an even index.
rf_func *rf_join_pairs(rf_arena *arena, const rf_func *kernel);
bool rf_starts_pair(const rf_instr *instr); // One that it would join.

// Builds a scalar function that has no globals so that it runs once in each of `lanes` lanes,
// masked where its control flow diverges. An argument or result with one lane is the same in all of
// them. A lane that is masked off touches no memory and keeps no loop running.
void rf_inline_lanes(rf_builder *b, const rf_func *func, int lanes, rf_instr *const *args,
                     rf_instr **results);

typedef struct {
    int lanes;
    rf_instr *active;          // The lanes that run, of which there is at least one.
    rf_object *const *objects; // By id, what stands for the function's own; NULL to have a copy.
    bool huge;                 // A global has more elements than an int32 can count.
} rf_lane_group;

// Likewise for threads of a kernel, whose globals come first and which has no barrier and no FAIL.
// Warp operations take the lanes for a warp. Atomics and PRINT happen in the order of the lanes.
void rf_inline_group(rf_builder *b, const rf_func *func, rf_lane_group group, rf_instr *const *args,
                     rf_instr **results);

#endif

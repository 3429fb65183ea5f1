// Shapes a grid kernel (see ir/kernel.h) into a function that a device can launch.
#ifndef RF_PASSES_SHAPE_SHAPE_H
#define RF_PASSES_SHAPE_SHAPE_H

#include "ir/kernel.h"
#include "passes/flow.h"

// What a kernel does, as far as that bears on how it is laid over a device.
typedef struct {
    bool sees_blocks; // It would notice which block a thread is in.
    bool has_barriers;
    bool uses_warps; // It shuffles or polls.
    bool needs_whole_warps;
    bool may_spin; // It has the atomics that locks are made of.
    bool prints, loops;
    bool has_pairs; // See rf_join_pairs.
    // It takes no locks and has few private elements, its loops have constant bounds, and no branch
    // may avoid a long math function. So little is lost if all of it runs.
    bool straightens;
    int64_t loads;          // Of one thread, from globals, if it straightens.
    int widest;             // Bytes of the widest type that it computes with, indices apart.
    int64_t cost;           // Of one thread, roughly, in additions.
    rf_instr_list failures; // Its FAILs, in order.
} rf_kernel_traits;

rf_kernel_traits rf_traits_of(rf_arena *arena, const rf_func *kernel); // For jobs (see arena.h).

// All that a shaped kernel is specialised on. It has no padding, so it can serve as a key.
typedef struct {
    int block[3];
    int rank; // Axes from this one on have one thread.
    int warp;
    int lanes;      // On a CPU, the threads that run together in vectors; 0 on a GPU.
    int together;   // On a GPU, the threads that each runs in step, so that their loads overlap.
    int along;      // The axis on which those differ,
    int apart;      // and by how much: 1, or the block's extent.
    bool ragged;    // The last blocks may have threads that are not to start.
    bool tiled;     // On a GPU, each thread stands in for several.
    bool flat;      // The launch has all its blocks along x.
    bool wide;      // A position needs 64 bits.
    bool huge;      // So does an index.
    bool raw_fails; // The device deals with FAIL itself.
    bool tensor_cores;
    bool pairs; // On a GPU, the globals are aligned for rf_join_pairs.
} rf_mapping;

// A launch cuts the grid into tiles: each is one block of a GPU, or one task of a CPU. These
// measures have a number for each axis.
typedef enum {
    RF_MEASURE_THREADS, // That start.
    RF_MEASURE_BLOCKS,
    RF_MEASURE_SPAN, // Of a tile: in blocks, on a CPU if the kernel sees them; otherwise in
                     // threads.
    RF_MEASURE_TILES,
    RF_MEASURE_COUNT
} rf_measure;

// A fault's record is two int64s: how many faults there were, and what the first had to tell.
enum { RF_RECORD_COUNT, RF_RECORD_INDEX, RF_RECORD_LENGTH };

// Whether each thread gives its own results, where otherwise each tile gives their totals. Threads
// that have returned cannot wait to add theirs up while the rest wait somewhere else.
static inline bool rf_totals_by_thread(const rf_kernel_traits *traits, const rf_mapping *mapping) {
    return !mapping->lanes && (traits->has_barriers || traits->uses_warps);
}

// For jobs. The function's globals are
// - the kernel's;
// - one element for each param that is marked as `loaded`;
// - for each result, its partial totals, which it sets;
// - if it has failures and not `raw_fails`, a fault's record, which tells a failure's position.
// Its params are the kernel's other ones, and then the measures.
rf_func *rf_shape_kernel(rf_arena *arena, const rf_grid_kernel *kernel, const rf_mapping *mapping,
                         const bool *loaded);

#endif

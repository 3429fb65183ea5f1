// What the ways of laying out a map share (maps.c), and those with files of their own.
//
// Most see the map as a plane. A chunk's `kept` is then its column and `reduced` its row, so a
// thread divides once and its chunks share whatever depends on the column alone.
#ifndef RF_GRAPH_MAPS_H
#define RF_GRAPH_MAPS_H

#include "graph/generate.h"

static inline unsigned rf_axes_after(const rf_stage *stage, int axis) {
    return rf_stage_all(stage) & ~((2U << axis) - 1);
}

static inline rf_instr *rf_block_id(rf_generator *g) { return rf_position(g, RF_OP_BLOCK_ID, 0); }
rf_instr *rf_remainder_of(rf_generator *g, rf_instr *x, rf_instr *quotient, int64_t divisor);
rf_instr *rf_open_count(rf_generator *g, rf_instr *first, rf_instr *end); // Gives the counter.

// A CPU's loop over its task's share of `count` pieces of so many points. Gives the piece.
rf_instr *rf_open_task(rf_generator *g, int64_t count, int points);

rf_chunk *rf_chunk_in_plane(rf_generator *g, rf_instr *row, rf_instr *column, unsigned along);

// A thread's chunks, `spacing` apart on one of the flat axes, inside a branch that a thread with
// none does not take. One that lies past the end moves to the first.
rf_chunk **rf_open_chunks(rf_generator *g, rf_chunk first, unsigned apart, int64_t spacing,
                          int64_t extent, rf_instr *inside);

// An object for each turned term, with so many slots for each of its parts.
rf_object **rf_room_for_turned(rf_generator *g, rf_space space, int64_t slots);

// tiles.c. The first lists the turned terms, and gives their bytes; if there are any, it sets the
// axis that they lie along.
int rf_find_turned(rf_generator *g, int *axis);
rf_chunk **rf_open_tiles(rf_generator *g);

// sweeps.c
bool rf_is_sweep(rf_generator *g);
rf_chunk **rf_open_sweep(rf_generator *g);

#endif

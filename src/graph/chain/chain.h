// Several steps of a stencil in one kernel.
//
// A chain is a run of stages over one grid, each of which reads those before it only a short, fixed
// way from its own point. A block takes a tile of the grid through all of them, and stores only
// what is needed afterwards. Each step spoils the edges of the tile, so tiles overlap by a halo.
// The stages' terms are not changed, so neither are the results. For jobs (see arena.h).
#ifndef RF_GRAPH_CHAIN_CHAIN_H
#define RF_GRAPH_CHAIN_CHAIN_H

#include "graph/stage.h"

// For each axis, so many points at each end of a tile.
typedef struct {
    int before[RF_MAX_RANK], after[RF_MAX_RANK];
} rf_margins;

// An array that lies on the grid, from its origin. It may stop a little short of the far ends.
typedef struct {
    const rf_node *node;
    int id;
    int first, last; // The steps for which it is on chip.
    bool loaded;     // No step makes it.
    bool stored;
    bool shifted; // Some step reads it away from its own point.
    rf_margins spoilt;
} rf_field;

// A field as a step reads it. Offsets wrap round the grid.
typedef struct {
    const rf_term *term;
    const rf_field *field;
    int offset[RF_MAX_RANK];
} rf_tap;

typedef struct {
    const rf_stage *stage;
    int64_t first[RF_MAX_RANK], count[RF_MAX_RANK]; // The box that the stage covers.
    RF_LIST(rf_tap) taps;
    RF_LIST(const rf_term *) others; // Indices, and loads from small arrays.
    const rf_field *base;            // Of an update: what stays outside the box. Otherwise NULL.
    RF_LIST(const rf_field *) outputs;
    rf_margins spoilt;
} rf_chain_step;

typedef struct {
    int lanes;               // Consecutive points that are read and written together.
    int extent[RF_MAX_RANK]; // With the halo. Powers of two, like the next.
    int patch[RF_MAX_RANK];  // On a GPU, the points that a thread keeps in registers.
    rf_margins halo;
} rf_tile;

typedef struct {
    const rf_target *target;
    rf_shape grid;
    int inner; // The last axis with more than one point.
    RF_LIST(rf_chain_step) steps;
    RF_LIST(rf_field *) fields;
    int arguments;
    rf_tile tile;
} rf_chain;

// For each stage, the chain that is best started there, or NULL. They do not overlap.
const rf_chain **rf_choose_chains(rf_algebra *algebra, const rf_order *order, rf_stages stages);

// As rf_generate. Every field that it stores has a new buffer.
rf_func *rf_generate_chain(rf_algebra *algebra, const rf_chain *chain, rf_arena *lasting,
                           rf_planned_launch *launch);

#endif

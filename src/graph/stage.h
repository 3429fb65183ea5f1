// What the planner decides: stages, each of which becomes one kernel, made of terms.
#ifndef RF_GRAPH_STAGE_H
#define RF_GRAPH_STAGE_H

#include "graph/form.h"
#include "graph/plan.h"
#include "graph/schedule.h"

enum { RF_MAX_AXES = 2 * RF_MAX_RANK };

typedef struct rf_stage rf_stage;

typedef enum {
    RF_TERM_OPEN,    // Not yet decided.
    RF_TERM_LOAD,    // From memory, at `address`.
    RF_TERM_ADDRESS, // `address` itself.
    RF_TERM_FILL,
    RF_TERM_SAME, // Its first input. A take's second is its INDEX.
    RF_TERM_MAP,
    RF_TERM_FOLD,   // A tiny reduction of its inputs.
    RF_TERM_REDUCE, // Of its input, over the stage's reduced axes.
    RF_TERM_CROSS,  // Of its input, over the rows that a block walks.
    RF_TERM_INDEX   // Its input, checked as an index for the node, which takes or scatters.
} rf_term_kind;

// One element of a node, at an index that is a function of a stage's axes.
typedef struct rf_term {
    rf_term_kind kind;
    int id; // Its place in the stage.
    rf_stage *stage;
    const rf_node *node;
    const rf_form *index[RF_MAX_RANK];
    unsigned axes;  // That it varies along.
    int complexity; // Of its index.
    bool whole;     // As the axes run, it meets every element of the node.
    const rf_form *address;
    RF_LIST(struct rf_term *) inputs;
} rf_term;

typedef struct {
    const rf_node *node;
    rf_term *value;
    const rf_form *address; // NULL for the pieces of a REDUCE. In a CROSS, a block counts as a row.
    rf_placement placement;
} rf_output;

typedef RF_LIST(rf_stage *) rf_stages;

struct rf_stage {
    int axis_count;
    int64_t extents[RF_MAX_AXES]; // None is 1.
    const rf_form *axes[RF_MAX_AXES];
    unsigned reduced; // A bit for each axis.
    bool columns, tiled;
    int64_t piece;
    int64_t rows_walked; // By each block, if columns are reduced in the same loop as rows.
    int cross_outputs;
    bool sealed; // It updates, scatters or turns, and takes no other output or reduction.

    RF_LIST(rf_term *) terms;
    RF_LIST(rf_output) outputs;
    uint64_t sources; // A sketch of the stored inputs under it.
    int cost, maps, leaves, reduction_bytes;

    rf_stages readers; // Of what it stores.
    int awaited;       // Its places in other stages' readers.
    int search;
};

// The rest are for jobs (see arena.h).

// The stages that compute the order's outputs, in the order that they run.
rf_stages rf_partition(rf_algebra *algebra, const rf_order *order);

// The kernel for a stage whose outputs have been placed. Fills in the launch's shape and
// arguments, with memory from `lasting`.
rf_func *rf_generate(rf_algebra *algebra, const rf_stage *stage, rf_arena *lasting,
                     rf_planned_launch *launch);

rf_stage *rf_stage_new(rf_algebra *algebra);
const rf_form *rf_stage_add_axis(rf_algebra *algebra, rf_stage *stage, int64_t extent);
static inline unsigned rf_stage_all(const rf_stage *stage) { return (1U << stage->axis_count) - 1; }

// Those that the term is constant along.
static inline unsigned rf_spare_axes(const rf_term *term) {
    return rf_stage_all(term->stage) & ~term->axes;
}
int64_t rf_stage_points(const rf_stage *stage, unsigned axes);

// It reduces over far more points than it reads, as over all pairs, so arithmetic bounds it.
bool rf_stage_reduces_pairs(const rf_stage *stage);

// For one that walks rows: whether it should, even if it reduces only their columns.
bool rf_stage_gains_by_walking(const rf_stage *stage);

// Gives those axes of the shape that are in `wanted` the stage's axes that are in `offered`, in
// order, and the rest 0. False if their extents differ.
bool rf_stage_lay(rf_algebra *algebra, const rf_stage *stage, unsigned offered,
                  const rf_shape *shape, unsigned wanted, const rf_form **index);

int rf_func_cost(const rf_func *func); // See rf_workload.

#endif

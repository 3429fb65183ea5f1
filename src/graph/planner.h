// The parts of the planner that divides a graph among kernels: what to store (partition.c), which
// stage stores it (hosting.c), and what computing it in line takes (expand.c).
//
// Consumers are visited before producers. By a node's turn, every place where it is needed is
// known: those are its terms. It is then computed in line at each of them, or stored by one stage
// and loaded by the rest.
#ifndef RF_GRAPH_PLANNER_H
#define RF_GRAPH_PLANNER_H

#include "graph/stage.h"

enum {
    RF_MOST_LEAVES = 64, // Loads and numbers in a kernel: bounds its arguments.
    RF_MOST_MAPS = 128,  // With the next, bounds the time to compile it.
    RF_MOST_COST = 2 * RF_LOOP_COST + 500
};

// What is known of each node. The sums count a shared node once for each path.
typedef struct {
    RF_LIST(rf_term *) terms;
    rf_stages needed_by; // They need it in memory, whatever its terms.
    int own_cost;
    double cost, loads, bytes; // Of computing one element, and all of them, from memory.
    bool reduces;              // It, or something in line under it, is a reduction.
    uint64_t sources;          // A sketch of the stored inputs under it.

    // The nearest node under it that is not just an array put through scalar arithmetic, and the
    // cost of the arithmetic in between.
    const rf_node *stem;
    int cost_from_stem;

    bool under_reduction; // A long one reads it, element for element.
    bool unbundled;       // One of those cannot read transposed rows in place.
    bool turned_first;    // It is copied by a stage of its own.
} rf_facts;

typedef struct {
    rf_algebra *algebra;
    rf_arena *arena;
    const rf_order *order;
    rf_facts *facts;
    rf_stages stages;
    int search; // Numbers the searches among stages.
} rf_planner;

static inline rf_facts *rf_facts_of(const rf_planner *p, const rf_node *node) {
    return &p->facts[node->position];
}
static inline uint64_t rf_source_bit(const rf_node *node) { return 1ULL << node->position % 64; }

// How many terms of its inputs one of the node's needs.
int rf_inputs_per_term(const rf_node *node);
bool rf_needs_reduced_axes(const rf_node *node);

// ---- expand.c

rf_term *rf_term_new(rf_planner *p, rf_stage *stage, const rf_node *node);
rf_term *rf_term_at(rf_planner *p, rf_stage *stage, const rf_node *node,
                    const rf_form *const *index, bool whole);

// For a node that is broadcast to an index of the given rank.
void rf_broadcast_index(rf_planner *p, const rf_node *node, int rank, const rf_form *const *index,
                        const rf_form **result);
rf_term *rf_broadcast_term(rf_planner *p, rf_stage *stage, const rf_node *node, int rank,
                           const rf_form *const *index, bool whole);

const rf_form *rf_address_of(rf_planner *p, const rf_node *node, const rf_form *const *index);

// From an index into a window to one into the array under it. Gives whether it shows all of that.
bool rf_through_window(rf_planner *p, const rf_window *window, const rf_shape *under,
                       const rf_form *const *index, const rf_form **result);

// From an index into a take, or into the values of a scatter, to one into the array indexed. Gives
// the term that checks it.
rf_term *rf_through_indices(rf_planner *p, rf_stage *stage, const rf_node *node,
                            const rf_form *const *index, bool whole, const rf_form **result);

// From an index into a tiny reduction to that of one of the elements that it takes.
void rf_folded_index(rf_planner *p, const rf_node *node, const rf_form *const *index, int64_t which,
                     const rf_form **result);

bool rf_term_covers_once(const rf_term *term);
bool rf_stage_fits(const rf_planner *p, const rf_stage *stage, const rf_node *node, int copies);

// Whether those axes of the stage can run over the reduction's; with none, new ones would.
bool rf_can_reduce_over(rf_planner *p, const rf_stage *stage, unsigned axes, const rf_node *node);
bool rf_can_reduce_in_line(rf_planner *p, const rf_term *term);

void rf_term_expand(rf_planner *p, rf_term *term);
void rf_term_load(rf_planner *p, rf_term *term);

// ---- hosting.c

// Makes the node an output of some stage. Gives the term that computes it there, if that is one of
// its own terms, which the caller then expands.
const rf_term *rf_host(rf_planner *p, const rf_node *node);

// In an order that they can run in.
rf_stages rf_finish_stages(rf_planner *p);

#endif
